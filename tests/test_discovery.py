import os

from gerund.video.discovery import Unreadable, find_videos


def found_among(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [os.path.relpath(path, folder) for path in find_videos(str(folder))]


def test_folders_are_searched_in_natural_order(tmp_path):
    names = ["a/clip2.MOV", "a/clip10.mp4", "B.mkv", "c [1].mp4/inner.avi"]

    assert found_among(tmp_path, *reversed(names)) == names


def test_what_is_not_footage_is_passed_over(tmp_path):
    clutter = [
        "._a.mp4",
        "__MACOSX/a.mp4",
        ".Trashes/a.mp4",
        "$RECYCLE.BIN/a.mp4",
        "#recycle/a.mp4",
        "@Recycle/a.mp4",
        "$Recycle.Bin/a.mp4",
        "#snapshot/2026-01-01/a.mp4",
        "@Recently-Snapshot/a.mp4",
        "a.jpg",
        "a.srt",
    ]

    assert found_among(tmp_path, "a.mp4", *clutter) == ["a.mp4"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/again").symlink_to(tmp_path / "home")
    (tmp_path / "home/drive").symlink_to(tmp_path / "drive")

    assert found_among(tmp_path / "home", "a.mp4", "../drive/b.mp4") == ["a.mp4", "drive/b.mp4"]


def test_a_folder_without_videos_says_so(tmp_path):
    assert list(find_videos(str(tmp_path))) == [
        Unreadable(str(tmp_path), "the folder holds no video files")
    ]


def test_what_may_be_footage_is_taken_or_told_of(tmp_path, caplog):
    found = found_among(tmp_path, "#1 best/a.insv", "b.braw", "c.BRAW", "b.xmp", "b.txt")

    assert found == ["#1 best/a.insv"]
    assert f"such as {tmp_path / 'b.braw'}; name" in caplog.text
