"""The pretrained captioner, and files of captions."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from footage import plain, write
from hypothesis import given
from hypothesis import strategies as st

from gerund import UsageError, VideoError
from gerund.descriptors.paper.observers import QUESTIONS
from gerund.io.activitynet import Event, id_of, read_events
from gerund.models.backends.devices import choose_engine
from gerund.models.captioner import Captioner
from gerund.models.encoders import SentenceEncoder
from gerund.models.registry import find_model


def results(file, **sentences):
    entries = {video: [{"sentence": s, "timestamp": [0, 1.5]}] for video, s in sentences.items()}
    Path(file).write_text(json.dumps({"version": "VERSION 1.0", "results": entries}))
    return file


def test_answers_of_different_lengths_share_a_batch(tiny_captioner):
    captioner = Captioner(find_model(str(tiny_captioner)), choose_engine("cpu", "torch"))
    pictures = np.stack([plain(c)[0, :32, :32] for c in ("blue", "red", "red", "green")])

    answers = captioner.answer(pictures, [*QUESTIONS, QUESTIONS[1]])

    assert answers == ["blue blue wall", "red", "red", "green wall"]


def test_captions_come_from_all_over_a_video(paper, tmp_path):
    write(file := tmp_path / "long.mp4", [*plain("red", 250), *plain("green", 250)])

    captions = paper(explain=True).label(file).explanation.decided.captions

    assert [(c.text, c.start, c.end) for c in captions] == [
        *[("red", 0, 10)] * 3,
        *[("green wall", 10, 20)] * 3,
    ]


def test_captions_past_the_embedders_limit_still_count(tiny_paper):
    embedder = SentenceEncoder(
        find_model(str(tiny_paper["embedder"])), choose_engine("cpu", "torch")
    )
    text = "red " * 40 + "blue " * 200
    red, blue, cut = embedder.embed(["red red red", "blue blue blue", text])

    assert cut @ red > cut @ blue
    assert embedder.embed_whole(text) @ blue > embedder.embed_whole(text) @ red


def test_every_observers_captions_are_joined(paper, tiny_captioner, clips, tmp_path):
    files = [results(tmp_path / f"{at}.json", red="Blue blue blue") for at in range(2)]

    recognizer = paper(method="sentences", observers=tiny_captioner, captions=files, explain=True)
    prediction = recognizer.label(clips / "red.mp4")

    observers = [caption.observer for caption in prediction.explanation.decided.captions]
    assert observers == list(map(str, [*[tiny_captioner] * 3, *files]))
    assert prediction.action == "blue"


def test_with_files_of_captions_sentences_needs_no_video(paper, tmp_path, opened):
    one = results(tmp_path / "1.json", a="Red wall", b="A green one", c="blue")
    two = results(tmp_path / "2.json", a="red", b="green")
    recognizer = paper(method="sentences", captions=[one, two])

    a, b, c, d = recognizer.label_many([*recognizer.captioned, "gone/d.avi"])

    assert (a.video, a.action, a.duration, b.action, opened) == ("a", "red", None, "green", [])
    assert (c.action, c.warning) == ("blue", f"it has no captions in {two}")
    assert d.error == f"there are no captions for 'd' in {one} or {two}"
    assert recognizer.label("gone/a.avi").action == "red"
    with pytest.raises(VideoError, match="frames have no name"):
        recognizer.label(plain("red"))


def test_two_videos_with_one_stem_get_no_captions(paper, clips, tmp_path):
    (clips / "more").mkdir()
    shutil.copy(clips / "green.mp4", clips / "more/red.mp4")
    file = results(tmp_path / "a.json", red="red", green="green", blue="blue")

    found = list(paper(method="sentences", captions=file).label_many(clips))

    assert [each.action for each in found] == ["blue", "green", None, None]
    assert all("could be for" in each.error for each in found[2:])


@pytest.mark.parametrize(
    ("path", "video"),
    [
        ("a/b/clip.AVI", "clip"),
        ("abc.mp4", "v_abc"),
        ("clip.1", "clip.1"),
        ("clip.2", None),
        ("whole.mp4", "whole.mp4"),
        ("cafe\u0301.mov", "café"),
        ("Clip.mp4", None),
    ],
)
def test_a_video_is_matched_by_its_stem(path, video):
    assert id_of(path, {"clip", "clip.1", "v_abc", "whole.mp4", "café"}) == video


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_both_formats_give_the_same_events(tmp_path, encoding):
    said = [{"sentence": " Then\nrest", "timestamp": [4, 9]}]
    said += [{"sentence": "A café", "timestamp": ["0.5", 4]}, {"sentence": ""}]
    annotations = {"sentences": ["A café", "Then rest"], "timestamps": [[0.5, 4], [4, 9]]}
    for document in ({"results": {"v": said, "silent": []}}, {"v": annotations}):
        (file := tmp_path / "a.json").write_text(json.dumps(document, ensure_ascii=False), encoding)

        assert read_events(file) == {"v": [Event("A café", 0.5, 4), Event("Then rest", 4, 9)]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"results": ', "line 1 is not valid JSON"),
        ("[]", "expected"),
        ('{"results": {}}', "holds no captions"),
        ('{"results": {"v": [{"caption": "a"}]}}', "'v' has no captions that can be read"),
        ('{"results": {"v": [], "v": []}}', "'v' appears twice"),
        ('{"v": {"sentences": ["a", "b"], "timestamps": [[0, 1]]}}', "a timestamp for each"),
        ('{"v": {"sentences": ["a"], "timestamps": [["0:01", 2]]}}', "not two numbers"),
        ('{"v": {"sentences": ["a"], "timestamps": [[NaN, 2]]}}', "not two numbers"),
    ],
)
def test_a_bad_file_of_captions_gets_its_cause(tmp_path, text, cause):
    (file := tmp_path / "a.json").write_text(text)

    with pytest.raises(UsageError, match=rf"a\.json: .*{cause}"):
        read_events(file)


keys = st.sampled_from(["results", "v", "sentence", "sentences", "timestamp", "timestamps"])
documents = st.recursive(
    st.none() | st.floats() | st.integers() | st.text("a \ud800", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
)


@given(documents, documents)
def test_any_json_gives_events_or_a_usage_error(tmp_path_factory, sentence, rest):
    file = tmp_path_factory.getbasetemp() / "any.json"
    for document in (rest, {"v": [{"sentence": sentence, "timestamp": rest}]}):
        file.write_text(json.dumps(document))
        try:
            events = read_events(file)
        except UsageError:
            continue
        assert all(each.text.encode() for said in events.values() for each in said)


def test_the_command_labels_all_that_a_file_has_captions_for(command, paper_options):
    results("a.json", first="red", second="blue")
    call = ["label", "-a", "red, blue", *paper_options, "-f", "jsonl", "--captions", "a.json"]

    every = command(*call, "-m", "sentences")
    one = command(*call, "-m", "sentences", "second.avi")

    rows = [json.loads(line) for line in every.out.splitlines()]
    assert [(row["video"], row["action"]) for row in rows] == [("first", "red"), ("second", "blue")]
    assert (every.code, one.code, json.loads(one.out)["action"]) == (0, 0, "blue")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-m", "paper", "--captions=a.json"], "name a video"),
        (["clips", "-m", "objects", "--captions=a.json"], "reads no captions"),
        (["clips", "-m", "sentences", "--captions=gone.json"], "gone.json: No such file"),
        (["clips", "-m", "sentences", "--captions=a.json", "-o", "a.json"], "also an input"),
        (["clips", "-m", "sentences", "--observer=a.json"], "give it to --captions"),
        (["clips", "-m", "sentences", "--observer=xclip-base"], "takes captioner models"),
        (["clips", "-m", "sentences", "--model=sentences=x"], "objects, embedder"),
    ],
)
def test_a_wrong_call_exits_2(command, paper_options, arguments, cause):
    results("a.json", red="red")

    code, out, err = command("label", "-a", "red, blue", *paper_options, *arguments)

    assert (code, out) == (2, "")
    assert cause in err
