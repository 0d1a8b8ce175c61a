import shutil

import numpy as np
import pytest
from footage import plain, room, sequence, write
from hypothesis import given
from hypothesis import strategies as st
from scenes import crossing, filmed

from gerund import Clip, UsageError
from gerund.descriptors.base import Block
from gerund.descriptors.fitted import HYPERPARAMETERS
from gerund.io.actions import NONE, action_list
from gerund.linalg import softmax, unit
from gerund.scoring.examples import Examples
from gerund.scoring.learner import Learner
from gerund.scoring.pooling import Pooled
from gerund.tasks import examples as examples_module
from gerund.tasks.examples import example_rows, find_examples

seeds = st.integers(0, 2**32)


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
        (red, "is one video"),
        ({"pink": red}, "'pink', which is not among the actions"),
        ({"red": red, None: red}, "example of two answers"),
        ({"red": clips / "empty.mp4"}, "empty.mp4 cannot be read: the file is empty"),
        ({"red": Clip(red, start=2, end=1)}, "is not after the start"),
        ({"red": Clip(red, start=3, end=4)}, "lies past the video's end"),
        ({"red": Clip(red, start=30, end=40)}, "past the video's end"),
        ({"red": Clip(b"bytes")}, "is no file"),
        ({"red": folder}, "limit of 3"),
    ]:
        with pytest.raises(UsageError, match=cause):
            recognizer(examples=given_examples)


def test_a_shorter_list_keeps_its_own_examples_and_those_of_none():
    kept = Examples.of_clips(np.array([0, 5, NONE, 2]), Pooled({"d": [*"abcd"]})).only([2, 3, 5])

    assert (kept.labels.tolist(), kept.pooled.values) == ([2, NONE, 0], {"d": [*"bcd"]})


def learned(rows, logits, labels):
    """Gives what is added to the logits of some rows."""

    def blocks(some):
        return [Block(some, np.ones(len(some)))]

    learner = Learner(blocks(rows), logits, labels, np.ones(len(rows)), HYPERPARAMETERS)
    return lambda some, own: learner(blocks(some), own)


@given(seeds, st.integers(1, 12), st.integers(1, 6))
def test_a_learner_on_random_examples(seed, count, actions):
    random = np.random.default_rng(seed)
    rows, logits = (
        unit(random.normal(size=(count, 8)) + 4),
        random.normal(size=(count, actions + 1)),
    )
    labels, order = random.integers(actions + 1, size=count), random.permutation(count)

    added = (learner := learned(rows, logits, labels))(rows, logits)

    shuffled = learned(rows[order], logits[order], labels[order])
    assert shuffled(rows, logits) == pytest.approx(added, abs=1e-2)
    assert learner(rows[:1], logits[:1]) == pytest.approx(added[:1], abs=1e-4)
    assert not np.delete(added, labels, axis=1).any()
    unlike_them = softmax(logits + learner(-rows, logits))
    assert np.delete(unlike_them - softmax(logits), labels, axis=1) == pytest.approx(0, abs=1e-3)


def two_kinds(random, count, gap):
    labels = np.arange(count) % 2
    return random.normal(size=(count, 40)) + gap * np.outer(labels - 0.5, np.eye(40)[0]), labels


def test_the_learner_gains_with_more_examples_and_stays_calibrated():
    random = np.random.default_rng(0)
    tested, truth = two_kinds(random, 2000, gap=2)
    losses = []
    for count in (4, 60, 3000):
        rows, labels = two_kinds(random, count, gap=2)
        probs = softmax(learned(rows, np.zeros((count, 2)), labels)(tested, np.zeros((2000, 2))))
        losses.append(-np.log(probs[np.arange(2000), truth]).mean())

    assert losses[0] > losses[1] > losses[2] < 0.44  # The best that can be done is 0.36.
    assert probs.max(axis=1).mean() == pytest.approx((probs.argmax(1) == truth).mean(), abs=0.03)


@given(seeds)
def test_corrections_alone_do_not_teach_that_the_names_are_always_wrong(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(300, 30))
    logits = np.column_stack([3 * rows[:, 0], np.zeros(300)])
    truth = (rows[:, 0] + random.normal(0, 0.5, 300) < 0).astype(int)
    wrong = np.flatnonzero(logits.argmax(axis=1) != truth)[:10]

    answers = (logits + learned(rows[wrong], logits[wrong], truth[wrong])(rows, logits)).argmax(1)

    assert (answers == truth).mean() >= (logits.argmax(axis=1) == truth).mean()


def test_examples_teach_a_motion_that_no_model_sees(recognizer, tmp_path):
    def clip(name, speed, y, height):
        actor = crossing("red", 0, 2, 240 - speed, speed, y, height)
        return write(tmp_path / f"{name}{y}.mp4", filmed(2, actor))

    places = [(40, 60), (120, 70), (200, 56), (260, 66), (90, 64)]
    slow, quick = ([clip(n, s, *each) for each in places] for n, s in (("a", 40), ("b", 110)))
    taught = recognizer("drill a, drill b", examples={"drill a": slow[:3], "drill b": quick[:3]})

    answers = [each.action for each in taught.label_many(slow[3:] + quick[3:])]

    assert answers == ["drill a"] * 2 + ["drill b"] * 2


def rows_of(recognizer, examples):
    """The times of the windows of each label."""
    made, found = recognizer("red, blue"), {}
    marks = find_examples(examples, action_list("red, blue"))
    for row in example_rows(made._session, made._ensemble, marks):
        found.setdefault(row.label, []).append(
            row.span and (row.span[0] / 1000, row.span[1] / 1000)
        )
    return {label: sorted(own, key=str) for label, own in found.items()}


@pytest.fixture
def long_video(tmp_path):
    return write(tmp_path / "long.mp4", sequence(("green", 500), ("red", 125), ("green", 500)))


def test_a_table_gives_events_with_what_lies_just_around_them(recognizer, long_video, described):
    (table := long_video.with_name("a.csv")).write_text("path,action,start,end\nlong.mp4,Red,20,25")

    found = rows_of(recognizer, table)

    assert found == {
        0: [(20, 22.5), (22.5, 25)],
        NONE: [(15, 17.5), (17.5, 20), (25, 27.5), (27.5, 30)],
    }
    assert {start >= 15_000 and end <= 30_000 for start, end in described} == {True}


def test_a_clip_says_nothing_of_what_lies_around_it(recognizer, long_video):
    assert rows_of(recognizer, {"red": Clip(long_video, start=20, end=22.6)}) == {0: [(20, 22.5)]}


def test_every_window_of_normal_footage_is_an_example(recognizer, long_video, monkeypatch):
    assert len(rows_of(recognizer, {None: long_video})[NONE]) == 1 + 18
    assert rows_of(recognizer, {"red": long_video}) == {0: [None]}
    monkeypatch.setattr(examples_module, "MAX_WINDOWS", 5)
    given = {None: long_video, "red": Clip(long_video, start=20, end=22)}
    assert {label: len(own) for label, own in rows_of(recognizer, given).items()} == {NONE: 4, 0: 1}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("gone.mp4,red,1,2", "gone.mp4, which is not there"),
        ("long.mp4,red,1,", "only one of its start and its end"),
        ("long.mp4,pink,1,2", "no row of .* has one of the actions; it has pink"),
        ("long.mp4,red,1,2\nlong.mp4,blue,1,2", "example of two answers"),
    ],
)
def test_a_bad_table_is_refused(long_video, rows, cause):
    (table := long_video.with_name("a.csv")).write_text(f"path,action,start,end\n{rows}")

    with pytest.raises(UsageError, match=cause):
        find_examples(table, action_list("red, blue"))


def test_timed_events_teach_a_timeline_where_its_boundaries_go(recognizer, tmp_path):
    def video(name, start):
        return write(tmp_path / f"{name}.mp4", room(8, ("red", start, start + 2, 40, 280)))

    rows = [f"{video(at, at).name},red,{at + 0.3},{at + 1.6}" for at in (2, 3, 4)]
    (table := tmp_path / "a.csv").write_text("\n".join(["path,action,start,end", *rows]))
    tested = video("tested", 3.5)

    (before,), (after,) = (
        [s for s in recognizer("red, blue", examples=each).timeline(tested).segments if s.box][:1]
        for each in (None, table)
    )

    assert before.start < 3.65 < 5.3 < before.end
    assert (after.start, after.end) == pytest.approx((3.8, 5.1), abs=0.15)


def test_events_that_disagree_shift_no_boundary():
    examples = Examples.of_clips(np.array([0, 0, 0, 1, 1]), Pooled({}))
    examples.overhangs[:] = [(0.5, 1), (0.5, -0.8), (0.5, 0.1), (1, 1), (1, 1)]

    assert {k: each.tolist() for k, each in examples.boundary_shifts().items()} == {0: [0.5, 0]}


@pytest.mark.parametrize("count", [1, 4])
def test_odd_examples_take_nothing_from_a_good_name(recognizer, examples, count):
    odd = sorted((examples(red="blue") / "red").iterdir())[:count]

    before, after = (
        recognizer("red, green", strictness=1e-12, examples=each).label(plain("red"))
        for each in (None, {"red": odd})
    )

    assert (after.action, after.score >= 0.99 * before.score) == ("red", True)
