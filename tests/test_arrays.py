import numpy as np
import pytest
from footage import sequence, write
from own import Colour

import gerund
from gerund import Clip


def test_the_scores_are_those_of_label_and_no_model_runs_twice(recognizer, clips, described):
    colours = recognizer()
    predictions = [*colours.label_many(clips)]
    described.clear()
    arrays = colours.export(clips)

    assert described == []
    assert arrays["videos"].tolist() == [each.video for each in predictions]
    assert arrays["actions"][arrays["scores"].argmax(axis=1)].tolist() == ["blue", "green", "red"]
    assert arrays["scores"].max(axis=1) == pytest.approx([each.score for each in predictions], 1e-3)
    for name in ("appearance", "motion"):
        assert arrays[f"{name}_scores"].argmax(axis=1).tolist() == [2, 1, 0]
        assert np.linalg.norm(arrays[f"{name}_vectors"], axis=1) == pytest.approx(1)
    assert arrays["appearance_rows"].tolist() == [0, 0, 1, 1, 2, 2]
    assert arrays["appearance_times"][:2].tolist() == [[0, 0.2], [0.2, 0.4]]
    assert arrays["motion_times"].tolist() == [[0, 0.4]] * 3


def test_each_embedding_is_of_its_own_time(tmp_path):
    video = write(tmp_path / "both.mp4", sequence(("red", 125), ("blue", 125)))
    part = Clip(video, start=2.5)
    arrays = gerund.export([video, part], method="colour", descriptors=Colour, windows=True)

    times, channels = arrays["colour_times"], arrays["colour_embeddings"].argmax(axis=1)
    assert times[:, 0].tolist() == [1.25 * at for at in (*range(8), *range(2, 8))]
    assert channels.tolist() == np.where(times[:, 0] < 5, 0, 2).tolist()
    assert not {"scores", "actions"} & arrays.keys()


def test_a_file_holds_the_same_and_a_failure_keeps_its_row(clips, tmp_path):
    given = [Clip("gone.mp4", 5), Clip(clips / "red.mp4", 6), Clip(b"", 7)]
    call = {"videos": given, "actions": "red, blue", "method": "colour", "descriptors": Colour}
    arrays = gerund.export(**call)
    gerund.export(**call, output=tmp_path / "out.npz")

    with np.load(tmp_path / "out.npz") as saved:
        np.testing.assert_equal(dict(saved), arrays)
    assert arrays["ids"].tolist() == [5, 6, 7]
    assert arrays["errors"].astype(bool).tolist() == [True, False, True]
    for name in ("scores", "colour_scores", "colour_vectors"):
        assert np.isnan(arrays[name]).all(axis=1).tolist() == [True, False, True]
    assert arrays["colour_rows"].tolist() == [1, 1]
    assert gerund.export(**call | {"videos": []}).keys() == arrays.keys()


def test_the_papers_descriptors_give_features_and_captions(paper, clips):
    arrays = paper().export(clips / "red.mp4")

    assert len(arrays["objects_embeddings"]) == len(arrays["objects_times"]) == 1
    assert len(arrays["sentences_captions"]) == len(arrays["sentences_times"]) > 0
    assert arrays["objects_scores"].shape == arrays["sentences_scores"].shape == (1, 3)


def test_the_command(command, clips, tiny_options, tmp_path):
    (listed := clips / "list.txt").write_text("red.mp4\ngone.mp4\n")
    file = tmp_path / "out.npz"

    assert command("export", clips, "-o", file, *tiny_options).code == 0
    assert np.load(file)["motion_embeddings"].shape == (3, 32)
    assert (
        command("export", "--from", listed, "-a", "red, blue", "-o", file, *tiny_options).code == 1
    )
    assert np.load(file)["ids"].tolist() == ["red.mp4", "gone.mp4"]
    for wrong in (
        [],
        ["-o", tmp_path / "out.csv"],
        ["-o", tmp_path / "no/out.npz"],
        ["-o", file, "--forced-choice"],
    ):
        assert command("export", clips, *wrong, *tiny_options).code == 2
    assert np.load(file)["ids"].tolist() == ["red.mp4", "gone.mp4"]
