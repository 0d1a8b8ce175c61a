"""`--cut`, for `timeline` and `search`."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gerund.cli.videos import Problems
from gerund.errors import GerundError, UsageError
from gerund.exporting.clips import Cutter
from gerund.messages import notice
from gerund.moments import Hit, Segment


@contextmanager
def cutting(
    folder: Path | None, padding: float, problems: Problems
) -> Iterator[Callable[[Segment | Hit], dict[str, str | None]]]:
    """Gives a function that cuts a moment if that was asked for, and says what its row gains."""
    if folder is None:
        if padding:
            raise UsageError("--pad lengthens the clips of --cut; give that too")
        yield lambda _: {}
        return
    written: list[Path] = []

    def cut(moment: Segment | Hit) -> dict[str, str | None]:
        try:
            written.append(cutter.cut(moment))
        except GerundError as error:
            problems.tell(None, str(error))
            return {"clip": None}
        return {"clip": str(written[-1])}

    with closing(Cutter(folder, padding)) as cutter:
        yield cut
    notice(f"clips written to {folder}: {len(written):,}")
