"""Runs today's parsers over archived pages, and corrects the database by them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import cast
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
from steamstore.text import cause, redact
from steamstore.worker.work import Result, Work

_EXPLORER = "store"
_links = lru_cache(maxsize=8)(LinkExtractor)


def findings_in(page: Page, config: Config) -> Findings:
    """What the interpreter finds, and for the explorer's pages the products that they link to."""
    if page.spider != _EXPLORER or page.status != 200 or page.purpose not in (Purpose.SCAN, Purpose.PAGE):
        return interpret(page).findings
    address = urlsplit(page.url)
    is_search_reply = address.path.startswith("/search/results") and page.body.lstrip().startswith(b"{")
    document = read_search_results(page.body).document if is_search_reply else parse_html(page.body)
    findings = interpret(page, document).findings
    links = _links(f"{address.scheme}://{address.netloc}", config.allowlist)
    findings.discovered += links.extract(document, address.path).products
    return findings


BATCH_SIZE = 100
# A batch has one time for the products that it registers, and loads the history that lies between its pages.
BATCH_SPAN = timedelta(minutes=5)


@dataclass(slots=True, kw_only=True, eq=False)
class _Replayed(Work):
    page: Page
    ticket: int
    holds: int = 0
    """How many of its values the guard still holds."""
    is_held_back: bool = False
    is_settled: bool = False


class Replay:
    """Takes pages in the order of their fetching. Each ends up in `settled`, under its ticket."""

    def __init__(self, database: Database, config: Config, report: Report) -> None:
        self.tally = Tally()
        """Counts `pages`, the `unreadable` and `held_back` among them, `faults`, and what was written."""
        self.settled: dict[int, bool] = {}
        """Whether each is done with, or else worth keeping. The caller may empty it."""
        self._database = database
        self._config = config
        self._report = report
        self._memory = Memory()
        self._guard = Guard(config.guard_share)
        self._held: list[tuple[HeldValue, _Replayed]] = []
        self._batch: list[Result] = []
        self._scanned: set[ProductKey] = set()

    def add(self, page: Page, ticket: int = 0) -> None:
        self.tally["pages"] += 1
        work = _Replayed(page=page, ticket=ticket)
        try:
            result = Result.of(work, findings_in(page, self._config))
        except ShapeError as error:
            result = Result(work=work, error=str(error))
        except Exception as error:
            result = Result(work=work, error=cause(error), is_unimported=True)
            self.fault(f"{_name(page)}: a parser failed with {type(error).__name__}: {cause(error)}")
        page.body = b""
        self.tally["unreadable"] += bool(result.error)
        keys = {scan.key for scan in result.scans}
        span = abs(page.fetched_at - _time_of((self._batch or [result])[0]))
        if result.sweeps or keys & self._scanned or span > BATCH_SPAN:
            self.flush()
        self._batch.append(result)
        self._scanned |= keys
        if result.sweeps or len(self._batch) >= BATCH_SIZE:
            self.flush()

    def fault(self, message: str) -> None:
        self.tally["faults"] += 1
        self._report(message)

    def flush(self) -> None:
        batch, self._batch, self._scanned = self._batch, [], set()
        if batch:
            self._commit(self._screened(batch))

    def finish(self) -> None:
        self.flush()
        self._end_holds(self._held)

    def _screened(self, batch: list[Result]) -> list[Result]:
        """The guard runs again, so that what it kept out stays out unless today's parsers read it right."""
        page = _work_of(batch[0]).page
        if max(self._config.guard_share, page.guard_share) >= 1:
            return batch
        # A crawl stored what it held when its run ended.
        self._end_holds([each for each in self._held if each[1].page.day != page.day])
        trusted = [findings_without(result, _work_of(result).page.distrusted) for result in batch]
        screened = self._database.read(self._guard.screen, trusted, page.price_day)
        results = []
        for result, kept, held in zip(batch, screened.findings, screened.held, strict=True):
            work = _work_of(result)
            self._held += [(each, work) for each in held]
            source = result.sweeps[0].source if result.sweeps else PAGE
            failing = self._guard.failing_fields(source, work.page.country) - {STATUS.field}
            has_lost_fields = (result.scans or result.sweeps) and (failing or work.page.distrusted)
            work.is_held_back = bool(has_lost_fields or (len(kept.scans) < len(result.scans) and not held))
            work.holds = len(held)
            self.tally["held_back"] += work.is_held_back
            results.append(Result.of(work, kept))
            results[-1].is_unimported = result.is_unimported
        self._end_holds([each for each in self._held if self._guard.is_decided(each[0].check, each[0].key)])
        return results

    def _end_holds(self, ended: list[tuple[HeldValue, _Replayed]]) -> None:
        self._held = [each for each in self._held if not any(each is other for other in ended)]
        for held, work in ended:
            work.holds -= 1
            if not self._guard.has_failed(held.check):
                self._commit([Result.of(work, held.findings())])
            elif not work.is_held_back:
                self.tally["held_back"] += 1
                work.is_held_back = True
            self._settle(work, is_done=True)

    def _settle(self, work: _Replayed, *, is_done: bool) -> None:
        if not (work.holds or work.is_settled):
            self.settled[work.ticket], work.is_settled = is_done and not work.is_held_back, True

    def _commit(self, batch: list[Result]) -> None:
        """Halves the batch until a result that the database refuses stands alone."""
        for part in (parts := Halving(batch)):
            try:
                self.tally += self._database.write(self._write, part)
            except UnreachableError:
                raise
            except Exception as error:
                if not parts.split(part):
                    work = _work_of(part[0])
                    self.fault(f"{_name(work.page)}: cannot be stored: {cause(error)}")
                    self._settle(work, is_done=False)
            else:
                self._remember(part)

    def _remember(self, committed: Sequence[Result]) -> None:
        for result in committed:
            self._memory.note_scans(result.scans)
            for sweep in result.sweeps:
                self._memory.note_sweep(sweep)
            self._settle(_work_of(result), is_done=not result.is_unimported)

    def _write(self, connection: Connection, batch: Sequence[Result]) -> Tally:
        scans = [scan for result in batch for scan in result.scans]
        keys = {key for result in batch for key in result.discovered}
        keys.update(scan.key for scan in scans)
        keys.update(failure.key for result in batch for failure in result.failures)
        keys.update(each.key for result in batch for sweep in result.sweeps for each in sweep.listings)
        register(connection, keys, min(map(_time_of, batch)))
        save_tag_names(connection, batch)
        save_demand(connection, batch)
        tally = correct_scans(connection, scans, self._memory)
        for result in batch:
            for sweep in result.sweeps:
                # Later corrections must know when sweeps ran, also in a database that was rebuilt.
                note_crawl(connection, _work_of(result).page.spider, sweep.price_day, sweep.seen_at)
                tally += correct_sweep(connection, sweep, self._memory)
        return tally


def reparse_archive(replay: Replay, config: Config, since: datetime, tick: Callable[[], object]) -> None:
    folders = Folders(config.data_dir)
    try:
        recover(folders, config.clock)
    except ArchiveError as error:
        replay.fault(str(error))
    for page in pages_in_order(folders.zips, replay.fault, since):
        replay.add(page)
        tick()
    replay.finish()


def _work_of(result: Result) -> _Replayed:
    return cast(_Replayed, result.work)


def _time_of(result: Result) -> datetime:
    return _work_of(result).page.fetched_at


def _name(page: Page) -> str:
    return f"{redact(page.url.partition('?')[0])[:200]} of {page.fetched_at}"
