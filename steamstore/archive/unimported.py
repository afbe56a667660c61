"""Pages that were downloaded but not imported. Any worker on this machine can try them again that day.

Each is a file of its own, as the zip that also holds it may not be complete yet.
"""

from contextlib import suppress
from datetime import date
from hashlib import sha256
from pathlib import Path

from steamstore.archive.folders import Folders, UnfinishedZip, writing_in
from steamstore.archive.warc import decode, encode
from steamstore.errors import ArchiveError
from steamstore.steam.response import Page


class Unimported:
    """Pages are keyed by the URL that was first requested, before any redirect."""

    def __init__(self, folders: Folders, day: date) -> None:
        self._folder = folders.unimported / day.isoformat()

    def has(self, url: str) -> bool:
        return self._path(url).exists()

    def load(self, url: str) -> Page | None:

        try:
            return decode(self._path(url).read_bytes())
        except (OSError, ArchiveError):
            return None

    def keep(self, url: str, page: Page) -> None:

        with writing_in(self._folder):
            part = UnfinishedZip.new(self._folder)
            try:
                part.path.write_bytes(encode(page))
                part.path.replace(self._path(url))
            finally:
                part.discard()

    def forget(self, url: str) -> None:
        with writing_in(self._folder):
            self._path(url).unlink(missing_ok=True)

    def _path(self, url: str) -> Path:
        return self._folder / f"{sha256(url.encode()).hexdigest()[:32]}.warc"


def remove_stale(folders: Folders, today: date) -> None:
    """Yesterday's pages stay, as the price day lags behind the date."""
    for folder in folders.unimported.glob("????-??-??"):
        with suppress(OSError, ValueError):
            if (today - date.fromisoformat(folder.name)).days > 1 and not folder.is_symlink():
                for path in folder.glob("[0-9a-f]" * 32 + ".warc"):
                    path.unlink()
                for part in UnfinishedZip.abandoned(folder):
                    part.discard()
                folder.rmdir()
