import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from footage import plain, room, write

from gerund.video.reader import VideoFile
from gerund.video.source import FrameBatch


def test_the_shares_are_each_descriptors_part_of_the_score(paper):
    prediction = paper(method="3*objects+sentences", explain=True).label(plain("red"))
    objects, sentences = (paper(method=m).label(plain("red")) for m in ("objects", "sentences"))

    first, second = prediction.explanation.decided.descriptors
    assert (first.action, first.score, second.score) == ("red", objects.score, sentences.score)
    assert 0.7 < first.share < 0.8  # Each gives red nearly all its vote, so the weights decide.
    assert first.share + second.share == pytest.approx(1, abs=1e-3)


def test_the_objects_that_counted_stand_apart_from_those_only_seen(paper):
    explanation = paper(explain=True).label(plain("green")).explanation

    best = explanation.decided.objects[0]
    total = sum(each.probability * each.affinity for each in explanation.decided.objects)
    assert best.name.startswith("green snake")
    assert "snakes that are green" in best.definition
    assert best.share == pytest.approx(best.probability * best.affinity / total, abs=1e-3)
    assert len(explanation.context.objects) == 3
    assert not {o.name for o in explanation.context.objects} & {
        o.name for o in explanation.decided.objects
    }
    assert {each.text for each in explanation.decided.captions} == {"green wall"}
    assert explanation.context.captions == ()


def test_with_another_method_objects_and_captions_are_context_and_change_nothing(paper, tiny):
    explained = paper(method="default", models=tiny, explain=True).label(plain("red"))
    plain_answer = paper(method="default", models=tiny, observers=()).label(plain("red"))

    decided, context = explained.explanation.decided, explained.explanation.context
    assert replace(explained, explanation=None) == plain_answer
    assert [part.descriptor for part in decided.descriptors] == ["appearance", "motion", "change"]
    assert (decided.objects, decided.captions) == ((), ())
    assert (context.objects[0].name, context.captions[0].text) == ("red wine", "red")


def test_a_descriptor_that_spoke_against_the_answer_has_a_negative_share(
    paper, tiny, clips, tmp_path
):
    (file := tmp_path / "a.json").write_text('{"red": [{"sentence": "blue"}]}')
    recognizer = paper("red, blue", "appearance+0.1*sentences", tiny, captions=file, explain=True)

    appearance, sentences = recognizer.label(clips / "red.mp4").explanation.decided.descriptors

    assert (appearance.action, sentences.action) == ("red", "blue")
    assert sentences.share < 0 < 1 < appearance.share


def test_context_that_cannot_be_had_is_left_out(paper, clips, tmp_path):
    (file := tmp_path / "a.json").write_text('{"gone": [{"sentence": "blue"}]}')

    no_video = paper(method="sentences", captions=file, explain=True).label("gone.mp4")
    no_captions = paper(method="objects", captions=file, explain=True).label(clips / "red.mp4")

    assert (no_video.action, no_video.explanation.context.objects) == ("blue", ())
    assert (no_captions.warning, no_captions.explanation.context.captions) == (None, ())


def test_context_whose_frames_are_damaged_does_not_fail_the_video(paper, clips, monkeypatch):
    read_frames = VideoFile.read_frames

    def only_the_first(*call):
        for first, *others in read_frames(*call):
            yield [first, *(FrameBatch(None, is_damaged=True) for _ in others)]

    monkeypatch.setattr(VideoFile, "read_frames", only_the_first)

    prediction = paper(method="objects", explain=True).label(clips / "red.mp4")

    assert (prediction.action, prediction.explanation.context.captions) == ("red", ())


@pytest.fixture
def explain(command, paper_options):
    said = [{"sentence": "=A \x1b[2J red wall", "timestamp": [0, 1]}]
    Path("a.json").write_text(json.dumps({"results": {"red": said}}))
    call = ["label", "clips/red.mp4", "--explain", "--captions=a.json", *paper_options]
    return lambda *arguments: command(*call, *arguments)


def test_every_format_explains(explain, paper):
    table, rows, sheet = (
        explain("-a", "red, blue", "-m", "paper", "-f", name).out
        for name in ("table", "jsonl", "csv")
    )

    decided, context = table.split("Context only, with no effect on the choice of action")
    assert "red wine (seen" in decided
    assert '"=A \\x1b[2J red wall"' in decided
    assert "red wine" not in context
    in_python = paper("red, blue", captions="a.json", explain=True).label("clips/red.mp4")
    assert json.loads(rows) == in_python.to_dict()
    (row,) = csv.DictReader(io.StringIO(sheet))
    assert (row["captions"], row["objects"][:9]) == ("'=A \\x1b[2J red wall", "red wine:")


def test_no_vote_is_said_in_every_format(explain):
    call = ["-a", "green, blue", "-m", "objects", "--objects-per-video=1"]

    assert "(none)  clips/red.mp4" in explain(*call).out
    assert "no vote" in explain(*call).out
    assert json.loads(explain(*call, "-f", "jsonl").out)["action"] is None
    assert next(csv.DictReader(io.StringIO(explain(*call, "-f", "csv").out)))["action"] == ""


@pytest.fixture
def explain_default(command, paper_options, tiny_options, tiny_captioner):
    def run(frames, *arguments, actions="red, green, blue"):
        options = [*paper_options, *tiny_options, f"--observer={tiny_captioner}", "--explain"]
        out = command("label", write("a.mp4", frames), "-a", actions, *options, *arguments).out
        return out if arguments else " ".join(out.split())

    return run


def test_every_format_says_where_and_when_the_subject_moved_and_how_fast(explain_default):
    frames = room(8, ("red", 3, 5, 40, 280))

    subject = json.loads(explain_default(frames, "-fjsonl"))["explanation"]["subject"]
    (row,) = csv.DictReader(io.StringIO(explain_default(frames, "-fcsv")))

    assert 2.5 <= subject["start"] < subject["end"] <= 5.5
    assert subject["travel"] == pytest.approx(120 / 80, abs=0.2)
    assert row["subject"] == (
        f"The camera is fixed. Something moved within {row['box']} from 0:0{subject['start']:.1f} "
        f"to 0:0{subject['end']:.1f}, and travelled {subject['travel']:.1f} times its own height "
        "a second."
    )
    assert [*row][-4:] == ["background", "phrases", "subject", "box"]
    assert row["subject"] in explain_default(frames)


def test_every_format_says_what_each_model_saw(explain_default):
    frames = room(2, ("red", 0, 2, 40, 280))

    parts = json.loads(explain_default(frames, "-fjsonl"))["explanation"]["decided"]["descriptors"]
    (row,) = csv.DictReader(io.StringIO(explain_default(frames, "-fcsv")))

    still, moving, _ = ("; ".join(part["phrases"]) for part in parts)
    assert [len(part["phrases"]) for part in parts] == [3, 3, 0]
    assert row["phrases"] == f"appearance: {still} | motion: {moving}"
    assert f"sees {moving}" in explain_default(frames)


def test_the_time_in_which_nothing_moved_does_not_slow_the_subject(paper, tiny):
    explainer = paper(method="default", models=tiny, explain=True, strictness=0.99)

    prediction = explainer.label(room(20, ("red", 3, 5, 40, 280)))

    assert (prediction.action, prediction.explanation.subject.start) == (None, None)
    assert prediction.explanation.subject.travel > 1


def test_a_still_picture_is_told_from_a_moving_camera(explain_default):
    noise = np.random.default_rng(0).integers(0, 256, (10, 6, 8, 3), np.uint8)

    assert "Subject The camera is fixed, and nothing moved." in explain_default(plain("red"))
    moving = explain_default(noise.repeat(8, axis=1).repeat(8, axis=2))
    assert "Decided by" in moving
    assert "Subject" not in moving


def test_a_correction_says_what_it_favours_if_anything(explain_default):
    silent = json.loads(explain_default(plain("red"), "-fjsonl"))["explanation"]["decided"]
    against_running = explain_default(plain("red"), actions="running, blue, red")

    assert [(each["is_correction"], each["action"]) for each in silent["descriptors"]] == [
        (False, "red"),
        (False, "red"),
        (True, None),
    ]
    assert "0% change a correction, which favours no action" in explain_default(plain("red"))
    assert "change a correction, which favours red" in against_running


def test_context_changes_no_answer_before_a_fixed_camera(paper, tiny):
    frames = plain("red", 800)
    # The light changes so slowly that most windows take the features of an earlier one.
    frames[..., 1] += np.uint8(np.arange(800) // 16)[:, None, None]

    explained = paper(method="default", models=tiny, explain=True).label(frames, fps=2)
    plain_answer = paper(method="default", models=tiny, observers=()).label(frames, fps=2)

    assert replace(explained, explanation=None) == plain_answer
    assert len({each.start for each in explained.explanation.context.captions}) == 32
