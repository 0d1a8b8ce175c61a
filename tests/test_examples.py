import shutil

import numpy as np
import pytest
from footage import plain, write
from hypothesis import given
from hypothesis import strategies as st

from gerund import UsageError
from gerund.descriptors.fitted import HYPERPARAMETERS
from gerund.io.actions import NONE, action_list
from gerund.linalg import unit
from gerund.scoring.adapter import FewShotAdapter
from gerund.scoring.classifier import Examples
from gerund.scoring.pooling import Pooled
from gerund.tasks import few_shot as examples_module
from gerund.tasks.few_shot import find_examples


@pytest.fixture
def examples(tmp_path):
    """Makes a folder of examples from the colours that each subfolder is to show."""

    def make(**folders):
        for name, colour in folders.items():
            (tmp_path / "examples" / name).mkdir(parents=True)
            for count in (5, 6, 7, 8):
                write(tmp_path / "examples" / name / f"{count}.mp4", plain(colour, count))
        return tmp_path / "examples"

    return make


def test_examples_teach_one_action_and_spare_the_rest(recognizer, examples, clips):
    before = [*recognizer().label_many(clips)]

    after = [*recognizer(examples=examples(_Green="blue")).label_many(clips)]

    assert [each.action for each in after] == ["green", "green", "red"]
    assert after[2].score == pytest.approx(before[2].score, abs=0.1)


def test_examples_overrule_the_names(recognizer, clips):
    swapped = {"red": clips / "green.mp4", "green": [clips / "red.mp4"]}

    answers = [p.action for p in recognizer(examples=swapped).label_many(clips)]

    assert answers == ["blue", "red", "green"]


def test_examples_move_a_video_to_and_from_none_of_these(recognizer, examples):
    def prob(**settings):
        return recognizer("red", strictness=1e-12, **settings).label(plain("red")).score

    folder = examples(red="red")
    lifted = prob(examples=folder)
    (folder / "red").rename(folder / "No action")

    assert prob(examples=folder) < prob() < lifted


def test_the_command_takes_a_folder(command, tiny_options, examples, clips):
    call = ("label", clips / "red.mp4", "-a", "red, blue", *tiny_options, "-f", "csv")

    out = command(*call, "--examples", examples(blue="red")).out

    assert '"blue"' in out


def test_the_papers_descriptors_learn_too(paper, clips):
    recognizer = paper(examples={"blue": clips / "red.mp4"}, explain=True)

    prediction = recognizer.label(clips / "red.mp4")

    assert prediction.action == "blue"
    assert prediction.explanation.decided.examples > 0


def test_what_belongs_to_no_action_is_named(examples, caplog):
    folder = examples(red="red", rde="red", **{".git": "red", "__MACOSX": "red"})
    (folder / "blue").mkdir()
    (folder / "notes.txt").touch()
    shutil.copy(folder / "red/5.mp4", folder / "loose.mp4")

    found = find_examples(folder, action_list("blue, red"))

    assert [*found.values()] == [1] * 4
    assert "left out: loose.mp4, rde\n" in caplog.text
    assert f"no video: {folder / 'blue'}" in caplog.text


def test_bad_examples_are_refused_with_their_cause(recognizer, examples, clips, monkeypatch):
    folder, red = examples(pink="red"), clips / "red.mp4"
    (clips / "empty.mp4").touch()
    monkeypatch.setattr(examples_module, "MAX_EXAMPLES", 3)

    for given_examples, cause in [
        (folder, "no folder of videos that is named after an action.*holds pink"),
        (folder / "gone", "gone: No such file"),
        (red, "Not a directory"),
        ({"pink": red}, "'pink', which is not among the actions"),
        ({"red": red, None: red}, "example of two answers"),
        ({"red": clips / "empty.mp4"}, "empty.mp4 cannot be read: the file is empty"),
        ({"red": folder}, "limit of 3"),
    ]:
        with pytest.raises(UsageError, match=cause):
            recognizer(examples=given_examples)


def test_a_shorter_list_keeps_its_own_examples_and_those_of_none():
    kept = Examples(np.array([0, 5, NONE, 2]), Pooled({"d": [*"abcd"]})).only([2, 3, 5])

    assert (kept.labels.tolist(), kept.pooled.values) == ([2, NONE, 0], {"d": [*"bcd"]})


@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 6))
def test_a_correction_on_random_examples(seed, count, actions):
    random = np.random.default_rng(seed)
    vectors = unit(random.normal(size=(count, 8)) + 4)
    logits, labels = (
        random.normal(size=(count, actions + 1)),
        random.integers(actions + 1, size=count),
    )
    adapter, order = (
        FewShotAdapter(vectors, logits, labels, HYPERPARAMETERS),
        random.permutation(count),
    )

    added = adapter(vectors, logits)

    shuffled = FewShotAdapter(vectors[order], logits[order], labels[order], HYPERPARAMETERS)
    assert shuffled(vectors, logits) == pytest.approx(added, abs=1e-3)
    assert not np.delete(added, labels, axis=1).any()
    unlike_them = adapter(-vectors, logits)
    assert (logits + unlike_them).max(axis=1) == pytest.approx(logits.max(axis=1), abs=0.05)


@pytest.mark.parametrize("count", [1, 4])
def test_odd_examples_take_nothing_from_a_good_name(recognizer, examples, count):
    odd = sorted((examples(red="blue") / "red").iterdir())[:count]

    before, after = (
        recognizer("red, green", strictness=1e-12, examples=each).label(plain("red"))
        for each in (None, {"red": odd})
    )

    assert (after.action, after.score >= 0.99 * before.score) == ("red", True)
