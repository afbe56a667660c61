"""`scrapy crawl demand`: charts and review histories, and from the API host players and review texts."""

import asyncio
import secrets
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any, ClassVar

from scrapy import Request
from scrapy.http import Response
from sqlalchemy import Connection

from steamstore.config import read_words
from steamstore.demand.agenda import DEMAND_SHARE, Ask, DemandAgenda
from steamstore.demand.progress import note_answer, note_failure
from steamstore.errors import InputError, ShapeError, StoreUnreachableError
from steamstore.frontier.task_queue import Action
from steamstore.frontier.tasks import Task
from steamstore.items import Findings, ReviewPage
from steamstore.middlewares.robots import RobotsMiddleware
from steamstore.steam.addresses import read_id
from steamstore.steam.demand import FIRST_CURSOR, has_no_player_count
from steamstore.steam.interpreter import interpret
from steamstore.steam.response import Page
from steamstore.steam.sources import HISTOGRAM, PLAYERS, REVIEWS, SEARCH
from steamstore.storage.bulk import chunks
from steamstore.storage.writes import Saved
from steamstore.worker.lifecycle import PostponedError
from steamstore.worker.queued import QueuedTasks, QueueSpider
from steamstore.worker.work import Result, Work

FAILURES_TO_GIVE_UP = 3
EMPTY_PAGES_TO_END = 3
POPULAR_ASKS_A_TURN = 30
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
    """`-a ids=620,400` asks about these apps now. `-a skip=reviews` does without a source.

    A source that fails is left out, and named in `faults`. That is no error of the crawl.
    """

    name = "demand"
    custom_settings: ClassVar[dict[Any, Any]] = {"CONCURRENT_REQUESTS": 2, "DOWNLOAD_TIMEOUT": 10}  # type: ignore[misc]
    most_held = 4
    commit_size = 4

    def __init__(self, *, ids: object = "", skip: object = "", **others: Any) -> None:
        self._app_ids = list(dict.fromkeys(map(_read_app_id, read_words(ids))))
        super().__init__(**others if self._app_ids else {"share": DEMAND_SHARE} | others)
        if unknown := sorted(set(read_words(skip)) - _SOURCES.keys()):
            raise InputError(f"skip must be among {', '.join(_SOURCES)}, not {unknown[0]!r}")
        self._sources = {source for name, source in _SOURCES.items() if name not in read_words(skip)}
        self.faults: dict[str, str] = {}
        """Why each source left something unfetched."""
        self._failures = Counter[str]()
        self._cursors: dict[int, set[str]] = defaultdict(set)
        self._empty_pages = Counter[int]()

    def configure(self) -> None:
        if self._app_ids:
            # A queue of its own, so that it neither waits for nor takes over another run's work.
            self.queue_name = f"{self.name}:{secrets.token_hex(4)}"
        super().configure()
        if not self._app_ids:
            self.work_source, self.waits_out_pauses = _TasksUntilPause(self), False
        self._loop = asyncio.get_running_loop()
        self._agenda = DemandAgenda(day=self.day, country=self.config.country, app_ids=self._app_ids)

    def today(self) -> date:
        return self.config.clock.price_day()

    # In a thread

    def seed(self, *, is_recovery: bool) -> None:
        self.task_queue.revive()
        first = self.database.read(self._agenda.first_asks, self._sources)
        popular = self.database.read(self._agenda.popular_asks, self._sources)
        self._popular_turns = chunks(popular, POPULAR_ASKS_A_TURN)
        sample = next((ask for ask in first + popular if ask.source.is_on_api_host), None)
        if sample and (
            reason := asyncio.run_coroutine_threadsafe(self._api_ban(sample), self._loop).result()
        ):
            self.faults |= {each.name: reason for each in self._sources if each.is_on_api_host}
            self._sources -= {PLAYERS, REVIEWS}
        self._push(first)

    def refill(self) -> bool:
        """Next pages and popular apps take turns, so that a short budget starves neither."""
        has_pages = self._push(self.database.read(self._agenda.next_pages, self._sources))
        return any(map(self._push, self._popular_turns)) or has_pages

    def _push(self, asks: Sequence[Ask]) -> bool:
        tasks = [ask.task(-place) for place, ask in enumerate(asks) if ask.source in self._sources]
        return self.push_tasks(tasks) > 0

    def admit(self, works: list[Work]) -> list[Work]:
        unusable = [work for work in works if _ask_of(work).source not in self._sources]
        self.settle_all(Action.GIVE_UP, unusable, "its source is not in use")
        return [work for work in works if work not in unusable]

    def gave_up(self, task: Task, reason: str) -> None:
        self.faults[task.url] = reason
        self.logger.info("Gave up on a request for %s: %s", task.url, reason)

    def commit(self, connection: Connection, results: Sequence[Result]) -> Saved:
        saved = super().commit(connection, results)
        for result in results:
            ask = _ask_of(result.work)
            if result.error:
                note_failure(connection, ask, self.day, is_refused=result.error == "HTTP 400")
            else:
                note_answer(connection, ask, self.day, result)
        return saved

    # On the event loop

    async def _api_ban(self, sample: Ask) -> str | None:
        """Why the API host may not be used."""
        robots = self.crawler.get_downloader_middleware(RobotsMiddleware)
        if robots is None or not self.config.api_obeys_robots:
            return None
        try:
            is_allowed = await robots.allows(Request(self._address(sample), meta={"is_batch": True}))
        except (StoreUnreachableError, PostponedError) as error:
            return str(error) or "Steam has refused a request"
        return None if is_allowed else API_IS_OFF

    def request_for(self, work: Work, task: Task) -> Request:
        ask = Ask.of(task)
        meta = {
            "is_batch": ask.source.is_on_api_host,
            "is_optional": True,
            # Scrapy's cache would keep the authors.
            "dont_cache": ask.source is REVIEWS,
        }
        return self.request(work, self._address(ask), meta=meta)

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
        if status != 200 and not (ask.source is PLAYERS and has_no_player_count(response.body)):
            return self.failed(work, f"HTTP {status}", is_final=status < 500)
        findings = interpret(self.page_of(work, response)).findings
        if ask.cursor:
            self._check_cursor(ask, findings)
        if ask.walk and findings.sweeps[0].total is None:
            raise ShapeError("the reply is cut short")
        self._failures[ask.source_name] = 0
        return Result.of(work, findings)

    def _check_cursor(self, ask: Ask, findings: Findings) -> None:
        """Some lists never end, but go round in a circle or on through empty pages."""
        if ask.cursor == FIRST_CURSOR:
            self._cursors[ask.app_id].clear()
        elif not findings.demand:
            raise ShapeError("the reply is empty")
        self._cursors[ask.app_id].add(ask.cursor)
        for page in (each for each in findings.demand if isinstance(each, ReviewPage)):
            empty = self._empty_pages[ask.app_id] = 0 if page.reviews else self._empty_pages[ask.app_id] + 1
            if page.next_cursor in self._cursors[ask.app_id] or empty >= EMPTY_PAGES_TO_END:
                page.next_cursor = None

    def failed(self, work: Work, reason: str, *, is_final: bool = False) -> Result:
        source = _ask_of(work).source
        self._failures[source.name] += 1
        if self._failures[source.name] >= FAILURES_TO_GIVE_UP:
            self.faults[source.name], self._sources = reason, self._sources - {source}
        # The day's plan does not wait for a retry: the next run asks again.
        return super().failed(work, reason, is_final=is_final or not self._app_ids)


def _ask_of(work: Work) -> Ask:
    assert work.task
    return Ask.of(work.task)


def _read_app_id(word: str) -> int:
    if not (app_id := read_id(word)):
        raise InputError(f"ids must be app ids, not {word[:40]!r}")
    return app_id
