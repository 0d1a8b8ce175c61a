"""Videos that were dropped on the page. They stay, since corrections may rest on them."""

import os
import re
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from starlette.concurrency import run_in_threadpool

from gerund.folders import make_data_folder
from gerund.video.file import VideoFile
from gerund.web.refusal import RefusalError

_LONGEST_NAME = 200  # bytes
_ABANDONED_SECONDS = 3600


class Uploads:
    """Each lies alone in a folder that is named after its content."""

    def __init__(self, folder: Path, megabytes: int) -> None:
        self.folder, self.limit = folder, megabytes * 10**6
        with suppress(OSError):  # The data folder may be one that others can read.
            folder.parent.chmod(0o700)
        for partial in folder.glob(".*.partial"):  # of a server that was killed
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(partial, ignore_errors=True)

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("[!.]*/*"), key=lambda file: file.name.casefold())

    def check_size(self, size: int) -> None:
        if size > self.limit:
            limit = f"{self.limit // 10**6:,} MB"
            raise RefusalError(
                413, f"it is over the limit of {limit}; put it in the folder instead"
            )

    async def receive(self, name: str, chunks: AsyncIterator[bytes]) -> Path:
        """Nothing is left of one that is cut off, too large or no video."""
        make_data_folder()
        self.folder.parent.mkdir(0o700, exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        with TemporaryDirectory(".partial", ".", self.folder) as partial:
            with (file := Path(partial, _safe(name))).open("wb") as stream:
                async for chunk in chunks:
                    self.check_size(stream.tell() + len(chunk))
                    await run_in_threadpool(stream.write, chunk)
            return await run_in_threadpool(self._keep, file)

    def remove(self, file: Path) -> None:
        shutil.rmtree(file.parent)

    def _keep(self, file: Path) -> Path:
        with closing(VideoFile(str(file), Event())) as video:
            video.extent()
            (home := self.folder / video.content()).mkdir(exist_ok=True)
        return next(home.iterdir(), None) or file.replace(home / file.name)


def _safe(name: str) -> str:
    """A name that every file system takes, and that leads nowhere else."""
    plain = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", name).strip(". ")
    stem, ending = os.path.splitext(plain or "video")
    return stem.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore") + ending[:10]
