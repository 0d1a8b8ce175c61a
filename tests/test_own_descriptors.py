import json
import sys

import numpy as np
import own
import pytest
from footage import plain, sequence, write
from own import Colour, Contrary

import gerund
from gerund.errors import UsageError

COLOURS = "red, green, blue"


def alone(descriptor, **options):
    return gerund.Recognizer(COLOURS, descriptor.name, descriptors=descriptor, **options)


def test_alone_it_needs_no_model_and_gives_the_softmax_of_its_logits(clips):
    assert isinstance(Colour(), gerund.Descriptor)
    assert [each.action for each in alone(Colour()).label_many(clips)] == ["blue", "green", "red"]

    powers = np.exp(10 * np.array([220, 30, 30]) / 255)
    assert alone(Colour()).label(plain("red")).score == pytest.approx(
        powers[0] / powers.sum(), 1e-3
    )


def test_it_is_stored_under_its_own_version(clips):
    first, again, changed = Colour(), Colour(), Colour()
    changed.version = "2"
    answers = [[*alone(each).label_many(clips)] for each in (first, again, changed)]

    assert [first.calls, again.calls, changed.calls] == [3, 0, 3]
    assert answers[0] == answers[1]


def test_its_weight_decides_a_sum_and_the_rest_stays_stored(recognizer, clips, described):
    def answer(method):
        return recognizer(method=method, descriptors=Contrary).label(clips / "red.mp4").action

    assert answer("default+0.01*contrary") == "red"
    described.clear()
    assert answer("default+100*contrary") == "green"
    assert described == []


def test_in_a_sum_the_others_say_none_of_these(recognizer, tmp_path):
    dark = write(tmp_path / "dark.mp4", sequence(("black", 10)))
    summed = recognizer(method="default+colour", descriptors=Colour, strictness=0.5)

    assert summed.label(dark).action is None


def test_probabilities_may_abstain():
    class Silent(Colour):
        gives_probabilities = True

        def fit(self, actions):
            return lambda vectors: np.zeros((len(vectors), len(actions)))

    assert alone(Silent()).label(plain("red")).action is None


def test_it_makes_timelines_and_learns_from_examples(clips, tmp_path):
    video = write(tmp_path / "both.mp4", sequence(("red", 125), ("blue", 125)))

    assert [each.action for each in alone(Colour()).timeline(video)] == ["red", "blue"]
    plain_score = alone(Contrary()).label(clips / "red.mp4").top[0]
    taught = alone(Contrary(), examples={"red": clips / "red.mp4"}).label(clips / "red.mp4")
    assert (plain_score.action, taught.action) == ("green", "red")


def test_it_is_evaluated_alone_and_in_a_sum(evaluate, labelled, tmp_path):
    methods = ["colour", "appearance+colour"]
    results = evaluate(labelled, method=methods, descriptors=Colour, report=tmp_path / "r").results

    assert [(each.method, each.top1, each.zero_shot) for each in results] == [
        ("colour", 75, None),
        ("appearance+colour", 75, None),
        ("appearance", 75, True),
        ("colour", 75, None),
    ]
    saved = json.loads((tmp_path / "r/run.json").read_text())
    assert saved["methods"]["colour"]["terms"][0]["version"] == "1"


@pytest.mark.parametrize("name", [f"{own.__file__}:Colour", "own:Colour"])
def test_the_command_loads_it_by_name(command, clips, name):
    done = command("label", clips / "red.mp4", "-a", COLOURS, "--descriptor", name, "-m", "colour")

    assert (done.code, done.out.split()[-2]) == (0, "red")


def test_what_it_prints_stays_out_of_the_results(command, clips, monkeypatch):
    describe = Colour.describe
    monkeypatch.setattr(Colour, "describe", lambda *call: print("hello") or describe(*call))
    done = command("label", clips, "-a", COLOURS, "--descriptor=own:Colour", "-mcolour", "-fjson")

    assert (len(json.loads(done.out)), done.err) == (3, "hello\n" * 3)


def test_nothing_is_loaded_unless_it_is_named(command, clips, monkeypatch):
    (clips / "pose.py").write_text("raise SystemExit('it was loaded')")
    monkeypatch.chdir(clips)
    monkeypatch.syspath_prepend(clips)

    done = command("label", "red.mp4", "-a", COLOURS, "-m", "pose")

    assert (done.code, "pose" in sys.modules) == (2, False)
    assert "unknown method 'pose'" in done.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "default"}, "leaves out the descriptor colour"),
        ({"strictness": 0.6}, "can only choose one of several"),
        ({"actions": "red"}, "can only choose one of several"),
        ({"descriptors": [Colour, Colour]}, "two descriptors are named colour"),
        ({"descriptors": object()}, "lacks name, version, frames, size, describe, fit"),
        ({"descriptors": "own"}, "as in pose.py:Pose"),
        ({"descriptors": "own:Nothing"}, "own has no Nothing"),
        ({"descriptors": "gone.py:Pose"}, "no such file"),
        ({"descriptors": type("Bad", (Colour,), {"name": "motion"})}, "a name of gerund's"),
        ({"descriptors": type("Bad", (Colour,), {"name": "My own"})}, "a lower-case word"),
        ({"descriptors": type("Bad", (Colour,), {"frames": 0})}, "whole numbers from 1"),
        ({"descriptors": type("Bad", (Colour,), {"size": 10**5})}, "limit of 100 megapixels"),
    ],
)
def test_a_wrong_call_is_refused(options, message):
    with pytest.raises(gerund.UsageError, match=message):
        gerund.Recognizer(
            **{"actions": COLOURS, "method": "colour", "descriptors": Colour} | options
        )


@pytest.mark.parametrize(
    ("describe", "message"),
    [
        (lambda frames: [np.nan], "NaN"),
        (lambda frames: np.zeros((5, 3)), "shaped (5, 3)"),
        (lambda frames: 1 / 0, f"ZeroDivisionError: division by zero ({__file__}, line"),
    ],
)
def test_a_failed_description_is_that_videos_error_and_is_not_stored(clips, describe, message):
    broken, mended = Colour(), Colour()
    broken.describe = describe

    assert all(message in each.error for each in alone(broken).label_many(clips))
    assert alone(mended).label(clips / "red.mp4").action == "red"


def test_wrong_scores_stop_the_run():
    broken = Colour()
    broken.fit = lambda actions: lambda vectors: vectors.T

    with pytest.raises(gerund.ModelError, match=r"shaped \(3, 1\), and not \(1, 3\)"):
        alone(broken).label(plain("red"))


@pytest.fixture
def film(tmp_path):
    return write(tmp_path / "film.mp4", sequence(("red", 20), ("green", 10), ("blue", 20)), rate=1)


@pytest.mark.parametrize("cache", [False, True])
def test_it_searches_alone_and_again_from_the_store(film, cache, monkeypatch):
    monkeypatch.setattr("gerund.video.identity.SETTLING_SECONDS", -1)
    descriptor = Colour()
    hits = gerund.search("green", film, "colour", descriptors=descriptor, cache=cache)
    calls = descriptor.calls

    assert (hits[0].start, hits[0].end) == (20, 30)
    assert hits[0].score > 0.99 > hits[1].score
    assert gerund.search("green", film, "colour", descriptors=descriptor, cache=cache) == hits
    assert (descriptor.calls == calls) == cache


def test_its_weight_decides_a_search_with_a_sum(film, tiny):
    def best(method):
        return gerund.search("green", film, method, descriptors=Contrary, models=tiny, top=1)[0]

    assert best("default+0.001*contrary").start == 20
    assert best("default+100*contrary").end <= 20


def test_its_probability_is_the_score_of_a_hit(film):
    class Share(Colour):
        gives_probabilities = True

        def fit(self, actions):
            return lambda vectors: 0.1 + 0.7 * (vectors[:, 1:2] > 0.5)

    hits = gerund.search("green", film, "colour", descriptors=Share, top=2)

    assert [each.score for each in hits] == [0.8, 0.1]


def test_it_declares_how_it_can_search(film):
    def search(keyframes_only=False, **members):
        kind = type("Declared", (Colour,), members)
        return gerund.search("red", film, "colour", descriptors=kind, keyframes_only=keyframes_only)

    with pytest.raises(UsageError, match="colour cannot search"):
        search(can_search=False)
    with pytest.raises(UsageError, match="keyframes show no motion"):
        search(keyframes_only=True)
    assert search(keyframes_only=True, needs_motion=False)[0].start == 0


def test_the_search_command_takes_it(film, command):
    done = command(
        "search", "green", film, "--descriptor=own:Colour", "-m", "colour", "-f", "jsonl"
    )

    assert (done.code, json.loads(done.out.splitlines()[0])["start"]) == (0, 20)


def test_the_page_labels_and_searches_with_it(serve, clips):
    client = serve(clips, method="contrary", descriptors=Contrary)

    assert client.labels()["red.mp4"]["action"] == "green"
    assert client.run("search", query="green")["rows"][0]["video"] == "red.mp4"
