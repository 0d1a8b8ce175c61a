import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import pytest
from footage import plain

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
    assert [part.descriptor for part in decided.descriptors] == ["appearance", "motion"]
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
