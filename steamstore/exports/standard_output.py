"""Standard output that takes every byte, or says why it cannot."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
