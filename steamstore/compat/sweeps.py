"""Methods that `catalog` and `prices` had before their requests were described by `Batch`."""

from steamstore.frontier.tasks import Task
from steamstore.items import Listing
from steamstore.steam.response import Page
from steamstore.sweeping.batches import Batch
from steamstore.sweeping.spider import Sweeper

OLDEST_AGE = 200


def _batch(self: Sweeper, task: Task) -> Batch:
    """A task that was named after its endpoint, `Query` or `GetItems`, is for the spider's API source."""
    return Batch.of(task if task.url.islower() else Task(self.api_source.name, task.data))


def path_for(self: Sweeper, task: Task) -> str:
    return _batch(self, task).path(self.config.language)


def size_of(self: Sweeper, task: Task) -> int:
    return _batch(self, task).size


def halves_of(self: Sweeper, task: Task) -> list[Task]:
    return [half.task() for half in _batch(self, task).halves()]


def listings_in(self: Sweeper, task: Task, body: bytes) -> list[Listing]:
    batch = _batch(self, task)
    page = Page(
        url=path_for(self, task),
        status=200,
        body=body,
        fetched_at=self.config.clock.now(),
        day=self.day,
        price_day=self.day,
        purpose=batch.source_name,
        country=batch.country,
        asked=batch.keys,
    )
    return [listing for sweep in batch.source.read(page).sweeps for listing in sweep.listings]
