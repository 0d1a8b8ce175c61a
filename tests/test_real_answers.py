"""`default` with its fitted constants, on footage that they were not fitted to."""

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import gerund
from gerund.descriptors.background.embeddings import SHIPPED, embedded_background, file_name
from gerund.descriptors.background.vocabulary import vocabulary
from gerund.descriptors.clip import ClipDescriptor
from gerund.linalg import unit
from gerund.tasks.session import Config, Session

pytestmark = pytest.mark.real

TALKING = "carphone_pristine.mp4"


def card(text, ground):
    picture = Image.new("RGB", (480, 270), ground)
    ImageDraw.Draw(picture).text((240, 135), text, "white", ImageFont.load_default(44), "mm")
    return np.asarray(picture)


def descriptors(method):
    every = Session(Config(method, device="cpu")).ensemble().descriptors.values()
    return [each for each in every if isinstance(each, ClipDescriptor)]


def test_only_what_is_offered_and_shown_gets_an_action(samples):
    noise = np.random.default_rng(0).integers(256, size=(90, 160, 3), dtype=np.uint8)
    street = gerund.Clip(samples / "bikes.mp4", start=3.1)  # Before that, a man is among cars.
    others = [street, samples / "bigbuckbunny.mp4", noise]
    cards = [card("", "black"), card("Sitting in a car", "black"), card("SURFING 101", "teal")]

    for actions in ("sitting in a car, surfing, cooking", "sitting in a car"):
        shown, *rest = gerund.Recognizer(actions).label_many([samples / TALKING, *others, *cards])

        assert shown.action == "sitting in a car"
        assert [each.action for each in rest] == [None] * 6


def test_broader_and_other_words_for_an_action_do_not_lose_to_the_background(samples):
    for action in ("travelling", "speaking"):
        assert gerund.label(samples / TALKING, action).action == action


def test_a_title_card_can_be_asked_for():
    assert (
        gerund.label(card("Chapter 1", "black"), "a title card, surfing").action == "a title card"
    )


def test_a_description_stands_in_for_a_name_that_says_nothing(samples):
    actions = {"drill 1": "Someone is sitting in a car.", "drill 2": "A cartoon rabbit stretches."}
    clips = (samples / clip for clip in (TALKING, "bigbuckbunny.mp4"))

    predictions = gerund.Recognizer(actions, forced_choice=True).label_many(clips)

    assert [each.action for each in predictions] == [*actions]


def test_examples_stand_in_for_a_name_that_says_nothing(samples, tmp_path):
    source = str(samples / "carphone_distorted.mp4")
    examples = {
        "drill 7": gerund.cut([gerund.Hit(source, at, at + 1, 1) for at in range(3)], tmp_path)
    }
    clips = [samples / TALKING, samples / "bikes.mp4"]

    before, after = (gerund.Recognizer("drill 7", examples=each) for each in (None, examples))

    assert before.label(clips[0]).action is None
    assert [each.action for each in after.label_many(clips)] == ["drill 7", None]


def test_two_actions_at_once_are_both_present(samples):
    actions = "travelling, sitting in a car, surfing"

    prediction = gerund.label(samples / TALKING, actions, multi_label=True)

    assert {each.action for each in prediction.present} == {"travelling", "sitting in a car"}


def test_the_shipped_embeddings_are_of_todays_vocabulary_and_prompts():
    names = {file_name(each.encoder, each.background_templates) for each in descriptors("best")}

    assert {file.name for file in SHIPPED.iterdir()} == names


def test_the_shipped_embeddings_agree_with_the_models():
    for each in descriptors("default"):
        templates, phrases = each.background_templates, vocabulary().phrases[::300]
        shipped = embedded_background(each.encoder, templates, None).phrases
        fresh = each.encoder.embed_prompts([tuple(t.format(p) for t in templates) for p in phrases])

        lean = shipped.mean(axis=0)
        assert (unit(shipped[::300] - lean) * unit(fresh - lean)).sum(axis=1).min() > 0.98


def test_a_correction_of_an_odd_clip_leaves_the_name_its_meaning(samples):
    examples = {"sitting in a car": samples / "bikes.mp4"}

    prediction = gerund.label(samples / TALKING, "sitting in a car, surfing", examples=examples)

    assert prediction.action == "sitting in a car"


@pytest.mark.parametrize(("seconds", "start"), [(12, 3.5), (20, 5), (100, 62.5)])
def test_a_brief_action_is_found_in_a_video_of_any_length(samples, seconds, start):
    def frame_of(name):
        with av.open(samples / name) as container:
            return next(container.decode(video=0)).to_image().resize((176, 144))

    frames = [frame_of("bigbuckbunny.mp4")] * (2 * seconds)
    frames[int(2 * start) : int(2 * start) + 5] = [frame_of(TALKING)] * 5

    assert gerund.label(frames, "sitting in a car", "fast", fps=2).action == "sitting in a car"


def test_correcting_any_one_wrong_clip_costs_the_others_nothing(samples, tmp_path):
    """Some of the names are vague, so that there is something to correct."""
    truths = {TALKING: "talking", "carphone_distorted.mp4": "talking", "bikes.mp4": "commuting"}
    truths["bigbuckbunny.mp4"] = "waking up"
    hits = {
        name: [gerund.Hit(str(samples / name), t, t + 1, 1) for t in (0, 1.5, 3)] for name in truths
    }
    clips = {str(c): truths[name] for name in hits for c in gerund.cut(hits[name], tmp_path)}
    recognizer = gerund.Recognizer([*sorted({*truths.values()}), "driving", "stretching"])

    def right(examples=None):
        found = recognizer.with_actions(recognizer.actions, examples=examples).label_many(clips)
        return {each.video for each in found if each.action == clips[each.video]}

    wrong = clips.keys() - (before := right())

    assert 2 <= len(wrong) < len(clips)
    for clip in wrong:
        assert right({clips[clip]: clip}) >= before | {clip}
