"""`scrapy crawl catalog`: sweep the Query endpoint for every app, in each country."""

from steamstore.errors import ShapeError
from steamstore.frontier.tasks import Task
from steamstore.items import Listing
from steamstore.steam.batch import QUERY_SIZE, query_path, read_query_reply
from steamstore.worker.sweeper import Sweeper

MAX_CATALOGUE_SIZE = 20_000_000


class CatalogSpider(Sweeper):
    name = "catalog"

    def seed(self, *, is_recovery: bool) -> None:
        self.ledger.push([self._task(country, 0, QUERY_SIZE) for country in self.config.countries])

    def path_for(self, task: Task) -> str:
        return query_path(
            language=self.config.language, **{name: task.data[name] for name in ("country", "start", "count")}
        )

    def size_of(self, task: Task) -> int:
        return int(task.data["count"])

    def halves_of(self, task: Task) -> list[Task]:
        country, start, count = task.data["country"], task.data["start"], task.data["count"]
        half = count // 2
        return [self._task(country, start, half), self._task(country, start + half, count - half)]

    def listings_in(self, task: Task, body: bytes) -> list[Listing]:
        country, start, count = task.data["country"], task.data["start"], task.data["count"]
        reply = read_query_reply(body, country)
        if not 0 < reply.total <= MAX_CATALOGUE_SIZE or (start == 0 and not reply.listings):
            raise ShapeError(f"the reply lists {len(reply.listings)} of {reply.total} products")
        end = start + len(reply.listings)
        if start < end < min(start + count, reply.total):
            # The endpoint gives fewer than were asked for.
            self.offer(self._task(country, end, start + count - end))
        # Every reply says how long the list is, and it can grow during a sweep.
        for page_start in range(QUERY_SIZE, reply.total, QUERY_SIZE):
            if self.scheduler.df.is_news((country, page_start)):
                self.offer(self._task(country, page_start, QUERY_SIZE))
        self.crawler.stats.max_value(f"batch/total/{country}", reply.total)
        return reply.listings

    def _task(self, country: str, start: int, count: int) -> Task:
        # The first country is finished first, so that a new user soon has one whole catalogue.
        priority = -self.config.countries.index(country) if country in self.config.countries else -1
        return Task("Query", {"country": country, "start": start, "count": count}, priority)
