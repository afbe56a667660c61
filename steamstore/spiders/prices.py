"""`scrapy crawl prices`: ask GetItems about the known products that today's sweep did not cover."""

from collections.abc import Sequence

from steamstore.errors import ShapeError
from steamstore.frontier.fleet import Fleet
from steamstore.frontier.tasks import Task
from steamstore.items import Kind, Listing, ProductKey
from steamstore.steam.batch import ITEMS_SIZE, items_path, read_items_reply
from steamstore.storage.bulk import chunks
from steamstore.storage.progress import unswept_ids
from steamstore.worker.sweeper import Sweeper


class PricesSpider(Sweeper):
    name = "prices"

    def seed(self, *, is_recovery: bool) -> None:
        """The work is planned from SQL whenever the queue is empty."""

    def refill(self) -> bool:
        if any(worker["spider"] == "catalog" for worker in Fleet(self.redis).workers()):
            return True
        for country in self.config.countries:
            tasks = [
                _task(country, kind, ids)
                for kind in Kind
                for ids in chunks(self.database.read(unswept_ids, kind, country, self.day), ITEMS_SIZE)
            ]
            # Workers that plan at different moments cut different batches, so only one plan may be taken.
            if tasks and self.ledger.push(tasks, only_if_idle=True):
                return True
        return self.work_left() > 0

    def path_for(self, task: Task) -> str:
        return items_path(_keys(task), country=task.data["country"], language=self.config.language)

    def size_of(self, task: Task) -> int:
        return len(task.data["ids"])

    def halves_of(self, task: Task) -> list[Task]:
        ids = task.data["ids"]
        halves = (ids[: len(ids) // 2], ids[len(ids) // 2 :])
        return [_task(task.data["country"], task.data["kind"], half) for half in halves]

    def listings_in(self, task: Task, body: bytes) -> list[Listing]:
        found = {listing.key: listing for listing in read_items_reply(body, task.data["country"])}
        keys = _keys(task)
        if found and not any(key in found for key in keys):
            raise ShapeError("the reply is about other products than were asked for")
        # A product that the reply leaves out is unknown to the endpoint, and is not asked about again today.
        return [found.get(key) or Listing(key=key) for key in keys]


def _task(country: str, kind: str, ids: Sequence[int]) -> Task:
    return Task("GetItems", {"country": country, "kind": str(kind), "ids": list(ids)})


def _keys(task: Task) -> list[ProductKey]:
    return [ProductKey(Kind(task.data["kind"]), each) for each in task.data["ids"]]
