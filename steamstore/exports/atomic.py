"""A file that appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from steamstore.exports.standard_output import write_errors_named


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
