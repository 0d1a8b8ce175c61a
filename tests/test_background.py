import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gerund.descriptors.background.embeddings import Background
from gerund.descriptors.background.vocabulary import (
    as_gerund,
    idle_phrases,
    negatives_of,
    parse_vocabulary,
    synonyms_of,
    vocabulary,
)
from gerund.descriptors.fitted import HYPERPARAMETERS
from gerund.descriptors.text_head import ZeroShotHead, zero_shot_head
from gerund.io.actions import action_list
from gerund.linalg import unit

PHRASES = np.array(vocabulary().phrases)


def synonyms(action, closest=None, closeness=0.9):
    row = closeness * (closest == PHRASES)
    return set(PHRASES[synonyms_of([action], row[np.newaxis], 0.6)[0]])


def test_a_phrase_covers_those_under_it_wherever_they_stand():
    parsed = parse_vocabulary("# a note\na = x\n  b; c = y\n  d\n    e\n\nf\n  d\n")

    assert parsed.names == (("a", "x"), ("b",), ("c", "y"), ("d",), ("e",), ("f",))
    covered = ["".join(np.array(parsed.phrases)[row]) for row in parsed.covers]
    assert covered == ["abcde", "b", "c", "de", "e", "def"]


@given(st.lists(st.integers(0, 3), min_size=1, max_size=30))
def test_any_outline_gives_each_phrase_one_broader_phrase_a_level(wishes):
    depths = [0]
    for wish in wishes:
        depths.append(min(wish, depths[-1] + 1))

    parsed = parse_vocabulary("\n".join("  " * depth + f"p{at}" for at, depth in enumerate(depths)))

    assert (parsed.covers.sum(axis=0) - 1).tolist() == depths
    assert not np.tril(parsed.covers, -1).any()


def test_the_vocabulary_is_wide_and_well_formed():
    names = [name for own in vocabulary().names for name in own]

    assert len(PHRASES) > 1000
    assert [name for name in names if not name or name != name.lower() or "{" in name] == []
    assert 100 < idle_phrases().sum() < 200


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("run", "running"),
        ("wave", "waving"),
        ("tie a knot", "tying a knot"),
        ("open the door", "opening the door"),
        ("running", "running"),
        ("rock climbing", "rock climbing"),
        ("dog walk", "dog walk"),
        ("ski jump", "ski jump"),
        ("fire", "fire"),
        ("car", "car"),
        ("a man runs", "a man runs"),
    ],
)
def test_bare_verbs_become_gerunds_and_nouns_stay(written, read):
    assert as_gerund(written) == read


@given(st.text(min_size=1).filter(str.split))
def test_only_the_first_word_ever_changes(text):
    assert as_gerund(text).split()[1:] == text.split()[1:]


@pytest.mark.parametrize(
    ("action", "owned", "not_owned"),
    [
        ("dancing", {"tap dancing", "cheerleading"}, {"singing"}),
        ("dance", {"tap dancing"}, {"singing"}),
        ("playing sports", {"playing tennis", "downhill skiing"}, {"playing chess"}),
        ("tap dancing", {"tap dancing"}, {"dancing", "dancing ballet"}),
        ("is anyone smoking?", {"vaping", "smoking a pipe"}, {"drinking"}),
        ("ride a bike", {"cycling", "mountain biking"}, {"riding a horse"}),
        ("swimming", {"swimming in the sea"}, {"an empty swimming pool"}),
        ("people", {"knitting", "jogging"}, {"a dog barking"}),
        ("a title card", {"rolling end credits"}, {"a black screen"}),
    ],
)
def test_an_action_owns_what_means_the_same_or_is_narrower(action, owned, not_owned):
    assert owned <= synonyms(action)
    assert not not_owned & synonyms(action)


def test_the_closest_phrase_is_owned_only_if_close_and_not_broader():
    assert "tap dancing" in synonyms("boogieing", "dancing")
    assert synonyms("boogieing", "dancing", closeness=0.5) == set()
    assert synonyms("irish dancing", "dancing") == set()
    assert "snowboarding" not in synonyms("skiing", "snowboarding")


def test_neither_kin_nor_broader_phrases_are_rivals():
    negatives = set(PHRASES[negatives_of(PHRASES == "playing tennis")])

    assert set(PHRASES) - negatives == {
        "playing tennis",
        "playing a racket sport",
        "playing a ball game",
        "playing sport",
        "a person",
    }


def test_kin_add_their_weight_to_an_action():
    actions, phrases = np.log(np.float32([[2], [3]])), np.log(np.float32([[10], [20], [99]]))
    head = ZeroShotHead(
        actions, Background(phrases, None), np.array([[1, 1, 0], [0, 0, 0]], bool), 0.5, None
    )

    assert np.exp(head([np.float32([1])])) == pytest.approx(np.array([[2 + 5 + 10, 3]]))


def test_a_broader_action_owns_all_of_anothers_phrases_and_more():
    synonyms = np.array([[1, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 0]], bool)
    head = ZeroShotHead(None, Background(np.eye(3), None), synonyms, 1, None)

    assert np.argwhere(head.broader_than(np.arange(5))).tolist() == [[0, 2], [1, 2]]


def test_sentences_nudge_a_telling_name_and_replace_an_empty_one():
    random = np.random.default_rng(0)
    background = Background(unit(random.normal(size=(len(PHRASES), 512))), None)
    name, other = unit(random.normal(size=(2, 512)))
    sentences = [unit(name + other)[np.newaxis], unit(other - 0.1 * name)[np.newaxis], other[:0]]

    head = zero_shot_head(
        action_list("a, b, c"), np.stack([name] * 3), background, HYPERPARAMETERS, sentences
    )

    nudged, replaced, kept = head.actions
    assert name @ other < nudged @ other < 0.3
    assert replaced @ other > 0.99
    assert np.array_equal(kept, name)
