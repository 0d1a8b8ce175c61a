from types import SimpleNamespace

import numpy as np
import pytest
from footage import EXTRACTOR, features_of
from hypothesis import given
from hypothesis import strategies as st

from gerund import UsageError
from gerund.descriptors.background.embeddings import Background
from gerund.descriptors.clip import ClipDescriptor
from gerund.descriptors.text_head import ZeroShotHead
from gerund.linalg import softmax, unit
from gerund.scoring.methods import Term, parse_method


def pooled_of(spans):
    return ClipDescriptor.pool(SimpleNamespace(extractors=[EXTRACTOR]), features_of(spans))


def cosine_scorer(actions):
    return ZeroShotHead(
        actions, Background(actions[:0], None), np.zeros((len(actions), 0), bool), 1, None
    )


@given(st.integers(1, 10**6), st.sampled_from(["", " "]))
def test_a_sum_is_read_with_its_weights(thousandths, gap):
    weight = thousandths / 1000

    terms = parse_method(f"appearance{gap}+{gap}{weight}{gap}*{gap}Motion").terms

    assert terms == (Term("appearance"), Term("motion", weight))


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        ("quick", "choose from default, fast, best, paper, paper-exact, appearance, motion"),
        ("appearance+", "unknown method"),
        ("-1*motion", "unknown method"),
        ("0*motion", "weight"),
        ("motion+motion", "twice"),
        ("change", "only corrects"),
    ],
)
def test_a_bad_method_gets_its_cause(method, cause):
    with pytest.raises(UsageError, match=cause):
        parse_method(method)


def test_other_languages_leave_out_motion():
    terms = parse_method("default", "de").terms
    # Equal weights add the correction as it is, as in English.
    assert {term.descriptor: term.weight for term in terms} == {"appearance": 1, "change": 1}
    with pytest.raises(UsageError, match="English only"):
        parse_method("motion", "de")


def test_the_cosine_scorer_on_a_worked_case():
    score = cosine_scorer(np.float32([[10, 0], [0, 10]]))
    spans = [np.float16([[1, 0], [1, 0], [1, 0]]), np.float16([[0, 1]] * 4)]

    # The mean is (3, 4) / 7, which points along (0.6, 0.8).
    assert score([pooled_of(spans)]) == pytest.approx(np.array([[6, 8]]))


@given(st.integers(0, 2**32), st.integers(1, 6))
def test_a_score_ignores_other_videos_other_actions_and_the_order_of_spans(seed, spans):
    random = np.random.default_rng(seed)
    actions = 100 * unit(random.normal(size=(5, 16)))
    videos = unit(random.normal(size=(3, spans, 2, 16))).astype(np.float16)

    together = cosine_scorer(actions)([*map(pooled_of, videos)])
    alone = cosine_scorer(actions[2:4])([pooled_of(videos[1][::-1])])

    assert alone[0] == pytest.approx(together[1, 2:4], abs=1e-3)


@given(st.lists(st.floats(-1e4, 1e4), min_size=1))
def test_shares_sum_to_one_and_keep_the_order(logits):
    shares = softmax(np.array(logits))

    assert shares.sum() == pytest.approx(1)
    assert (np.diff(shares[np.argsort(logits)]) >= 0).all()
