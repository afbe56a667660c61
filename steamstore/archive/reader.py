"""Reads the archive's zips, within size limits, and yields their pages in the order they were fetched."""

import heapq
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from io import BufferedReader, FileIO
from pathlib import Path
from struct import error as struct_error
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from steamstore.archive.folders import milliseconds, zips_in
from steamstore.archive.warc import decode
from steamstore.errors import ArchiveError
from steamstore.steam.response import Page
from steamstore.text import cause

MAX_ZIP_BYTES = 2**30
MAX_EXPANDED_BYTES = 2 * 2**30
MAX_MEMBER_BYTES = 80 * 2**20
MAX_MEMBERS = 100_000
MAX_DIRECTORY_BYTES = 32 * 2**20
_CHUNK_BYTES = 2**20
_DAMAGE = (BadZipFile, zlib.error, struct_error, EOFError, OSError, RuntimeError, ValueError, OverflowError)

Report = Callable[[str], object]


class _BoundedReader(BufferedReader):
    """zipfile reads the whole table of contents in one call, before its entries can be counted."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_DIRECTORY_BYTES:
            raise ArchiveError(f"its table of contents is over the limit of {mebibytes(MAX_DIRECTORY_BYTES)}")
        return super().read(size)


class Zip:
    """Raises ArchiveError for a zip that is corrupt or past a limit, and from `read` for such a member."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = _BoundedReader(FileIO(path))
        except OSError as error:
            raise ArchiveError(f"it cannot be opened: {error.strerror}") from None
        try:
            self._zip = ZipFile(self._file)
            self.members = [info for info in self._zip.infolist() if not info.filename.endswith("/")]
            self._check_limits()
        except ArchiveError:
            self.close()
            raise
        except _DAMAGE as error:
            self.close()
            raise ArchiveError(f"it is corrupt: {cause(error)}") from None

    def read(self, member: ZipInfo) -> bytes:
        # zipfile expands the other methods without a bound, whatever size the member claims.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ArchiveError("it is neither deflated nor stored")
        if member.flag_bits & 1:
            raise ArchiveError("it is encrypted")
        try:
            with self._zip.open(member) as stream:
                return b"".join(iter(lambda: stream.read(_CHUNK_BYTES), b""))
        except _DAMAGE as error:
            raise ArchiveError(f"it is corrupt: {cause(error)}") from None

    def close(self) -> None:
        self._file.close()

    def _check_limits(self) -> None:
        sizes = [member.file_size for member in self.members]
        if len(sizes) > MAX_MEMBERS:
            raise ArchiveError(f"its {len(sizes):,} members are over the limit of {MAX_MEMBERS:,}")
        if max(sizes, default=0) > MAX_MEMBER_BYTES:
            raise ArchiveError(f"a member expands past the limit of {mebibytes(MAX_MEMBER_BYTES)}")
        if sum(sizes) > MAX_EXPANDED_BYTES:
            raise ArchiveError(f"it expands past the limit of {mebibytes(MAX_EXPANDED_BYTES)}")


def about(member: ZipInfo, error: Exception) -> str:
    return f"member {member.filename[:100]!r}: {error}"


def mebibytes(size: int) -> str:
    return f"{size / 2**20:,g} MiB"


def pages_in_order(folder: Path, report: Report, since: datetime = datetime.min) -> Iterator[Page]:  # noqa: DTZ901
    """Merges the zips, each of which is in order of arrival. Only those that overlap in time are open."""
    # A zip is named after its last page was fetched.
    paths = [path for path in zips_in(folder) if int(path.stem) >= milliseconds(since)]
    heap: list[tuple[datetime, int, Page | None, Iterator[Page]]] = [
        (_first_fetch_time(path), place, None, _pages_of(path, report)) for place, path in enumerate(paths)
    ]
    heapq.heapify(heap)
    while heap:
        _, place, page, rest = heapq.heappop(heap)
        if page and page.fetched_at >= since:
            yield page
        if following := next(rest, None):
            heapq.heappush(heap, (following.fetched_at, place, following, rest))


def _pages_of(path: Path, report: Report) -> Iterator[Page]:
    try:
        archive = Zip(path)
    except ArchiveError as error:
        report(f"{path.name}: {error}")
        return
    with closing(archive):
        for member in archive.members:
            try:
                page = decode(archive.read(member))
            except ArchiveError as error:
                report(f"{path.name}: {about(member, error)}")
            else:
                yield page


def _first_fetch_time(path: Path) -> datetime:
    # Faults are reported when the zip's turn comes.
    first = next(_pages_of(path, lambda fault: None), None)
    return first.fetched_at if first else datetime.min  # noqa: DTZ901
