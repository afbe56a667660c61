"""Reads zips from anywhere, within limits. A member's name is only ever a label, never a path."""

import zlib
from io import BufferedReader, FileIO
from pathlib import Path
from struct import error as struct_error
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from steamstore.errors import ArchiveError
from steamstore.text import cause

MAX_ZIP_BYTES = 2**30
MAX_EXPANDED_BYTES = 2 * 2**30
MAX_MEMBER_BYTES = 80 * 2**20
MAX_MEMBERS = 100_000
MAX_DIRECTORY_BYTES = 32 * 2**20
_CHUNK_BYTES = 2**20
_DAMAGE = (BadZipFile, zlib.error, struct_error, EOFError, OSError, RuntimeError, ValueError, OverflowError)


class _ModestReader(BufferedReader):
    """zipfile reads the whole table of contents in one call, before its entries can be counted."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_DIRECTORY_BYTES:
            raise ArchiveError(f"its table of contents is over the limit of {mebibytes(MAX_DIRECTORY_BYTES)}")
        return super().read(size)


class Zip:
    """Raises ArchiveError for a zip that is corrupt or past a limit, and from `read` for such a member."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = _ModestReader(FileIO(path))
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
