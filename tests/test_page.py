"""The page, in headless Chromium."""

import csv
import io
import os
import re
import shutil

import numpy as np
import pytest
from footage import plain, room, sequence, write
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from serving import TOKEN

from gerund.tasks.detector import read_detector

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(not (CHROMIUM or os.environ.get("CI")), reason="no Chromium"),
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # Playwright's own flags stop its background traffic, and no name resolves.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[offline, "--disable-quic"])


@pytest.fixture
def visit(browser, serve):
    """Every page must load nothing from elsewhere, raise no error and open no dialog."""
    context, faults = browser.new_context(viewport={"width": 1400, "height": 900}), []

    def open_page(folder, actions="red, green, blue", **options):
        address = str(serve(folder, **options).base_url)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        page.goto(f"{address}/?token={TOKEN}")
        if actions:
            ask(page, actions)
        return page

    yield open_page
    context.close()
    assert not faults


def ask(page, actions):
    page.get_by_label("Actions to look for").fill(actions)
    page.keyboard.press("Enter")


def group(page, name):
    return page.get_by_role("region", name=name, exact=True).locator(".caption")


def colour_on_screen(page, channel):
    page.wait_for_function(
        """channel => {
            const canvas = new OffscreenCanvas(1, 1).getContext("2d");
            canvas.drawImage(document.querySelector("video"), 0, 0, 1, 1);
            return canvas.getImageData(0, 0, 1, 1).data[channel] > 180;
        }""",
        arg=channel,
    )


def test_labelling_correcting_and_downloading(visit, clips):
    write(clips / "dim.mp4", plain("blue") // 2 + plain("red") // 4)  # Darkness alone is undone.
    (clips / "broken.mp4").write_text("no video")
    page = visit(clips)

    expect(group(page, "blue")).to_have_text(["blue.mp4", "dim.mp4"])
    expect(group(page, "Cannot be read")).to_have_text(["broken.mp4"])
    page.get_by_label("Least sure first").check()
    expect(group(page, "blue")).to_have_text(["dim.mp4", "blue.mp4"])
    page.get_by_title("broken.mp4").click()
    expect(page.locator("#video-status")).to_contain_text("it is text, not a video")

    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    page.get_by_title("red.mp4").click()
    expect(page.locator("#verdict b")).to_have_text("red")
    page.get_by_label("It really shows").select_option("green")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(group(page, "green")).to_have_text(["green.mp4", "red.mp4"])
    expect(group(other_tab, "green")).to_have_text(["red.mp4", "green.mp4"])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert '"red.mp4","green","",True' in download.value.path().read_text("utf-8-sig")
    page.get_by_role("button", name="Undo").click()
    expect(group(page, "red")).to_have_text(["red.mp4"])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mpeg4"), ("a.mov", "mpeg4")]
)
def test_any_format_plays_and_hits_and_segments_lead_to_their_second(visit, tmp_path, name, codec):
    write(tmp_path / name, sequence(("red", 250), ("green", 125), ("blue", 250)), codec)
    page = visit(tmp_path)

    page.get_by_role("searchbox").fill("blue")
    page.keyboard.press("Enter")
    page.locator("#hit-tiles .tile").first.click()
    expect(page.locator("#clock")).to_have_text("0:15 / 0:25")
    colour_on_screen(page, 2)

    lane = page.locator(".lane").first
    lane.click(position={"x": lane.bounding_box()["width"] * 9.5 / 25, "y": 5})
    expect(page.locator("#clock")).to_have_text("0:09 / 0:25")
    colour_on_screen(page, 0)
    page.get_by_role("button", name="Play", exact=True).click()
    colour_on_screen(page, 1)
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_dropping_a_video_into_an_empty_page(visit, clips):
    page = visit(None, actions=None, forced_choice=False)
    expect(page.get_by_text("No videos yet")).to_be_visible()
    page.get_by_role("button", name="Label").click()
    expect(page.locator("#label-status")).to_contain_text("Type one or more actions")
    ask(page, "red, green")

    files = {
        "dark.mp4": write(clips / "dark.mp4", sequence(("black", 10))).read_bytes(),
        "notes.txt": b"text",
    }
    dropped = page.evaluate_handle(
        """files => {
            const data = new DataTransfer();
            for (const [name, bytes] of files)
                data.items.add(new File([new Uint8Array(bytes)], name));
            return data;
        }""",
        [[name, [*data]] for name, data in files.items()],
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})

    expect(page.locator("#verdict b")).to_have_text("None of these")
    expect(page.locator("#upload-status")).to_contain_text("notes.txt was not added: it is text")


def test_why_and_that_text_stays_text(visit, clips, tiny_paper, tiny_captioner, monkeypatch):
    monkeypatch.setattr("gerund.models.captioner.Captioner.answer", lambda *_: [MARKUP] * 3)
    (clips / "red.mp4").rename(clips / f"{MARKUP}.mp4")
    options = {"models": tiny_paper, "observers": [str(tiny_captioner)], "engine": "torch"}
    page = visit(clips, f"red, blue, {MARKUP}", **options)

    page.get_by_title(f"{MARKUP}.mp4").click()
    page.get_by_role("button", name="Why?").click()

    expect(page.get_by_role("list", name="Captions")).to_contain_text(MARKUP)
    expect(page.get_by_role("list", name="Objects").locator("li")).to_have_count(3)
    expect(page.locator("#explanation")).to_contain_text("motion alone: red")
    expect(page.locator("#explanation").get_by_text("It sees ")).to_have_count(2)
    expect(page.locator("#explanation")).to_contain_text("How it changes")
    expect(page.locator("#explanation")).to_contain_text("favours no action over another")
    expect(page.locator("#explanation")).to_contain_text("The camera is fixed, and nothing moved.")
    expect(page.locator("#ranking")).to_contain_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)


def on_the_picture(page, selector):
    """An element's box in the pixels of `room`, by where a screenshot shows its pale wall."""
    screen = page.locator("#video")
    shot = np.asarray(Image.open(io.BytesIO(screen.screenshot())).convert("L"))
    # A screenshot is rounded outwards, so its outermost pixels may be the page's.
    rows, columns = (1 + np.flatnonzero(np.median(shot, axis)[1:-1] > 40) for axis in (1, 0))
    scale, outer, own = (
        480 / len(columns),
        screen.bounding_box(),
        page.locator(selector).bounding_box(),
    )
    x, y = own["x"] - outer["x"] - columns[0], own["y"] - outer["y"] - rows[0]
    return [scale * each for each in (x, y, own["width"], own["height"])]


@pytest.mark.parametrize(
    ("name", "codec", "degrees", "pixel_aspect"),
    [("a.mp4", "libx264", 0, 1), ("a.mp4", "libx264", 90, 1), ("a.mov", "mpeg4", 0, 2)],
)
def test_the_box_lies_on_its_subject(
    visit, recognizer, tmp_path, name, codec, degrees, pixel_aspect
):
    def setup(stream):
        stream.codec_context.sample_aspect_ratio = pixel_aspect
        stream.set_display_rotation(degrees)

    pictures = np.rot90(room(2, ("red", 0, 2, 40, 160)), -degrees // 90, (1, 2))
    video = write(tmp_path / name, pictures[:, :, ::pixel_aspect], codec, setup=setup)
    box = [*recognizer().label(video).box]
    page = visit(tmp_path)

    page.get_by_title(name).click()

    assert box == pytest.approx((40, 100, 170, 80), abs=20)
    expect(page.locator(".box:not(.other-time)")).to_have_text("red")
    colour_on_screen(page, 1)
    for height in (900, 400):  # The black bars are above and below, and then at the sides.
        page.set_viewport_size({"width": 1400, "height": height})
        assert on_the_picture(page, ".box") == pytest.approx(box, abs=4)


def test_the_box_is_that_of_the_hit_or_the_segment_or_else_the_answer(visit, tmp_path):
    write(tmp_path / "a.mp4", room(10, ("red", 2, 4, 40, 160), ("blue", 6, 8, 280, 400)))
    page = visit(tmp_path)

    page.get_by_title("a.mp4").click()
    expect(page.get_by_role("button", name="blue, ")).to_be_visible()
    expect(page.locator(".box.other-time")).to_have_text(page.locator("#verdict b").inner_text())
    colour_on_screen(page, 1)
    for action, is_left in (("red", True), ("blue", False)):
        page.get_by_role("button", name=f"{action}, ").first.press("Enter")
        expect(page.locator(".box:not(.other-time)")).to_have_text(action)
        assert (on_the_picture(page, ".box")[0] < 240) == is_left

    page.get_by_role("searchbox").fill(f"red {MARKUP}")
    page.keyboard.press("Enter")
    page.locator("#hit-tiles .tile").first.click()
    expect(page.locator(".box")).to_have_text(f"red {MARKUP}")
    assert on_the_picture(page, ".box")[0] < 240


def test_the_region_is_marked_and_why_tells_of_the_subject(
    visit, tmp_path, tiny_paper, tiny_captioner
):
    write(tmp_path / "a.mp4", room(2, ("red", 0, 2, 20, 140), ("blue", 0, 2, 300, 420)))
    options = {"models": tiny_paper, "observers": [str(tiny_captioner)], "engine": "torch"}
    page = visit(tmp_path, region="280,40,200,180", **options)

    page.get_by_title("a.mp4").click()
    page.get_by_role("button", name="Why?").click()

    expect(page.locator("#verdict b")).to_have_text("blue")
    expect(page.locator("#explanation")).to_contain_text(
        re.compile(r"Something moved within \d+,\d+,\d+,\d+, and travelled 0\.\d times")
    )
    colour_on_screen(page, 2)
    assert on_the_picture(page, ".region") == pytest.approx([280, 40, 200, 180], abs=4)


def test_progress_cancelling_and_carrying_on(visit, clips, gate):
    write(clips / "slow.mp4", plain("red", 11))
    page = visit(clips)

    expect(page.locator("#label-status")).to_contain_text("Labelled 3 of 4 videos")
    page.get_by_role("button", name="Cancel").click()
    expect(group(page, "Not labelled yet")).to_have_text(["slow.mp4"])
    gate.set()
    page.get_by_role("button", name="Carry on").click()
    expect(group(page, "red")).to_have_count(2)


def test_by_keyboard_alone(visit, clips):
    page = visit(clips, actions=None)
    expect(page.get_by_label("Actions to look for")).to_be_focused()
    page.keyboard.type("red, green, blue\n")
    expect(group(page, "red")).to_have_count(1)
    expect(page.locator("#label-status")).to_be_empty()

    for key in ("Tab", "Tab", "Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#verdict b")).to_have_text("green")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".tile:focus")).to_have_attribute("title", "green.mp4")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    return {row["video"]: row["action"] or row["error"] for row in rows}


def correct(page, name, action):
    page.get_by_title(name).first.click()
    page.get_by_label("It really shows").select_option(action)
    page.get_by_role("button", name="Save", exact=True).click()


def test_the_csv_has_what_the_screen_has_during_a_run_and_after_a_cancel(visit, clips, gate):
    page = visit(clips)
    expect(group(page, "red")).to_have_count(1)
    write(clips / "a slow one.mp4", plain("red", 11))  # The next run waits at its first video.
    shown = {f"{name}.mp4": name for name in ("red", "green", "blue")}

    correct(page, "blue.mp4", "green")
    assert downloaded(page)["blue.mp4"] == "green"
    expect(page.locator("#label-status")).to_contain_text("Labelled 0 of 4")
    shown |= {"blue.mp4": "green", "a slow one.mp4": "it has not been labelled yet"}
    expect(group(page, "green")).to_have_count(2)
    assert downloaded(page) == shown
    page.locator("#label-status").get_by_role("button", name="Cancel").click()
    expect(page.locator("#label-status")).to_contain_text("Cancelled")
    assert downloaded(page) == shown
    gate.set()


def test_another_browser_is_followed_and_a_choice_outlasts_it(visit, browser, clips):
    page = visit(clips)
    page.get_by_title("red.mp4").click()
    page.get_by_label("It really shows").select_option("blue")

    with browser.new_context() as other:
        (elsewhere := other.new_page()).goto(f"{page.url}?token={TOKEN}")
        correct(elsewhere, "green.mp4", "red")
        expect(group(page, "red")).to_have_count(2)
    expect(page.locator("#label-status")).to_be_empty()

    expect(page.get_by_label("It really shows")).to_have_value("blue")


def test_corrections_that_a_new_name_sets_aside_are_told_of_and_can_be_kept(visit, clips):
    page = visit(clips, "red, green, blue")
    correct(page, "red.mp4", "green")
    expect(group(page, "green")).to_have_count(2)

    ask(page, "red, emerald, blue")
    page.get_by_role("button", name="Keep “green” as “emerald”").click()

    expect(group(page, "emerald").filter(has_text="red.mp4")).to_have_count(1)
    expect(page.locator("#lapsed-status")).to_be_empty()


def test_an_action_in_a_part_of_a_video_counts_as_found(visit, tmp_path):
    write(tmp_path / "a.mp4", sequence(("red", 15), ("blue", 5)), rate=1)
    page = visit(tmp_path)

    page.get_by_title("a.mp4").click()

    expect(page.locator(".lane")).to_have_count(2)
    expect(page.locator("#count")).to_have_text("1 video. Not found: green")


def test_a_correction_says_what_it_changed_and_can_be_saved_as_a_detector(visit, clips):
    write(clips / "red too.mp4", plain("red", 11))
    page = visit(clips)

    page.get_by_title("red.mp4").click()
    page.get_by_label("It really shows").select_option("blue")
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator("#changed-status")).to_have_text("That changed 1 other label.")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save detector").click()
    assert read_detector(download.value.path()).examples.labels.tolist() == [2]


def test_a_stretch_of_the_timeline_is_corrected(visit, tmp_path):
    write(tmp_path / "a.mp4", sequence(("red", 250), ("blue", 250)))
    page = visit(tmp_path)
    page.get_by_title("a.mp4").click()

    page.get_by_text("Correct a stretch").click()
    page.get_by_role("button", name=re.compile("^blue, 0:10")).click()
    page.get_by_label("That stretch shows").select_option("green")
    page.get_by_role("button", name="Keep").click()

    expect(page.get_by_role("button", name=re.compile("^green, 0:10 to 0:20"))).to_be_visible()
    expect(page.locator("#stretches")).to_contain_text("from 10 s to 20 s: green")
    page.get_by_role("button", name="Take back").click()
    expect(page.get_by_role("button", name=re.compile("^blue, 0:10"))).to_be_visible()
