"""What the archive keeps, and the error that it raises."""

from steamstore.errors import SteamstoreError
from steamstore.steam.response import Page, Purpose

__all__ = ["ArchiveError", "Page", "Purpose"]


class ArchiveError(SteamstoreError):
    """A zip or a record cannot be read or written."""
