"""Runs today's parsers over archived pages, and corrects the database by what they find.

A page goes through four steps:

1. `add` parses it, and puts its findings in a batch.
2. The guard screens the batch, as in a crawl. It drops the fields that fail a check, and holds doubtful
   values until later pages decide their check.
3. `storage.corrections` writes the batch in one transaction. Held values that pass are written later.
4. Once all its findings are written or dropped, the page appears in `Replay.settled`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from sqlalchemy import Connection

from steamstore.archive.folders import Folders
from steamstore.archive.reader import Report, pages_in_order
from steamstore.archive.writer import recover
from steamstore.backoff import Halving
from steamstore.config import Config
from steamstore.errors import ArchiveError, ShapeError, UnreachableError
from steamstore.guard.guard import Guard, HeldValue
from steamstore.guard.withholding import findings_without
from steamstore.items import PAGE, Findings, ProductKey
from steamstore.steam.consistency import STATUS
from steamstore.steam.document import parse_html
from steamstore.steam.interpreter import interpret
from steamstore.steam.links import LinkExtractor
from steamstore.steam.response import Page, Purpose
from steamstore.steam.routes.search import read_search_results
from steamstore.storage.corrections import Memory, Tally, correct_scans, correct_sweep
from steamstore.storage.database import Database
from steamstore.storage.progress import note_crawl
from steamstore.storage.writes import register
from steamstore.storage.writes.demand import save_demand
from steamstore.storage.writes.listings import save_tag_names
from steamstore.storage.writes.revisions import recording_revisions
from steamstore.storage.writes.sweeps import add_named_tags
from steamstore.text import cause, redact

BATCH_SIZE = 100
# A batch has one time for the products that it registers, and loads the history that lies between its pages.
BATCH_SPAN = timedelta(minutes=5)

_EXPLORER = "store"
_link_extractor = lru_cache(maxsize=8)(LinkExtractor)


@dataclass(slots=True, eq=False)
class _Progress:
    """How far one page has come."""

    page: Page
    ticket: int
    parts_left: int = 1
    """Its main findings, and each value that the guard holds, until they are written or dropped."""
    is_held_back: bool = False
    """The guard has dropped some of its findings."""
    has_fault: bool = False
    """A parser crashed on it, or the database refused it."""


class _Part(NamedTuple):
    """Findings of one page that are written together."""

    progress: _Progress
    findings: Findings


class Replay:
    """Takes pages in the order in which they were fetched."""

    def __init__(self, database: Database, config: Config, report: Report) -> None:
        self.tally = Tally()
        """Counts `pages`, the `unreadable` and `held_back` among them, `faults`, and what was written."""
        self.settled: dict[int, bool] = {}
        """By ticket: True if the page is done, False if it should be kept. The caller may empty this."""
        self._database = database
        self._config = config
        self._report = report
        self._memory = Memory()
        self._guard = Guard(config.guard_share)
        self._held: list[tuple[HeldValue, _Progress]] = []
        self._batch: list[_Part] = []
        self._scanned: set[ProductKey] = set()

    def add(self, page: Page, ticket: int = 0) -> None:
        progress = _Progress(page, ticket)
        findings = self._parse(progress)
        # A sweep is a batch of its own, and a batch has at most one scan of a product.
        scanned = {scan.key for scan in findings.scans}
        began_at = self._batch[0].progress.page.fetched_at if self._batch else page.fetched_at
        if findings.sweeps or scanned & self._scanned or abs(page.fetched_at - began_at) > BATCH_SPAN:
            self.flush()
        self._batch.append(_Part(progress, findings))
        self._scanned |= scanned
        if findings.sweeps or len(self._batch) >= BATCH_SIZE:
            self.flush()

    def flush(self) -> None:
        batch, self._batch, self._scanned = self._batch, [], set()
        if batch:
            self._commit(self._screen(batch))

    def finish(self) -> None:
        self.flush()
        self._release_held(lambda *_: True)

    def fault(self, message: str) -> None:
        self.tally["faults"] += 1
        self._report(message)

    def _parse(self, progress: _Progress) -> Findings:
        page = progress.page
        self.tally["pages"] += 1
        try:
            findings = findings_in(page, self._config)
            self.tally["unreadable"] += bool(findings.failures)
        except Exception as error:
            findings = Findings()
            self.tally["unreadable"] += 1
            if not isinstance(error, ShapeError):
                progress.has_fault = True
                self.fault(f"{_name(page)}: a parser failed with {type(error).__name__}: {cause(error)}")
        # The page may wait long for the guard, so free its memory.
        page.body = b""
        return findings

    def _screen(self, batch: list[_Part]) -> list[_Part]:
        """The guard runs again, so that what it kept out stays out unless today's parsers read it right."""
        first = batch[0].progress.page
        if max(self._config.guard_share, first.guard_share) >= 1:
            return batch
        # A crawl stores what is still held when its run ends, so a new day does that here.
        self._release_held(lambda _, page: page.day != first.day)
        trusted = [findings_without(findings, progress.page.distrusted) for progress, findings in batch]
        screened = self._database.read(self._guard.screen, trusted, first.price_day)
        parts = []
        for (progress, found), kept, held in zip(batch, screened.findings, screened.held, strict=True):
            self._held += [(value, progress) for value in held]
            progress.parts_left += len(held)
            if self._has_lost_fields(progress.page, found) or (
                len(kept.scans) < len(found.scans) and not held
            ):
                self._note_held_back(progress)
            parts.append(_Part(progress, kept))
        self._release_held(lambda value, _: self._guard.is_decided(value.check, value.key))
        return parts

    def _has_lost_fields(self, page: Page, found: Findings) -> bool:
        source = found.sweeps[0].source if found.sweeps else PAGE
        failing = self._guard.failing_fields(source, page.country) - {STATUS.field}
        return bool((found.scans or found.sweeps) and (failing or page.distrusted))

    def _release_held(self, is_due: Callable[[HeldValue, Page], bool]) -> None:
        """Write the held values that are due, or drop them if their check has failed."""
        held, self._held = self._held, []
        for value, progress in held:
            if not is_due(value, progress.page):
                self._held.append((value, progress))
            elif self._guard.has_failed(value.check):
                self._note_held_back(progress)
                self._end_part(progress)
            else:
                self._commit([_Part(progress, value.findings())])

    def _note_held_back(self, progress: _Progress) -> None:
        self.tally["held_back"] += not progress.is_held_back
        progress.is_held_back = True

    def _end_part(self, progress: _Progress) -> None:
        progress.parts_left -= 1
        if not progress.parts_left:
            self.settled[progress.ticket] = not (progress.is_held_back or progress.has_fault)

    def _commit(self, batch: list[_Part]) -> None:
        """If the database refuses the batch, halve it until the page at fault stands alone."""
        for parts in (halves := Halving(batch)):
            try:
                self.tally += self._database.write(self._write, parts)
            except UnreachableError:
                raise
            except Exception as error:
                if not halves.split(parts):
                    progress = parts[0].progress
                    progress.has_fault = True
                    self.fault(f"{_name(progress.page)}: cannot be stored: {cause(error)}")
                    self._end_part(progress)
            else:
                for progress, findings in parts:
                    self._memory.note(findings)
                    self._end_part(progress)

    def _write(self, connection: Connection, parts: Sequence[_Part]) -> Tally:
        batch = [part.findings for part in parts]
        scans = [scan for findings in batch for scan in findings.scans]
        keys = {key for findings in batch for key in findings.discovered}
        keys.update(scan.key for scan in scans)
        keys.update(failure.key for findings in batch for failure in findings.failures)
        keys.update(each.key for findings in batch for sweep in findings.sweeps for each in sweep.listings)
        register(connection, keys, min(part.progress.page.fetched_at for part in parts))
        save_tag_names(connection, batch)
        save_demand(connection, batch)
        with recording_revisions(connection, self._config.clock.now()):
            tally = correct_scans(connection, scans, self._memory)
            for progress, findings in parts:
                for sweep in findings.sweeps:
                    # Later corrections must know when sweeps ran, also in a database that was rebuilt.
                    note_crawl(connection, progress.page.spider, sweep.price_day, sweep.seen_at)
                    tally += correct_sweep(connection, sweep, self._memory)
        add_named_tags(connection)
        return tally


def reparse_archive(replay: Replay, config: Config, since: datetime, tick: Callable[[], object]) -> None:
    """Replay the archive's pages from `since` on, calling `tick` after each."""
    folders = Folders(config.data_dir)
    try:
        recover(folders, config.clock)
    except ArchiveError as error:
        replay.fault(str(error))
    for page in pages_in_order(folders.zips, replay.fault, since):
        replay.add(page)
        tick()
    replay.finish()


def findings_in(page: Page, config: Config) -> Findings:
    """What the interpreter finds, and for the explorer's pages the products that they link to."""
    if page.spider != _EXPLORER or page.status != 200 or page.purpose not in (Purpose.SCAN, Purpose.PAGE):
        return interpret(page).findings
    address = urlsplit(page.url)
    is_search_reply = address.path.startswith("/search/results") and page.body.lstrip().startswith(b"{")
    document = read_search_results(page.body).document if is_search_reply else parse_html(page.body)
    findings = interpret(page, document).findings
    links = _link_extractor(f"{address.scheme}://{address.netloc}", config.allowlist)
    findings.discovered += links.extract(document, address.path).products
    return findings


def _name(page: Page) -> str:
    return f"{redact(page.url.partition('?')[0])[:200]} of {page.fetched_at}"
