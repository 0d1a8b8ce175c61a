"""Sentences about the actions: from a folder of raw text, or from the list itself."""

import json
import textwrap
from pathlib import Path

import pytest
import yaml
from footage import plain
from hypothesis import given
from hypothesis import strategies as st

import gerund
from gerund import Settings, UsageError
from gerund.io.actions import action_list, with_descriptions
from gerund.io.language import split_sentences

SENTENCES = (
    "A surfer's board is about 2.5 m long, says Dr. Sea.",
    "She paddles out to the waves near the café and waits there for a good one to come.",
    "Then she stands up!",
)
RIDING, WALKING = "A surfer rides a wave.", "People walk up a hill."


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "texts").mkdir()
    return tmp_path / "texts"


def sentences_of(actions, folder, language="en"):
    described = with_descriptions(action_list(actions, language), folder, language)
    return dict(zip(described.names, described.sentences, strict=True))


@pytest.mark.parametrize(
    "saved",
    [
        " ".join(SENTENCES).encode(),
        "\r\n".join(SENTENCES).encode("cp1252"),
        "\r\r".join(SENTENCES).encode("utf-16"),
        "  ".join(SENTENCES).replace("'", "’").replace("2.5 m", "2.5\xa0m").encode("utf-8-sig"),
        " ".join(SENTENCES).replace("é", "e\u0301").encode(),
        textwrap.fill(" ".join(SENTENCES), 46).encode(),
        "\n".join(f"- {each}" for each in SENTENCES).encode(),
        "\n".join(f"{at}. {each}" for at, each in enumerate(SENTENCES, 1)).encode(),
        f"Surfing[edit]\n\n{'[12] '.join(SENTENCES)}[citation needed]\n\nSee also\n1\n".encode(),
        f"# Surfing\n{' '.join(SENTENCES)}".replace("waves", "[**waves**](a/b.html)").encode(),
        " ".join([*SENTENCES, SENTENCES[2].upper()]).encode(),
    ],
)
def test_text_as_people_save_it_gives_the_same_sentences(folder, saved):
    (folder / "surfing.txt").write_bytes(saved)

    assert sentences_of("surfing, hiking", folder) == {"surfing": SENTENCES, "hiking": ()}


def test_lines_without_full_stops_stay_apart():
    lines = ["a surfer paddles out to the waves and waits for a while", "someone stands on a board"]

    assert split_sentences("\n".join(lines), "en") == lines


def test_a_script_without_spaces_has_sentences_too(folder):
    (folder / "冲浪.txt").write_text("冲浪\n一个人站在冲浪板上。海浪把他推向岸边。", "gb18030")

    assert sentences_of("冲浪, 远足", folder, "zh")["冲浪"] == (
        "一个人站在冲浪板上。",
        "海浪把他推向岸边。",
    )


words = st.text("abcdefgh", min_size=4, max_size=9)
sentence = st.lists(words, min_size=3, max_size=20).map(lambda w: " ".join(w).capitalize() + ".")


@given(st.lists(sentence, min_size=1, max_size=8), st.integers(55, 120), st.sampled_from("\n\r"))
def test_wrapping_a_paragraph_changes_nothing(sentences, width, newline):
    wrapped = textwrap.fill(" ".join(sentences), width).replace("\n", newline)

    assert split_sentences(wrapped, "en") == sentences


@given(
    st.text("ab .!?\n\r\"'()[]#-*1…\ud800") | st.text(), st.sampled_from(["en", "de", "ja", "xx"])
)
def test_any_text_splits_into_clean_sentences(text, language):
    assert all(each and each == " ".join(each.split()) for each in split_sentences(text, language))


@pytest.mark.parametrize(
    ("action", "file"),
    [
        ("HandStandPushups", "handstand_pushups.txt"),
        ("hurling (sport)", "hurling sport.TXT"),
        ("walking a dog", "Walking-A-Dog.md"),
        ("surfing", "surfing.txt.txt"),
        ("surfing", "surfing"),
        ("pétanque", "pe\u0301tanque.txt"),
        ("entering/leaving", "entering leaving.txt"),
    ],
)
def test_a_file_finds_its_action(folder, action, file):
    (folder / file).write_text(RIDING)

    assert sentences_of([action, "hiking"], folder)[action] == (RIDING,)


def test_what_does_not_pair_up_is_reported_by_name(folder, caplog):
    for name, text in {
        "surfing": RIDING,
        "diving": "Diving",
        "golf": RIDING,
        ".hidden": "",
    }.items():
        (folder / f"{name}.txt").write_text(text)

    sentences_of("surfing, hiking, diving, Chess", folder)

    assert [message.rpartition(": ")[2] for message in caplog.messages] == [
        "hiking, Chess",
        "diving",
        "golf.txt",
    ]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("golf.txt", b"", r"no file in .* named after an action.* holds golf.txt"),
        ("p-ushup.txt", b"", "could describe 'push up' or 'pushup'"),
        ("pushup.docx", b"PK", r"pushup.docx: .docx files are not read"),
        ("pushup.txt", b"\0\1\2", "not text"),
        ("pushup.txt", b"a" * 1_000_001, "larger than 1 MB"),
    ],
    ids=range(5),
)
def test_a_bad_folder_gets_its_cause(folder, file, content, cause):
    (folder / file).write_bytes(content)

    with pytest.raises(UsageError, match=cause):
        sentences_of("push up, pushup", folder)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(UsageError, match="gone: No such file"):
        sentences_of("surfing, hiking", tmp_path / "gone")


@pytest.mark.parametrize("dump", [json.dumps, lambda d: yaml.safe_dump(d, sort_keys=False)])
@pytest.mark.parametrize(
    "document",
    [
        {"surfing": [RIDING, WALKING], "hiking": None},
        {"surfing": f"{RIDING} {WALKING}", "hiking": []},
        {"actions": {"surfing": {"sentences": [RIDING, WALKING]}, "hiking": ""}},
        [{"name": "surfing", "Description": RIDING, "sentences": [WALKING]}, "hiking"],
        [{"surfing": [RIDING, WALKING]}, {"action": "hiking"}],
    ],
)
def test_an_action_file_carries_sentences(tmp_path, document, dump):
    (file := tmp_path / ("a.json" if dump is json.dumps else "a.yaml")).write_text(dump(document))

    assert action_list(file) == action_list({"surfing": [RIDING, WALKING], "hiking": []})
    assert action_list(file).sentences == ((RIDING, WALKING), ())
    assert gerund.read_actions(file) == ["surfing", "hiking"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("outdoors: [riding a bike, surfing]\nindoors: [walking the dog]", "unclear"),
        ("surfing:\n  - Note: a surfer rides a wave\nhiking:", "holds a colon in quotes"),
    ],
)
def test_what_may_not_be_sentences_is_refused(tmp_path, text, cause):
    (file := tmp_path / "a.yaml").write_text(text)

    with pytest.raises(UsageError, match=cause):
        action_list(file)


def test_the_sentences_nearest_the_name_are_kept(tiny_paper, folder):
    (folder / "red.txt").write_text("It is a wall. Red red red. All is blue. One is red.")

    def kept(count):
        options = {"model": tiny_paper["embedder"], "engine": "torch"}
        settings = Settings(sentences_per_action=count)
        return gerund.select_sentences("red, blue", folder, settings=settings, **options)

    assert [each.text for each in kept(2)["red"]] == ["Red red red.", "One is red."]
    assert (len(kept(0)["red"]), kept(0)["blue"]) == (4, [])


@pytest.mark.parametrize("method", ["objects", "sentences"])
def test_descriptions_give_meaning_to_names_that_have_none(paper, folder, method):
    (folder / "stop.txt").write_text("Red red red.")
    recognizer = paper({"stop": [], "go": "green green green"}, method, descriptions=folder)

    assert [recognizer.label(plain(c)).action for c in ("red", "green")] == ["stop", "go"]


@pytest.mark.parametrize("method", ["appearance", "motion"])
def test_a_description_moves_a_prompted_descriptor(recognizer, folder, method):
    (folder / "red.txt").write_text("It is all blue.")

    def score(**settings):
        top = recognizer(method=method, engine="torch", **settings).label(plain("blue")).top
        return next(each.score for each in top if each.action == "red")

    assert score(descriptions=folder) > score()


def test_the_command_shows_what_is_kept_and_its_json_is_an_action_file(
    command, tiny_paper, folder, monkeypatch
):
    monkeypatch.chdir(folder.parent)
    (folder / "red.txt").write_text("=It is \x1b[2J a wall. Red red red. All is blue.")
    call = ["sentences", f"--model=embedder={tiny_paper['embedder']}", "--engine=torch"]
    described = [*call, "-a", "red, blue", "--descriptions", "texts"]

    table = command(*described, "--sentences-per-action=1").out.splitlines()
    sheet = command(*described, "-f", "csv").out
    assert command(*described, "-o", "kept.json").code == 0

    assert [line.strip("0123456789. ") for line in table] == [
        *("red", "Red red red", "blue", "(its name alone)")
    ]
    assert "\"'=It is \\x1b" in sheet
    again = command(*call, "--actions-file=kept.json", "-f", "json").out
    assert again == Path("kept.json").read_text()
    assert "also an input" in command(*described, "-o", "texts/red.txt").err
    assert "no action has sentences" in command(*call, "-a", "red, blue").err
