"""A feed's zips as a work source."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from steamstore.archive.feed.lists import Feed
from steamstore.archive.folders import Folders, UnfinishedZip, writing_in
from steamstore.worker.work import Result, Work, WorkSource

NAMES_PER_CLAIM = 1000


@dataclass(slots=True, kw_only=True, eq=False)
class ZipWork(Work):
    name: str
    part: UnfinishedZip
    url: str = ""
    is_gone: bool = False


class FeedZips(WorkSource):
    """The first piece of work is to read the index. Each later one is a leased zip, oldest first."""

    def __init__(self, feed: Feed, folders: Folders) -> None:
        self.feed, self.folders = feed, folders
        self.faults: list[str] = []
        self.listed: dict[str, str] | None = None
        """The address of each zip that this worker has neither tried nor seen finished."""

    def open(self) -> None:
        with writing_in(self.folders.incoming):
            for part in UnfinishedZip.abandoned(self.folders.incoming):
                part.discard()

    def take(self, count: int) -> list[Work]:
        works = []
        if self.listed is None:
            self.listed = {}
            works.append(Work())
        elif name := self._claim(self.listed):
            with writing_in(self.folders.incoming):
                works.append(
                    ZipWork(
                        name=name, part=UnfinishedZip.new(self.folders.incoming), url=self.listed.pop(name)
                    )
                )
        self.is_waiting = bool(self.listed)
        return works

    def renew(self, works: Sequence[Work]) -> None:
        for work in works:
            if isinstance(work, ZipWork):
                self.feed.renew(work.name)

    def acknowledge(self, results: Sequence[Result]) -> None:
        """A zip was marked as finished with its last push."""
        self.hand_back([result.work for result in results])

    def hand_back(self, works: Sequence[Work]) -> None:
        for work in works:
            if isinstance(work, ZipWork):
                work.part.discard()
                self.feed.hand_back(work.name)

    def _claim(self, listed: dict[str, str]) -> str | None:
        while listed:
            claim = self.feed.claim(list(islice(listed, NAMES_PER_CLAIM)))
            for name in claim.finished:
                del listed[name]
            if claim.name or not claim.finished:
                return claim.name
        return None
