"""Where the archive's files are, under the data folder.

archive/TIMESTAMP.zip                 complete zips
archive/open/                         zips that workers are still writing
archive/unimported/DAY/               pages that wait for another attempt to import them
archive/incoming/                     zips that a feed is downloading
archive/processed/FEED/TIMESTAMP.zip  zips that a feed has pushed
"""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from steamstore.errors import ArchiveError

ZIP_NAME = re.compile(r"[0-9]{1,20}\.zip", re.I | re.A)
_EPOCH = datetime(1970, 1, 1)


class Folders:
    def __init__(self, data_dir: Path) -> None:
        self.zips = data_dir / "archive"
        self.open = self.zips / "open"
        self.unimported = self.zips / "unimported"
        self.incoming = self.zips / "incoming"
        self.processed = self.zips / "processed"


def zips_in(folder: Path) -> list[Path]:
    """The timestamp-named zips, oldest first."""
    found = [path for path in folder.glob("*") if ZIP_NAME.fullmatch(path.name) and path.is_file()]
    return sorted(found, key=lambda path: int(path.stem))


def milliseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Turn an OSError, such as a full disk, into an ArchiveError that says what to do."""
    try:
        yield
    except OSError as error:
        raise ArchiveError(
            f"cannot write in {folder}: {error.strerror or error}. "
            "If the disk is full, `steamstore archive prune --days N` frees space"
        ) from error


class UnfinishedZip:
    """An unfinished file. Its owner holds a lock, which the system releases however the owner dies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        self._lock.acquire(blocking=False)

    @classmethod
    def new(cls, folder: Path) -> Self:
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder / f"{secrets.token_hex(8)}.part")

    @classmethod
    def abandoned(cls, folder: Path) -> Iterator[Self]:
        for path in sorted(folder.glob("[0-9a-f]" * 16 + ".part")):
            try:
                part = cls(path)
            except Timeout:
                continue
            try:
                if path.exists():
                    yield part
            finally:
                part.release()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.release()

    def release(self) -> None:
        self._lock.release()
        if not self.path.exists():
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
