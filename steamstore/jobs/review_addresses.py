"""The addresses at which a job finds an app's review history, or a page of its review texts."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from steamstore.steam.addresses import read_id
from steamstore.steam.routes.demand import FIRST_CURSOR
from steamstore.steam.routes.sources import HISTOGRAM, REVIEWS, Source

_FOLDERS = {HISTOGRAM: "appreviewhistogram", REVIEWS: "ajaxappreviews"}
_SOURCES = {folder: source for source, folder in _FOLDERS.items()}
_ADDRESS = re.compile(rf"https?://[^/]+/({'|'.join(_SOURCES)})/([0-9]+)/?(?:\?cursor=([^&]+))?")


class ReviewAddress(NamedTuple):
    source: Source
    app_id: int
    cursor: str = FIRST_CURSOR

    @property
    def path(self) -> str:
        """As a job keeps it. The worker adds the source's other parameters."""
        query = "" if self.cursor == FIRST_CURSOR else f"?cursor={quote(self.cursor, safe='')}"
        return f"/{_FOLDERS[self.source]}/{self.app_id}{query}"


def review_address(url: str) -> ReviewAddress | None:
    """The host is not checked."""
    if (match := _ADDRESS.fullmatch(url)) and (app_id := read_id(match[2])):
        return ReviewAddress(_SOURCES[match[1]], app_id, unquote(match[3] or FIRST_CURSOR))
    return None
