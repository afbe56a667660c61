"""The first release's base for spiders that read the API host. Today's is steamstore.sweeping.spider."""

from collections import Counter
from datetime import date
from typing import Any, ClassVar

from scrapy import Request
from scrapy.http import Response

from steamstore.errors import EndpointError, ShapeError
from steamstore.frontier.task_queue import Action
from steamstore.frontier.tasks import Task
from steamstore.items import Kind, Listing, ProductKey, Sweep
from steamstore.steam.sources import packages_in
from steamstore.worker.queued import QueueSpider
from steamstore.worker.work import Result, Work

TOO_LARGE = frozenset({400, 413, 414, 431})
REFUSALS_TO_LEARN = 2
# Enough for a batch of a thousand to be halved down to one, twice over.
MAX_FRUITLESS_REPLIES = 24
MAX_REPLY_BYTES = 64 * 2**20


class Sweeper(QueueSpider):
    """A task's `url` only names it; its data says what to ask for."""

    custom_settings: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        "CONCURRENT_REQUESTS": 2,
        "DOWNLOAD_MAXSIZE": MAX_REPLY_BYTES,
        "DOWNLOAD_TIMEOUT": 120,
    }
    most_held = 4
    commit_size = 1

    def configure(self) -> None:
        super().configure()
        self.queue_name = self.name
        self._fruitless = self._largest_served = 0
        self._refusals: Counter[int] = Counter()
        self._given_up: list[str] = []

    @property
    def origin(self) -> str:
        return self.config.api_url

    def today(self) -> date:
        return self.config.clock.price_day()

    def path_for(self, task: Task) -> str:
        raise NotImplementedError

    def listings_in(self, task: Task, body: bytes) -> list[Listing]:
        raise NotImplementedError

    def size_of(self, task: Task) -> int:
        raise NotImplementedError

    def halves_of(self, task: Task) -> list[Task]:
        """Of a task whose size is at least 2."""
        raise NotImplementedError

    def admit(self, works: list[Work]) -> list[Work]:
        """A size that is only ever refused is split without spending another request on it."""
        doomed = [work for work in works if work.task and self._is_too_large(self.size_of(work.task))]
        for work in doomed:
            assert work.task
            self._split(work.task)
        if doomed:
            self.work_source.flush()
            self.settle_all(Action.DONE, doomed)
        return [work for work in works if work not in doomed]

    def _is_too_large(self, size: int) -> bool:
        # One refusal may be about one id in the batch, and with no success at all the size is not the cause.
        return 0 < self._largest_served < size and self._refusals[size] >= REFUSALS_TO_LEARN

    def _split(self, task: Task) -> None:
        for half in self.halves_of(task):
            # Ahead of the rest, so that a size that works is found before the next is refused.
            half.data["splits"] = half.priority = task.data.get("splits", 0) + 1
            self.offer(half)

    def prepare(self) -> None:
        # A day of prices cannot be fetched later, so each run tries again what the last gave up on.
        self.task_queue.revive()
        super().prepare()

    def request_for(self, work: Work, task: Task) -> Request:
        archive = {
            "purpose": "items" if "ids" in task.data else "query",
            "asked": [ProductKey(Kind(task.data["kind"]), each) for each in task.data.get("ids", ())],
            "country": task.data["country"],
            "price_day": self.day,
        }
        meta = {"is_batch": True, "archive": archive}
        return self.request(work, self.origin + self.path_for(task), meta=meta)

    def read(self, work: Work, response: Response) -> Result:
        task = work.task
        assert task
        size = self.size_of(task)
        if response.status in TOO_LARGE and size > 1:
            self._refusals[size] += 1
            self._split(task)
            self.crawler.stats.inc_value("batch/split")
            return Result(work=work)
        if response.status != 200:
            return self.failed(work, f"HTTP {response.status}", is_final=response.status < 500)
        self._largest_served = max(self._largest_served, size)
        try:
            listings = self.listings_in(task, response.body)
        except ShapeError as error:
            # A reply that was cut short may come whole next time.
            return self.failed(work, str(error), is_final=response.body.rstrip().endswith((b"}", b">")))
        sweep = Sweep(
            country=task.data["country"],
            price_day=self.day,
            seen_at=self.seen_at(work),
            listings=listings,
        )
        return Result(work=work, sweeps=[sweep], discovered=packages_in(listings))

    def let_through(self, result: Result, response: Response | None) -> list[Result]:
        self._fruitless = 0 if result.sweeps else self._fruitless + 1
        if self._fruitless >= MAX_FRUITLESS_REPLIES:
            self.fail(self._broken(result.error or "every batch is refused as too large"))
        return [result]

    def gave_up(self, task: Task, reason: str) -> None:
        self._given_up.append(reason)

    def closed(self, reason: str) -> None:
        if self._given_up and self.error is None and reason == "finished":
            self.error = self._broken(f"{self._given_up[-1]}; batches missed: {len(self._given_up)}")

    def _broken(self, why: str) -> EndpointError:
        return EndpointError(
            f"the {self.name} endpoint at {self.origin} failed ({why}); pages can still be crawled"
        )
