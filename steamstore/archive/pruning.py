"""Removes old zips and abandoned partial files. Files that steamstore did not name are left alone."""

from pathlib import Path
from typing import NamedTuple

from steamstore.archive.folders import Folders, UnfinishedZip, milliseconds, zips_in
from steamstore.archive.unimported import remove_stale
from steamstore.archive.writer import recover
from steamstore.clock import Clock
from steamstore.errors import ArchiveError

MILLISECONDS_A_DAY = 86_400_000
_MILLISECOND_DIGITS = (12, 13)


class Pruned(NamedTuple):
    zips: int
    size: int


def prune(folders: Folders, clock: Clock, days: int, *, dry_run: bool = False) -> Pruned:
    # The clock counts whole seconds, and 0 days means everything.
    limit = milliseconds(clock.now()) + 1000 - days * MILLISECONDS_A_DAY
    feeds = [folder for folder in folders.processed.glob("*") if folder.is_dir() and not folder.is_symlink()]
    sizes = []
    try:
        for path in (path for folder in (folders.zips, *feeds) for path in zips_in(folder)):
            if _made_at(path) < limit:
                sizes.append(path.stat().st_size)
                if not dry_run:
                    path.unlink(missing_ok=True)
        if not dry_run:
            remove_stale(folders, clock.today())
            for part in UnfinishedZip.abandoned(folders.incoming):
                part.discard()
            # Last, as it needs some room on a disk that may have been full.
            recover(folders, clock)
    except OSError as error:
        raise ArchiveError(f"cannot remove {error.filename}: {error.strerror}") from error
    return Pruned(len(sizes), sum(sizes))


def _made_at(path: Path) -> float:
    """In milliseconds, from the name. Another feed's zips may be named otherwise, so they use mtime."""
    return int(path.stem) if len(path.stem) in _MILLISECOND_DIGITS else path.stat().st_mtime * 1000
