"""`scrapy crawl demand`: charts, review histories and review texts, and from the API host players."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar

from scrapy import Request
from scrapy.http import Response

from steamstore.config import read_words
from steamstore.errors import InputError, ShapeError, StoreUnreachableError
from steamstore.frontier.task_queue import Action
from steamstore.frontier.tasks import Task
from steamstore.items import (
    Check,
    Comparison,
    DemandAttempt,
    Evidence,
    Findings,
    Progress,
    ReviewPage,
    SweptRange,
    WalkedPage,
)
from steamstore.middlewares.robots import RobotsMiddleware
from steamstore.spiders.demand.agenda import (
    CONTROLS,
    DEMAND_SHARE,
    Ask,
    DemandAgenda,
)
from steamstore.spiders.demand.paging import ReviewPaging
from steamstore.steam.addresses import read_id
from steamstore.steam.interpreter import interpret
from steamstore.steam.response import Page
from steamstore.steam.routes.demand import (
    FIRST_CURSOR,
    has_no_player_count,
    is_about_unknown_app,
)
from steamstore.steam.routes.sources import HISTOGRAM, PLAYERS, REVIEWS, SEARCH, Source
from steamstore.storage.bulk import chunks
from steamstore.storage.writes import Saved
from steamstore.worker.lifecycle import PostponedError
from steamstore.worker.queued import QueuedTasks, QueueSpider
from steamstore.worker.work import Result, Work
from steamstore.worker.worker import committed

FAILURES_TO_GIVE_UP = 3
LATER_ASKS_A_TURN = 30
REVIEW_PAGES_A_TURN = 10
FORBIDDEN = "forbidden by robots.txt"
API_IS_OFF = "the API host's robots.txt forbids it, unless you set STEAMSTORE_API_OBEY_ROBOTS=false"
_SOURCES = {source.name: source for source in (SEARCH, HISTOGRAM, PLAYERS, REVIEWS)}


class _TasksUntilPause(QueuedTasks):
    """Ends the crawl when Steam refuses a request. What is left waits for the next run."""

    _is_paused = False

    def postpone(self, work: Work, seconds: float) -> None:
        self._is_paused, self.is_waiting = True, False
        super().postpone(work, seconds)

    def take(self, count: int) -> list[Work]:
        return [] if self._is_paused else super().take(count)


class DemandSpider(QueueSpider):
    """`-a ids=620,400` asks about these apps now, and downloads all their reviews unless `-a reviews=newest`.

    `-a skip=reviews` does without a source. One that fails is left out, and named in `faults`. That is no
    error of the crawl.
    """

    name = "demand"
    custom_settings: ClassVar[dict[Any, Any]] = {"CONCURRENT_REQUESTS": 2, "DOWNLOAD_TIMEOUT": 10}  # type: ignore[misc]
    most_held = 4
    commit_size = 4
    follows_price_day = True

    def __init__(
        self, *, ids: object = "", skip: object = "", reviews: object = "all", **others: Any
    ) -> None:
        self._app_ids = list(dict.fromkeys(map(_read_app_id, read_words(ids))))
        super().__init__(**others if self._app_ids else {"share": DEMAND_SHARE} | others)
        if unknown := sorted(set(read_words(skip)) - _SOURCES.keys()):
            raise InputError(f"skip must be among {', '.join(_SOURCES)}, not {unknown[0]!r}")
        if reviews not in ("all", "newest"):
            raise InputError(f"reviews must be all or newest, not {reviews!r}")
        self._wants_all_reviews = reviews == "all"
        self._sources = {source for name, source in _SOURCES.items() if name not in read_words(skip)}
        self.faults: dict[str, str] = {}
        """Why each source left something unfetched, once the crawl has ended."""
        self.forbidden: dict[str, str] = {}
        """The sources that robots.txt forbids, each with a message. That is no fault."""
        self.answering: set[str] = set()
        """The sources that have given a sound reply."""
        self.unknown_apps: set[tuple[str, int]] = set()
        """Each source and app that the source does not know. That is no fault either."""
        self._failures = Counter[str]()
        self._bad_replies: dict[str, str] = {}
        self._unknown_controls = Counter[str]()
        self._pagings: dict[int, ReviewPaging] = {}
        self._shortfalls: dict[int, str | None] = {}

    def configure(self) -> None:
        if self._app_ids:
            # A queue of its own, so that it neither waits for nor takes over another run's work.
            self.queue_name = f"{self.name}:{secrets.token_hex(4)}"
        super().configure()
        if not self._app_ids:
            self.work_source, self.worker.waits_out_pauses = _TasksUntilPause(self), False
        self.crawler.signals.connect(self._note_shortfalls, committed)
        self._loop = asyncio.get_running_loop()
        self._agenda = DemandAgenda(
            day=self.day,
            country=self.config.country,
            app_ids=self._app_ids,
            wants_all_reviews=self._wants_all_reviews,
        )

    # In a thread

    def seed(self, *, is_recovery: bool) -> None:
        self.task_queue.revive()
        first = self.database.read(self._agenda.first_asks, self._sources)
        later = self.database.read(self._agenda.later_asks, self._sources)
        self._later_turns = chunks(later, LATER_ASKS_A_TURN)
        self._controls = {
            source: self.database.read(self._agenda.controls, source, self.worker.id)
            for source in self._sources - {SEARCH}
        }
        if sample := next((ask for ask in first + later if ask.source.is_on_api_host), None):
            asyncio.run_coroutine_threadsafe(self._check_api_robots(sample), self._loop).result()
        self._push(first)

    def refill(self) -> bool:
        """Charts, downloads of reviews and the rest take turns, so that a short budget starves none."""
        has_charts = self._push(self.database.read(self._agenda.chart_pages, self._sources))
        pages = self.database.read(self._agenda.review_pages, self._sources)
        has_pages = any(map(self._push, chunks(pages, REVIEW_PAGES_A_TURN)))
        return any(map(self._push, self._later_turns)) or has_charts or has_pages

    def _push(self, asks: Sequence[Ask]) -> bool:
        tasks = [ask.task(-place) for place, ask in enumerate(asks) if ask.source in self._sources]
        return self.push_tasks(tasks) > 0

    def admit(self, works: list[Work]) -> list[Work]:
        unusable = [work for work in works if _ask_of(work).source not in self._sources]
        self.settle_all(Action.GIVE_UP, unusable, "its source is not in use")
        return [work for work in works if work not in unusable]

    def gave_up(self, task: Task, reason: str) -> None:
        if task.url not in self.forbidden:
            self.faults[task.url] = reason
        self.logger.info("Gave up on a request for %s: %s", task.url, reason)

    # On the event loop

    def progress_of(self, result: Result) -> list[Progress]:
        ask = _ask_of(result.work)
        if not ask.app_id:
            return [
                WalkedPage(
                    ask.walk,
                    sweep.country,
                    SweptRange(ask.start, ask.source.size, sweep.total or 0, self.day, sweep.seen_at),
                )
                for sweep in result.sweeps
            ]
        attempt = DemandAttempt(
            source=ask.source_name,
            app_id=ask.app_id,
            day=self.day,
            cursor=ask.cursor,
            has_failed=bool(result.error),
            is_cursor_refused=result.error == "HTTP 400",
        )
        return [attempt]

    def _note_shortfalls(self, saved: Saved) -> None:
        self._shortfalls |= saved.shortfalls

    def closing_findings(self) -> Findings:
        """The sweeps judge search. A server's own fault, or no reply at all, says nothing of a route."""
        gone = {name: self._bad_replies[name] for name in self._bad_replies.keys() & self.faults.keys()}
        comparisons = [
            Comparison(Check(name, "route", Evidence.ROUTE, "answers"), None, mismatch)
            for name, mismatch in (gone | dict.fromkeys(self.answering)).items()
            if name != SEARCH.name
        ]
        return Findings(comparisons=comparisons)

    async def _check_api_robots(self, sample: Ask) -> None:
        robots = self.crawler.get_downloader_middleware(RobotsMiddleware)
        if robots is None or not self.config.api_obeys_robots:
            return
        try:
            if await robots.allows(Request(self._address(sample), meta={"is_batch": True})):
                return
            self.forbidden[sample.source_name] = API_IS_OFF
        except (StoreUnreachableError, PostponedError) as error:
            self.faults[sample.source_name] = str(error) or "Steam has refused a request"
        self._leave_out(sample.source)

    def request_for(self, work: Work, task: Task) -> Request:
        ask = Ask.of(task)
        return self.request(work, self._address(ask), meta=ask.meta)

    def _address(self, ask: Ask) -> str:
        origin = self.config.api_url if ask.source.is_on_api_host else self.config.store_url
        return origin + ask.path(self.config.country, self.config.language)

    def page_of(self, work: Work, response: Response, **described: Any) -> Page:
        ask = _ask_of(work)
        page = super().page_of(work, response, purpose=ask.source_name, asked=ask.keys, price_day=self.day)
        page.body = ask.source.redact(page.body)
        return page

    def read(self, work: Work, response: Response) -> Result:
        ask, status = _ask_of(work), response.status
        if not (ask.source is PLAYERS and has_no_player_count(response.body)):
            if ask.app_id and is_about_unknown_app(status, response.body):
                return self._unknown_app(work, ask, status)
            if status == 400 and ask.cursor not in ("", FIRST_CURSOR) and ask.app_id not in self._pagings:
                # An earlier run's cursor has expired. With nothing found, the pass begins again.
                return Result(work=work)
            if status != 200:
                return self.failed(work, f"HTTP {status}", is_final=status < 500)
        try:
            findings = interpret(self.page_of(work, response)).findings
        except ShapeError as error:
            self._bad_replies[ask.source_name] = str(error)
            raise
        if ask.source is REVIEWS and not findings.demand:
            raise ShapeError("the reply is empty")
        if ask.walk and findings.sweeps[0].total is None:
            raise ShapeError("the reply is cut short")
        if ask.cursor == FIRST_CURSOR:
            self._pagings.pop(ask.app_id, None)
        for page in findings.demand:
            if ask.cursor and isinstance(page, ReviewPage):
                paging = self._pagings.setdefault(ask.app_id, ReviewPaging())
                page.next_cursor = page.next_cursor if paging.goes_on(ask.cursor, page) else None
        self._failures[ask.source_name] = 0
        self.answering.add(ask.source_name)
        return Result.of(work, findings)

    def _unknown_app(self, work: Work, ask: Ask, status: int) -> Result:
        """A route that is gone answers the same, so one that has not answered yet is asked about controls."""
        name, answer = ask.source_name, "no such app" if status == 200 else f"HTTP {status}"
        if ask.cursor and ask.app_id in self._pagings:
            return self.failed(work, f"{answer} in the middle of the list for app {ask.app_id}")
        if ask.control_for:
            self._unknown_controls[name] += 1
        elif ask.cursor in ("", FIRST_CURSOR):
            self.unknown_apps.add((name, ask.app_id))
        if name not in self.answering:
            for control in self._controls.pop(ask.source, ()):
                self.offer(control.task(priority=1))
            if self._unknown_controls[name] >= CONTROLS:
                self.faults[name] = self._bad_replies[name] = f"{answer}, even for apps that the store lists"
                self._leave_out(ask.source)
        return Result(work=work)

    def failed(self, work: Work, reason: str, *, is_final: bool = False) -> Result:
        source = _ask_of(work).source
        self._failures[source.name] += 1
        if FORBIDDEN in reason:
            self.forbidden[source.name] = FORBIDDEN
            self._leave_out(source)
        elif self._failures[source.name] >= FAILURES_TO_GIVE_UP:
            self.faults[source.name] = reason
            self._leave_out(source)
        # The day's plan does not wait for a retry: the next run asks again.
        return super().failed(work, reason, is_final=is_final or not self._app_ids)

    def _leave_out(self, source: Source) -> None:
        # A new set, as a thread may be reading the old one.
        self._sources = self._sources - {source}

    def closed(self, reason: str) -> None:
        if shortfall := next(filter(None, self._shortfalls.values()), None):
            self.logger.info("A download of reviews is not complete: %s", shortfall)
            self.faults.setdefault(REVIEWS.name, shortfall)


def _ask_of(work: Work) -> Ask:
    assert work.task
    return Ask.of(work.task)


def _read_app_id(word: str) -> int:
    if not (app_id := read_id(word)):
        raise InputError(f"ids must be app ids, not {word[:40]!r}")
    return app_id
