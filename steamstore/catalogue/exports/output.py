"""Where output goes: a file that appears whole or not at all, or standard output."""

import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from steamstore.errors import InputError


class _WholeWrites(io.RawIOBase):
    """A raw stream may take only part of a write, and reports a full disk only on the next."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream.isatty()

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        while rest:
            rest = rest[self._stream.write(rest) or 0 :]
        return len(data)


@contextmanager
def standard_output() -> Iterator[BinaryIO]:
    """Unbuffered, so that nothing is left to fail a second time when the process exits."""
    with write_errors_named("to standard output"):
        sys.stdout.flush()
        yield cast(BinaryIO, _WholeWrites(getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)))


@contextmanager
def write_errors_named(target: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. That is no failure.
        raise
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Whatever is at `path` stays until the new file is complete and on disk."""
    with write_errors_named(path):
        if path.exists() and not path.is_file():
            # A pipe or a device must be written to, not replaced. A folder fails here.
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
