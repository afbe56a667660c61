"""The archive's pages in the order in which they were fetched."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

from steamstore.archive.folders import milliseconds, zips_in
from steamstore.archive.warc import decode
from steamstore.archive.zips import Zip, about
from steamstore.errors import ArchiveError
from steamstore.steam.response import Page

Report = Callable[[str], object]


def pages_in_order(folder: Path, report: Report, since: datetime = datetime.min) -> Iterator[Page]:  # noqa: DTZ901
    """Merges the zips, each of which is in order of arrival. Only those that overlap in time are open."""
    # A zip is named after its last page was fetched.
    paths = [path for path in zips_in(folder) if int(path.stem) >= milliseconds(since)]
    heap: list[tuple[datetime, int, Page | None, Iterator[Page]]] = [
        (_beginning(path), place, None, pages_of(path, report)) for place, path in enumerate(paths)
    ]
    heapq.heapify(heap)
    while heap:
        _, place, page, rest = heapq.heappop(heap)
        if page and page.fetched_at >= since:
            yield page
        if following := next(rest, None):
            heapq.heappush(heap, (following.fetched_at, place, following, rest))


def pages_of(path: Path, report: Report) -> Iterator[Page]:
    try:
        archive = Zip(path)
    except ArchiveError as error:
        report(f"{path.name}: {error}")
        return
    with closing(archive):
        for member in archive.members:
            try:
                page = decode(archive.read(member))
            except ArchiveError as error:
                report(f"{path.name}: {about(member, error)}")
            else:
                yield page


def _beginning(path: Path) -> datetime:
    # Faults are reported when the zip's turn comes.
    first = next(pages_of(path, lambda fault: None), None)
    return first.fetched_at if first else datetime.min  # noqa: DTZ901
