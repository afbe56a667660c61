"""The base of `catalog` and `prices`: asks what the agenda lacks, from the API host if it may."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from scrapy import Request
from scrapy.http import Response

from steamstore.config import read_switch, read_words
from steamstore.errors import EndpointError, InputError, ShapeError, StoreUnreachableError
from steamstore.frontier.task_queue import Action
from steamstore.frontier.tasks import Task
from steamstore.items import Check, Comparison, Evidence, Findings
from steamstore.middlewares.robots import RobotsMiddleware
from steamstore.spiders.sweeps.agenda import Agenda, Steps, SweepPart
from steamstore.spiders.sweeps.health import SourceHealth
from steamstore.spiders.sweeps.plan import allowance_for
from steamstore.spiders.sweeps.walks import Batch
from steamstore.steam.countries import country_code
from steamstore.steam.interpreter import interpret
from steamstore.steam.pages.verdict import REDIRECTS
from steamstore.steam.routes.sources import QUERY, SEARCH, SOURCES, Source
from steamstore.worker.queued import QueuedTasks, QueueSpider
from steamstore.worker.work import Result, Work

TOO_LARGE = frozenset({400, 413, 414, 431})
MAX_REPLY_BYTES = 64 * 2**20


class Sweeper(QueueSpider):
    """`-a part=sales` stops after that part. `-a countries=DE,JP` and `-a skip=query` narrow the sweep.

    `-a planned=true` asks the countries after the first only for what the day's plan has room for.
    """

    custom_settings: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        "CONCURRENT_REQUESTS": 2,
        "DOWNLOAD_MAXSIZE": MAX_REPLY_BYTES,
        "DOWNLOAD_TIMEOUT": 120,
    }
    most_held = 4
    commit_size = 1
    follows_price_day = True
    api_source: Source
    """The route of the API host that does this spider's whole job."""
    agenda: Agenda | None = None

    def __init__(
        self,
        *,
        part: object = "all",
        countries: object = "",
        skip: object = "",
        planned: object = False,
        health: SourceHealth | None = None,
        day_limit: float | None = None,
        **others: Any,
    ) -> None:
        """`health` lets the spiders of one run share what they learn, and `day_limit` its plan."""
        super().__init__(**others)
        self._is_planned, self._day_limit = read_switch("planned", planned), day_limit
        self._part = SweepPart(_read_choice("part", str(part), list(SweepPart)))
        self._countries = [country_code(word) for word in read_words(countries)]
        self.health = health or SourceHealth(
            _read_choice("skip", word, list(SOURCES)) for word in read_words(skip)
        )

    def configure(self) -> None:
        super().configure()
        self.queue_name = self.name if self._part.includes(SweepPart.MAIN) else f"{self.name}-{self._part}"
        self.work_source = QueuedTasks(self, part_of=self.name)
        self._loop = asyncio.get_running_loop()
        self._steps: Steps = iter(())
        self._has_planned = True
        self._has_ended = False
        self._failure: EndpointError | None = None

    def steps(self, agenda: Agenda) -> Steps:
        raise NotImplementedError

    def left(self, agenda: Agenda) -> Counter[Source]:
        """What is still due from each source, in pages or in prices."""
        raise NotImplementedError

    def failure(self, agenda: Agenda, left: Counter[Source]) -> EndpointError | None:
        """What it means that something is left, now that nothing more can be tried."""
        return self.health.error(self.name, left)

    def accept(self, batch: Batch, findings: Findings) -> bool:
        """Whether the reply is whole. Raises ShapeError if it is worth asking for again as it is."""
        return True

    # In a thread

    def prepare(self) -> None:
        # A day's prices cannot be fetched later, so each run tries again what the last gave up on.
        self.task_queue.revive()
        super().prepare()

    def seed(self, *, is_recovery: bool) -> None:
        self._has_planned = True
        if self.agenda:
            return
        agenda = Agenda(
            database=self.database,
            config=self.config,
            day=self.day,
            uses_api=self.health.is_usable(self.api_source),
            countries=self._countries or self.config.countries,
            part=self._part,
        )
        if self._is_planned or self._day_limit:
            agenda.allowance = partial(allowance_for, limit=self._day_limit, is_capped=self._is_planned)
        # After a full sweep of the API host there is nothing to ask, not even for robots.txt.
        if agenda.uses_api and (not self._part.includes(SweepPart.MAIN) or any(self.steps(agenda))):
            agenda.uses_api = asyncio.run_coroutine_threadsafe(self._may_use_api(), self._loop).result()
        self.agenda = agenda

    def refill(self) -> bool:
        """Queue the agenda's next step. The agenda is gone through again until it has nothing new."""
        assert self.agenda
        while not (self._has_ended or self.worker.lifecycle.is_over):
            if self.agenda.uses_api and not self.health.is_usable(self.api_source):
                self._fall_back(self.agenda)
            if self._push_next_step():
                self._has_planned = True
                return True
            if self._has_planned:
                self._has_planned, self._steps = False, self.steps(self.agenda)
            elif not (left := self.left(self.agenda)):
                self._has_ended = True
            elif self.agenda.uses_api:
                self.health.give_up(self.api_source)
            else:
                self._has_ended = True
                self._failure = self.failure(self.agenda, left)
        return False

    def _push_next_step(self) -> bool:
        for step in self._steps:
            tasks = [batch.task() for batch in step if self.health.is_usable(batch.source)]
            # Workers that plan at different moments cut different batches, so only one plan may be taken.
            if tasks and (self.push_tasks(tasks, only_if_idle=True) or self.work_left()):
                return True
        return False

    def _fall_back(self, agenda: Agenda) -> None:
        reason = self.health.reason(self.api_source)
        note = f"the {self.name} endpoint at {self.config.api_url} failed ({reason})"
        self.logger.info("Going on with the store's own routes: %s", note)
        self.health.notes.append(note)
        agenda.uses_api, self._steps, self._has_planned = False, iter(()), True

    def admit(self, works: list[Work]) -> list[Work]:
        """No request is spent on a source that has failed, or on a size that it only ever refuses."""
        admitted, unusable, done = [], [], []
        for work in works:
            assert work.task
            batch = Batch.of(work.task) if work.task.url in SOURCES else None
            if batch and not self.health.is_usable(batch.source):
                unusable.append(work)
            elif batch is None or (self.health.is_too_large(batch) and self._split(batch)):
                done.append(work)
            else:
                admitted.append(work)
        self.work_source.flush()
        self.settle_all(Action.DONE, done)
        self.settle_all(Action.GIVE_UP, unusable, "its source is not in use")
        return admitted

    def gave_up(self, task: Task, reason: str) -> None:
        """What is missing is reported once, at the end."""

    # On the event loop

    async def _may_use_api(self) -> bool:
        robots = self.crawler.get_downloader_middleware(RobotsMiddleware)
        if robots is None or not self.config.api_obeys_robots:
            return True
        sample = Batch(source_name=self.api_source.name, country=self.config.country)
        try:
            if await robots.allows(Request(self._address(sample), meta=self._meta(sample))):
                return True
            self.logger.info(
                "%s/robots.txt forbids the API, so the store's own routes are used", self.config.api_url
            )
        except StoreUnreachableError as error:
            self.health.notes.append(str(error))
        self.health.give_up(self.api_source)
        return False

    def request_for(self, work: Work, task: Task) -> Request:
        batch = Batch.of(task)
        return self.request(work, self._address(batch), meta=self._meta(batch))

    def _address(self, batch: Batch) -> str:
        origin = self.config.api_url if batch.source.is_on_api_host else self.config.store_url
        return origin + batch.path(self.config.language)

    def _meta(self, batch: Batch) -> dict[str, Any]:
        archive = {
            "purpose": batch.source_name,
            "country": batch.country,
            "price_day": self.day,
            "asked": batch.keys,
            "controls": batch.controls,
            "is_recheck": batch.is_recheck,
        }
        return {"source": batch.source_name, "is_batch": batch.source.is_on_api_host, "archive": archive}

    def read(self, work: Work, response: Response) -> Result:
        assert work.task
        batch, status = Batch.of(work.task), response.status
        if status in TOO_LARGE:
            return self._halve(work, batch, Findings(), f"HTTP {status}")
        if status != 200:
            if status in REDIRECTS or status in (404, 410):
                self.health.note_missing(batch.source)
            return self.failed(work, f"HTTP {status}", is_final=status < 500)
        try:
            findings = interpret(self.page_of(work, response, **response.meta["archive"])).findings
            if not self.accept(batch, findings):
                return self._halve(work, batch, findings, "the reply is cut short")
        except ShapeError as error:
            return self.failed(work, str(error))
        self.health.note_success(batch)
        return Result.of(work, findings)

    def _halve(self, work: Work, batch: Batch, findings: Findings, reason: str) -> Result:
        if not self._split(batch):
            return self.failed(work, reason)
        self.crawler.stats.inc_value("batch/split")
        self.health.note_refusal(batch, reason)
        return Result.of(work, findings)

    def _split(self, batch: Batch) -> bool:
        if batch.size <= batch.source.smallest:
            return False
        for half in batch.halves():
            # The smallest go first, so that a size that works is found before the next is refused.
            self.offer(half.task(priority=batch.source.size - half.size))
        return True

    def failed(self, work: Work, reason: str, *, is_final: bool = False) -> Result:
        assert work.task
        source = SOURCES[work.task.url]
        self.health.note_failure(source, reason)
        if is_final and not reason.startswith("HTTP"):
            # It has stayed down, or robots.txt forbids it.
            self.health.give_up(source)
        return super().failed(work, reason, is_final=is_final)

    def closing_findings(self) -> Findings:
        found, whole = self.health.route_comparisons(), Check(SEARCH.name, "route", Evidence.ROUTE, "whole")
        if self._failure and SEARCH in self.health.short_lists:
            found.append(Comparison(whole, None, "a list stops short of its own count"))
        elif (
            self._has_ended and not self._failure and self.api_source is QUERY and self._part is SweepPart.ALL
        ):
            found.append(Comparison(whole, None))
        return Findings(comparisons=found)

    def closed(self, reason: str) -> None:
        self.worker.error = self.worker.error or self._failure


def _read_choice(name: str, word: str, choices: Sequence[str]) -> str:
    if word.lower() not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {word!r}")
    return word.lower()
