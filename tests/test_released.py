"""What users stored with earlier releases. The files in `released` were written by 0.4.0."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from own import Colour

import gerund
from gerund.features.cache import stored_key
from gerund.files import data_folder, store_file
from gerund.tasks.session import Config, Session
from gerund.video.sampling import Span

RELEASED = Path(__file__).with_name("released")


def sql(file, statement, *values):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement, values).fetchall()


@pytest.fixture
def colours():
    shutil.copy(RELEASED / "store-format-1.sqlite3", store_file())
    descriptor = Colour()
    return gerund.Recognizer("red, green, blue", "colour", descriptors=descriptor), descriptor


def test_a_store_of_format_1_stays_whole_and_is_used(colours):
    recognizer, descriptor = colours
    before = sql(store_file(), "SELECT * FROM descriptions")

    assert recognizer.label(RELEASED / "green.mp4").action == "green"
    assert [each.action for each in recognizer.timeline(RELEASED / "red-blue.mp4")] == [
        "red",
        "blue",
    ]
    assert descriptor.calls == 0
    assert {row[:-1] for row in sql(store_file(), "SELECT * FROM descriptions")} == {*before}


def test_a_file_that_was_measured_wrongly_is_described_again(colours):
    timeline = colours[0].timeline(RELEASED / "pause.ts")

    assert [(each.action, each.start) for each in timeline] == [("red", 0), ("blue", 20)]


@pytest.mark.parametrize("numbers", [[np.nan] * 6, [0] * 6, [1] * 5])
def test_a_damaged_array_without_a_checksum_is_made_again(colours, numbers):
    sql(store_file(), "UPDATE descriptions SET data = ?", np.float32(numbers).tobytes())

    assert colours[0].label(RELEASED / "green.mp4").action == "green"


def test_corrections_of_format_1_open_and_newer_ones_are_left_alone(serve):
    file = shutil.copy(
        RELEASED / "corrections-format-1.sqlite3", data_folder() / "corrections.sqlite3"
    )

    rows = serve(RELEASED).labels()

    corrected = {name: row["action"] for name, row in rows.items() if row["is_corrected"]}
    assert corrected == {"green.mp4": "blue", "red-blue.mp4": None}
    sql(file, "PRAGMA user_version = 3")
    with pytest.raises(gerund.GerundError, match="a newer gerund wrote"):
        serve(RELEASED)


def test_features_and_texts_keep_the_keys_that_they_were_stored_under(tiny, paper, clips):
    video, options = clips / "red.mp4", {"models": tiny, "device": "cpu", "engine": "torch"}
    recognizer = gerund.Recognizer("red, blue", "default+colour", descriptors=Colour, **options)
    recognizer.label(video)
    recognizer.timeline(video, region="0,0,16,16")
    gerund.search("red", video, keyframes_only=True, **options)
    paper({"red": "The screen is all red.", "blue": "The screen is all blue."}).label(video)

    def stored(query):
        """A toy model's revision and the hashes of texts differ from run to run."""
        return {re.sub("[0-9a-f]{32}", "#", "|".join(row)) for row in sql(store_file(), query)}

    assert stored("SELECT descriptor FROM descriptions") == {
        "appearance/#/torch-fp32/2x32-squash-thrifty/r1",
        "appearance/#/torch-fp32/2x32-squash-0,0,16,16-thrifty/r1",
        "appearance/#/torch-fp32/1x32-squash-key-thrifty/r1",
        "motion/#/torch-fp32/4x32-crop-thrifty/r1",
        "motion/#/torch-fp32/4x32-crop-0,0,16,16-thrifty/r1",
        "own/colour/Colour/1/2x8-squash/r1",
        "own/colour/Colour/1/2x8-squash-0,0,16,16/r1",
        "track2/5x96-squash-glimpse-grey/r1",
        "track2/5x96-squash-glimpse-0,0,16,16-grey/r1",
        "changes1/13x64-squash-glimpse/r1",
        "pages1/1024x2500/appearance/#/torch-fp32/1x32-squash-key-thrifty/r1",
        "objects/#/torch-fp32/cut0/1x32-squash/r1",
        "captions1/#/torch-fp32/3x32-squash/r1",
    }
    assert stored("SELECT model, text FROM texts WHERE text NOT LIKE '%blue%'") == {
        '#/torch-fp32|["red"]',
        '#/torch-fp32|["red.", "a photo of red.", "a video of a person red.", '
        '"someone is performing the action of red."]',
        *(f"#/torch-fp32|{each}:#" for each in ("captions", "classifier", "sentences")),
        "#/torch-fp32|similarities:#",
    }


def test_the_default_models_keep_their_keys():
    request = Session(Config("best+paper", device="cpu")).ensemble().pooler().request

    assert [*dict.fromkeys(stored_key(each, Span(0, 3000)) for each in request.extractors)] == [
        "appearance/75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2/openvino-int8-lean"
        "/2x224-squash-thrifty/r1",
        "detail/787800c8990e6f058423089178e718139608408c/openvino-int8/6x256-squash/r1",
        "motion/a2e27a78a2b5d802e894b8a1ef14f3a8ce490963/openvino-int8-lean/4x224-crop-thrifty/r1",
        "objects/bb70896cd6bffdd579c3d4f7284f39d0c4ab46c3/openvino-int8/cut0/3x224-squash/r1",
        "captions1/9cda5c165b28c68a52e9bb542d2b89f0f6963709/openvino-int8/3x512-squash/r1",
    ]
