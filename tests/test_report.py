import base64
import csv
import io
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from gerund import Settings, UsageError
from gerund.tasks.evaluation import report as folder


def rows_of(file):
    return list(csv.DictReader(io.StringIO(file.read_text("utf-8-sig"))))


def tags_of(page):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    return tags


def test_the_files_give_the_figures_again(evaluate, labelled, tmp_path, tiny_paper):
    report, settings = tmp_path / "new/report", Settings(seed=3)

    found = evaluate(labelled, method="paper", classes=2, runs=6, settings=settings, report=report)

    saved = json.loads((report / "run.json").read_text())
    answers = [row for row in rows_of(report / "predictions.csv") if row["result"] == "1"]
    by_run = [[row for row in answers if row["run"] == str(run)] for run in range(1, 7)]
    top1s = [100 * np.mean([row["action"] == row["label"] for row in run]) for run in by_run]
    assert (np.mean(top1s), np.std(top1s)) == pytest.approx(
        (found.results[0].top1, found.results[0].top1_std), abs=0.01
    )
    assert saved["results"][0]["run_classes"] == [sorted({r["label"] for r in b}) for b in by_run]
    assert len(rows_of(report / "runs.csv")) == 3 * 6 * 2
    assert [row["method"] for row in rows_of(report / "results.csv")][1:] == [
        "objects",
        "sentences",
    ]
    model = saved["methods"]["paper"]["models"][0]
    assert (model["source"], len(model["revision"])) == (str(tiny_paper["objects"]), 32)
    assert saved["settings"]["seed"] == 3


def test_the_page_shows_the_mistake_and_needs_nothing_from_outside(evaluate, labelled, tmp_path):
    settings = Settings(objects_per_action=7)

    evaluate(labelled, method="paper", settings=settings, report=tmp_path)

    page = (tmp_path / "report.html").read_text()
    (link,) = [v for _, a in tags_of(page) for name, v in a.items() if name in ("src", "href")]
    picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(link.partition(",")[2]))))
    assert picture.mean(axis=(0, 1)).argmax() == 2
    assert "<b>red</b> taken for <b>blue</b>" in page
    assert "red → blue: 1 (50%)" in page
    for difference in ("resnetv2_152x2_bit", "None: names alone", "<td>20</td><td>7</td>"):
        assert difference in page
    assert not re.search(r"https?:|url\(|@import", page)


def test_users_text_stays_text(evaluate, labelled, tmp_path):
    (labelled / "red").rename(labelled / '=red <script>"x')
    (labelled / "green/a.mp4").rename(labelled / "green/\udcff<img onerror=1>.mp4")

    evaluate(labelled, method="fast", report=tmp_path)

    tags = tags_of((tmp_path / "report.html").read_text())
    assert not [tag for tag, attributes in tags if tag == "script" or "onerror" in attributes]
    assert "'=red <script>\"x" in {row["label"] for row in rows_of(tmp_path / "predictions.csv")}


def test_a_report_replaces_only_a_report_and_only_when_it_is_whole(
    evaluate, labelled, tmp_path, monkeypatch
):
    (mine := tmp_path / "results.csv").write_text("mine")
    with pytest.raises(UsageError, match=r"results\.csv is not from a report"):
        evaluate(labelled, method="fast", report=tmp_path)
    with pytest.raises(UsageError, match="cannot write to"):
        evaluate(labelled, method="fast", report=mine / "below")
    report = tmp_path / "report"
    evaluate(labelled, method="motion", report=report)
    evaluate(labelled, method="fast", report=report)
    before = {file: file.read_bytes() for file in report.iterdir()}
    monkeypatch.setitem(folder._FILES, "report.html", lambda _: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        evaluate(labelled, method="motion", report=report)

    assert {file: file.read_bytes() for file in report.iterdir()} == before
    assert (mine.read_text(), rows_of(report / "results.csv")[0]["method"]) == ("mine", "fast")
