import csv
import io
import json
import string

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from gerund import UsageError, read_actions
from gerund.io.action_files import PARSERS
from gerund.io.action_text import HEADINGS, parse_typed
from gerund.io.actions import MAX_ACTIONS, action_list, query_list, with_descriptions
from gerund.io.language import as_words
from gerund.io.text import text_lines

TWO = ["surfing", "walking a dog"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ApplyEyeMakeup", "apply eye makeup"),
        ("brush_hair", "brush hair"),
        ("BRUSH_HAIR", "brush hair"),
        ("WatchingTV", "watching tv"),
        ("BMXRiding", "bmx riding"),
        ("PlayingCDs", "playing cds"),
        ("watching YouTube", "watching youtube"),
        ("  Walking\u00a0a  dog\u200b", "walking a dog"),
        ("massaging person’s head", "massaging person's head"),
        ("Cafe\u0301", "café"),
    ],
)
def test_names_are_read_as_words(name, words):
    assert as_words(name) == words


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("surfing, walking a dog", TWO),
        (" surfing ,, walking a dog, ", TWO),
        ("surfing; walking a dog", TWO),
        ("surfing，walking a dog", TWO),
        ("['surfing', 'walking a dog']", TWO),
        ("“surfing”, “walking a dog”", TWO),
        ("Actions: surfing, walking a dog", TWO),
        ("1. surfing, 2. walking a dog", TWO),
        ('"rock, paper, scissors", chess', ["rock, paper, scissors", "chess"]),
        ("skiing (slalom, downhill), golf", ["skiing (slalom, downhill)", "golf"]),
        ("3 point shot, 100 metres sprint", ["3 point shot", "100 metres sprint"]),
        ("1 handed pushup, 2 handed pushup", ["1 handed pushup", "2 handed pushup"]),
        ("a child's game, a dog's walk", ["a child's game", "a dog's walk"]),
    ],
)
def test_typed_lists(text, names):
    assert parse_typed(text) == names


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".txt", "surfing\r\nwalking a dog\r\n\r\n"),
        (".txt", "surfing\rwalking a dog"),
        (".txt", "surfing, walking a dog\n"),
        (".txt", "# mine\nActions:\n- surfing,\n• walking a dog\n"),
        (".txt", "1 surfing\n2 walking a dog\n"),
        (".txt", "0\tsurfing\n5\twalking a dog\n"),
        ("", "surfing\nwalking a dog"),
        (".csv", "surfing\nwalking a dog\n"),
        (".csv", "surfing,walking a dog\n"),
        (".CSV", "surfing;;\n;;\nwalking a dog;;\n"),
        (".csv", "id,name\n0,surfing\n1,walking a dog\n"),
        (".csv", "Nr;Tätigkeit\n1;surfing\n2;walking a dog\n"),
        (".csv", "label,name\n0,surfing\n1,walking a dog\n"),
        (".csv", ",0\n0,surfing\n1,walking a dog\n"),
        (".csv", "sep=;\nMy list;\n\nNotes;Action\nwet, cold;surfing\n;walking a dog\n"),
        (".tsv", "1\tsurfing\n2\twalking a dog\n"),
        (".json", '["surfing", "walking a dog"]'),
        (".json", '{"name": "mine", "labels": ["surfing", "walking a dog"]}'),
        (".json", '{"0": "surfing", "1": "walking a dog"}'),
        (".json", '{"surfing": 0, "walking a dog": 1}'),
        (".json", '[{"id": 0, "name": "surfing"}, {"id": 1, "name": "walking a dog"}]'),
        (".yaml", "- surfing\n- walking a dog\n-\n"),
        (".yml", "actions: [surfing, walking a dog]"),
        (".yaml", "actions: surfing, walking a dog"),
        (".yaml", "names:\n  0: surfing\n  1: walking a dog\n"),
        (".yaml", "surfing\nwalking a dog\n"),
    ],
)
def test_files_of_every_shape(tmp_path, suffix, text):
    (file := tmp_path / f"list{suffix}").write_bytes(text.encode())

    assert read_actions(file) == TWO


@pytest.mark.parametrize(
    ("encoding", "language", "names"),
    [
        *(
            (encoding, "en", ["pétanque", "combing a child’s hair"])
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
        ),
        ("cp1252", "de", ["Fußball", "Kochen"]),
        ("cp1251", "ru", ["плавание", "бег"]),
        ("cp932", "ja", ["料理", "サーフィン"]),
        ("gbk", "zh-CN", ["游泳", "跑步"]),
        ("big5", "zh-TW", ["游泳", "騎車"]),
        ("utf-8", "en", ["# Тари 股各困", "pétanque"]),
        ("utf-8", "ru", ["плавание", "бег"]),
        ("utf-8", "zh", ["游泳", "跑步"]),
        ("utf-8", "ja", ["料理", "サーフィン"]),
    ],
)
def test_files_in_windows_encodings(tmp_path, encoding, language, names):
    (file := tmp_path / "list.txt").write_bytes("\r\n".join(names).encode(encoding))

    assert read_actions(file, language) == [name for name in names if name[0] != "#"]


@pytest.mark.parametrize(("encoding", "text"), [("cp1251", "бег\nплавание"), ("gbk", "游泳\n跑步")])
def test_another_code_page_is_not_taken_for_english(tmp_path, encoding, text):
    (file := tmp_path / "list.txt").write_bytes(text.encode(encoding))

    with pytest.raises(UsageError, match="--language"):
        action_list(file)


def test_yaml_keeps_words_that_look_like_values(tmp_path):
    (file := tmp_path / "list.yaml").write_text("- no\n- on\n- 360\n- null\n")

    assert read_actions(file) == ["no", "on", "360", "null"]


def test_results_keep_the_name_and_models_get_the_words(tmp_path):
    (file := tmp_path / "classInd.txt").write_bytes(b"1 ApplyEyeMakeup\r\n88 brush_hair\r\n")

    from_file, from_list = action_list(file), action_list(["1 ApplyEyeMakeup", "2 brush_hair"])

    assert from_file.names == ("ApplyEyeMakeup", "brush_hair")
    assert from_list.names == ("1 ApplyEyeMakeup", "2 brush_hair")
    assert from_file.words == from_list.words == ("apply eye makeup", "brush hair")


def test_a_repeated_name_counts_once():
    assert action_list("golf, chess, golf").names == ("golf", "chess")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b" \r\n", "no actions"),
        ("a.txt", b"surfing, hiking\neating\n", "line 1.*one action or several"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x81", "not text"),
        ("a.txt", b"a\n" * 3_000_000, "larger than 5 MB"),
        ("a.yaml", b"- a\n" * 100_001, "more than 100,000 lines"),
        ("a.csv", b"action\n", "no actions"),
        ("a.csv", b"My list\n\nsurfing\nhiking\n", "a title or an action"),
        ("a.csv", b"n/a,surfing\n2,hiking\n3,eating\n", "2 columns"),
        ("a.csv", b"surfing,wet\nhiking,dry\n", "2 columns.*heading 'action'"),
        ("a.csv", b"action\nsurfing, hiking\n", "more cells"),
        ("a.csv", b'action\n"surfing\nhiking\neating\n', "quote"),
        ("a.json", b'["surfing",\n"hiking"', "line 2 is not valid JSON"),
        ("a.json", b'{"sports": ["golf"], "chores": ["ironing"]}', "unclear"),
        ("a.json", b'{"1": "golf", "1": "chess"}', "twice"),
        ("a.json", b'["golf", ["chess"]]', "entry 2"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.yaml", b"- golf\n- [chess\n", "not valid YAML"),
        ("a.yaml", b"actions:\n", "no actions"),
        ("a.xlsx", b"PK", "save it as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(UsageError, match=f"{name}: .*{cause}"):
        read_actions(tmp_path / name)


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        (" , ", "empty"),
        ([], "empty"),
        ("golf, chess; darts", "both commas and semicolons"),
        ("BrushHair, brush_hair", "same action"),
        ("golf, ???", "no words"),
        ("actions.txt", "--actions-file"),
        ("плавание, бег", "Cyrillic.*--language"),
        ("golf, 游泳", "CJK.*--language"),
        (["golf", "caf\udce9"], "damaged character"),
        (["golf", 3], "must be text"),
        (None, "list of names"),
        (["golf", "x" * 201], "limit of 200"),
        ([f"action{n}" for n in range(MAX_ACTIONS + 1)], "limit of 10,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_list_gets_its_cause(actions, cause):
    with pytest.raises(UsageError, match=cause):
        action_list(actions)


@pytest.mark.parametrize(("language", "code"), [("EN", "en"), ("en-GB", "en"), ("pt_BR", "pt")])
def test_language_codes(language, code):
    assert action_list(TWO, language).language == code


def test_a_language_name_is_not_taken_for_a_code():
    with pytest.raises(UsageError, match="no language code"):
        action_list(TWO, "English")


word = st.text(string.ascii_letters + "éñ", min_size=1, max_size=8)
name = st.builds(
    str.join, st.sampled_from([" ", "_", "-", ", ", "'"]), st.lists(word, min_size=1, max_size=3)
)
name_lists = st.lists(name.filter(lambda text: as_words(text) not in HEADINGS), min_size=2)


def parsed(suffix, text):
    return [entry.name for entry in PARSERS[suffix](text)]


@given(name_lists, st.sampled_from(",;\t"))
def test_what_a_library_writes_is_read_back(names, delimiter):
    sheet = io.StringIO()
    csv.writer(sheet, delimiter=delimiter).writerows([("id", "action"), *enumerate(names)])

    assert parsed(".csv", sheet.getvalue()) == names
    assert parsed(".json", json.dumps(names)) == names
    assert parsed(".yaml", yaml.safe_dump({"actions": names})) == names
    assert parse_typed(", ".join(f'"{name}"' for name in names)) == names


@given(st.sampled_from(sorted(PARSERS)), st.text("ab1 ,;:\"'\n\t-[]{}()#&*!|.") | st.text())
def test_any_text_gives_clean_names_or_a_usage_error(suffix, text):
    try:
        names = parsed(suffix, text)
    except UsageError:
        return
    assert all(name and name == name.strip() for name in names)


@pytest.mark.parametrize(
    "text",
    [
        "3 point shot",
        "360 Flip",
        "2 hand dunk, 3 point shot",
        "180 Spin, 360 Flip",
        "U2 concert, U21 match",
    ],
)
def test_a_number_that_is_part_of_a_name_stays(text):
    names = text.split(", ")

    assert action_list(text).names == tuple(names)
    assert action_list(names).words == tuple(name.lower() for name in names)


def test_a_query_is_read_whole():
    assert query_list("1. FC Köln scoring", "en").words == ("1. fc köln scoring",)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".txt", "id\tlabel\n0\tsurfing\n1\twalking a dog\n"),
        (".txt", "surfing\t0\nwalking a dog\t1\n"),
        (".txt", "Nr;Übung\n1;surfing\n2;walking a dog\n"),
        (".txt", "id label\n0 surfing\n1 walking a dog\n"),
        (".txt", "c001 surfing\nc002 walking a dog\n"),
        (".txt", "- [ ] surfing\n- [x] walking a dog  # the easy one\n"),
        (".txt", "☐ surfing\n✅ walking a dog // soon\n#golf\nNote: more to come\n"),
        (".txt", "Water:\n  surfing\nLand:\n  walking a dog\n"),
        (".txt", "Actions to detect\nsurfing\nwalking a dog\n"),
        (".md", "Holiday\n=======\n```\n**surfing**\nwalking a dog\n```\n"),
        (".md", "What we did\n1. surfing\n2. walking a dog\n"),
        (".md", "| id | label |\n| --- | --- |\n| 0 | surfing |\n| 1 | walking a dog |\n"),
        (".csv", "Exercise\nsurfing\nwalking a dog\n"),
        (".csv", "TRUE,surfing\nFALSE,walking a dog\n"),
        (".csv", "action\n[x] surfing\nwalking a dog # easy\n"),
        (".jsonl", '{"name": "surfing"}\n{"name": null}\r{"name": "walking a dog"}\n'),
    ],
)
def test_only_the_names_in_a_list_are_actions(tmp_path, suffix, text):
    (file := tmp_path / f"list{suffix}").write_text(text)

    assert read_actions(file) == TWO


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Exercise\nSquats\nLunges", "may be a heading"),
        ("exercise\nsleep", "may be a heading"),
        ("Tätigkeit\nsurfen\nwandern", "may be a heading"),
        ('{\n"labels": [\n"surfing"\n]\n}', "is code"),
        ("<list>\n<a>surfing</a>\n</list>", "is code"),
        ('item {\n name: "surfing"\n id: 1\n}', "is code"),
    ],
)
def test_a_line_that_may_be_no_action_is_refused(text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_typed(text)


def test_a_heading_or_a_bullet_settles_the_first_line():
    assert (
        parse_typed("action\nexercise\nsleep")
        == parse_typed("- exercise\n- sleep")
        == ["exercise", "sleep"]
    )


def test_one_line_in_a_code_page_garbles_no_other(tmp_path):
    (file := tmp_path / "list.txt").write_bytes("pétanque\n".encode() + "Fußball".encode("cp1252"))

    assert read_actions(file) == ["pétanque", "Fußball"]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1))
@example("dùng\ný\ngần\n")
def test_valid_utf_8_is_never_taken_for_a_code_page(text):
    for page in ("cp1252", "cp1258", "gb18030"):
        assert "".join(text_lines(io.BufferedReader(io.BytesIO(text.encode())), page)) == text


@pytest.mark.parametrize("language", ["zh-TW", "zh_Hant_TW", "zh-MO"])
def test_descriptions_are_read_in_the_regions_code_page(tmp_path, language):
    (tmp_path / "游泳.txt").write_bytes("有人在海裡游泳，然後騎車回家。".encode("big5"))

    actions = with_descriptions(action_list("游泳", language), tmp_path, language)

    assert "騎車回家" in actions.sentences[0][0]
