"""Writes WARC records to zips, and recovers the zips of workers that died.

A zip gets its timestamp name only when it is complete, so readers never see a partial one.
"""

import os
import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import md5
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from filelock import FileLock

from steamstore.archive.folders import Folders, UnfinishedZip, milliseconds, writing_in
from steamstore.clock import Clock

MOST_MEMBERS = 10_000
MOST_EXPANDED_BYTES = 256 * 2**20
MOST_SECONDS = 15 * 60
COMPRESSION_LEVEL = 3
# A member's local header: signature, CRC, compressed and expanded size, lengths of the name and the extra.
_LOCAL_HEADER = struct.Struct("<4s10x3L2H")


class ZipWriter:
    """Not thread-safe. Once `add` returns, the record survives a crash of the process."""

    def __init__(self, folders: Folders, clock: Clock) -> None:
        self._folders = folders
        self._clock = clock
        self._open: _OpenZip | None = None

    def add(self, content: bytes) -> None:
        with writing_in(self._folders.zips):
            current = self._open = self._open or _OpenZip(UnfinishedZip.new(self._folders.open))
            try:
                current.add(content)
            except OSError:
                self._open = None
                current.abandon()
                raise
        if current.is_due():
            self.close()

    def close_if_due(self) -> None:
        if self._open and self._open.is_due():
            self.close()

    def close(self) -> None:
        """Publish the open zip, if there is one. A later `add` begins another."""
        current, self._open = self._open, None
        if current:
            with writing_in(self._folders.zips):
                try:
                    current.finish()
                    _publish(current.part, self._folders, self._clock)
                finally:
                    current.abandon()


class _OpenZip:
    def __init__(self, part: UnfinishedZip) -> None:
        self.part = part
        self._file = part.path.open("wb")
        self._zip = ZipFile(self._file, "w")
        self._began = time.monotonic()
        self._expanded = 0

    def add(self, content: bytes) -> None:
        self._zip.writestr(_info(_member_name(content)), content, compresslevel=COMPRESSION_LEVEL)
        self._file.flush()
        self._expanded += len(content)

    def is_due(self) -> bool:
        is_full = len(self._zip.filelist) >= MOST_MEMBERS or self._expanded >= MOST_EXPANDED_BYTES
        return is_full or time.monotonic() - self._began >= MOST_SECONDS

    def finish(self) -> None:
        self._zip.close()
        os.fsync(self._file.fileno())
        self._file.close()

    def abandon(self) -> None:
        """Leave whatever is unpublished to `recover`."""
        for close in (self._zip.close, self._file.close):
            with suppress(OSError, ValueError):
                close()
        self.part.release()


def recover(folders: Folders, clock: Clock) -> int:
    """Complete and publish the zips of workers that died. Returns the number of pages in them."""
    recovered = 0
    with writing_in(folders.zips):
        for part in UnfinishedZip.abandoned(folders.open):
            if count := _complete(part):
                _publish(part, folders, clock)
            else:
                part.discard()
            recovered += count
    return recovered


def _member_name(content: bytes) -> str:
    return md5(content, usedforsecurity=False).hexdigest()


def _complete(part: UnfinishedZip) -> int:
    """Write the table of contents after the last whole member, in place: the disk may be nearly full."""
    with part.path.open("r+b") as file:
        members = list(_whole_members(file))
        file.truncate()
        with ZipFile(file, "w") as archive:
            archive.filelist.extend(members)
        os.fsync(file.fileno())
    return len(members)


def _whole_members(file: BinaryIO) -> Iterator[ZipInfo]:
    """Leaves the file just after the last of them."""
    while True:
        offset = file.tell()
        try:
            signature, crc, packed, size, name_length, extra = _LOCAL_HEADER.unpack(
                file.read(_LOCAL_HEADER.size)
            )
            if signature != b"PK\3\4":
                break
            name = file.read(name_length + extra)[:name_length].decode()
            if name != _member_name(zlib.decompress(file.read(packed), -zlib.MAX_WBITS)):
                break
        except (struct.error, zlib.error, UnicodeError):
            break
        info = _info(name)
        info.header_offset, info.CRC, info.compress_size, info.file_size = offset, crc, packed, size
        yield info
    file.seek(offset)


def _info(name: str) -> ZipInfo:
    info = ZipInfo(name, time.gmtime()[:6])
    info.compress_type = ZIP_DEFLATED
    info.external_attr = 0o644 << 16
    return info


def _publish(part: UnfinishedZip, folders: Folders, clock: Clock) -> None:
    with FileLock(folders.open / "naming.lock"):
        stamp = milliseconds(datetime.now(UTC).replace(tzinfo=None) + clock.offset)
        while (target := folders.zips / f"{stamp}.zip").exists():
            stamp += 1
        part.path.rename(target)
