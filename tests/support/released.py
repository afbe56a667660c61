"""The released commit, from git history, for tests and benchmarks to run beside today's source."""

import functools
import subprocess
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from filelock import FileLock

from tests.support.processes import CHECKOUT

COMMIT = "e9ba31fdf66a4765ea097d1ff5b0c0c1fb3dbcae"


class NoHistoryError(Exception):
    """The checkout is a shallow clone, or no clone at all."""


@functools.cache
def released_checkout():
    """A folder of the released files. `python -m steamstore` runs them when it is the working folder."""
    folder = CHECKOUT / "build" / f"released-{COMMIT[:7]}"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"), TemporaryDirectory(dir=folder.parent) as scratch:
        if not folder.exists():
            with ZipFile(BytesIO(_archive())) as archive:
                archive.extractall(Path(scratch, "files"))
            Path(scratch, "files").rename(folder)
    return folder


def _archive():
    command = ["git", "archive", "--format=zip", COMMIT]
    try:
        return subprocess.run(command, cwd=CHECKOUT, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        raise NoHistoryError(
            f"git cannot find the released commit {COMMIT[:7]}: clone with history"
        ) from None
