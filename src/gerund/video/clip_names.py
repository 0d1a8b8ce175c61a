"""The name of a clip that gerund cuts, which tells its source and its start."""

import re
from pathlib import Path

from gerund.paths import composed

_NAME_BYTES = 80  # for each of two parts, where file systems allow 255 in all
_START = re.compile(r"_(\d+)h(\d\d)m(\d\d)s(?=_|$)")


def clip_stem(source: str, start: float, action: str) -> str:
    minutes, seconds = divmod(int(start), 60)
    time = f"{minutes // 60}h{minutes % 60:02}m{seconds:02}s"
    return "_".join(filter(None, [source_stem(source), time, _safe(action)]))


def source_stem(source: str) -> str:
    return _safe(Path(source).stem) or "video"


def origins_of(clip: str) -> dict[str, int]:
    """If it is named as a clip is: its start in its source, by the source's stem."""
    stem = composed(Path(clip).stem)
    return {
        stem[: each.start()]: 3600 * int(each[1]) + 60 * int(each[2]) + int(each[3])
        for each in _START.finditer(stem)
    }


def _safe(text: str) -> str:
    """No separator, dot or sign that means something to a shell or a file system."""
    words = re.findall(r"[^\x00-/:-@\[-^`{-\xa0\u2000-\u206f\ud800-\udfff]+", composed(text))
    return "-".join(words).encode()[:_NAME_BYTES].decode(errors="ignore")
