"""`scrapy crawl prices`: ask by id for the prices that today's walks did not give."""

from collections import Counter

from steamstore.errors import EndpointError, ShapeError
from steamstore.frontier.fleet import Fleet
from steamstore.items import Findings
from steamstore.spiders.sweeps.agenda import Agenda, Steps, SweepPart
from steamstore.spiders.sweeps.base import Sweeper
from steamstore.spiders.sweeps.walks import Batch
from steamstore.steam.routes.sources import ITEMS, Source
from steamstore.storage.progress import count_products

# A product that Steam never answers for must not fail every day's sweep.
TOLERATED_SHARE = 0.001


class PricesSpider(Sweeper):
    name = "prices"
    api_source = ITEMS

    def refill(self) -> bool:
        """A running catalogue sweep is waited for, as its rows price most apps at no further cost."""
        if self.agenda and self.agenda.part.includes(SweepPart.MAIN):
            workers = Fleet(self.worker.redis).workers()
            if any(worker["spider"] == "catalog" for worker in workers):
                return True
        return super().refill()

    def steps(self, agenda: Agenda) -> Steps:
        return agenda.prices()

    def left(self, agenda: Agenda) -> Counter[Source]:
        return agenda.prices_left()

    def failure(self, agenda: Agenda, left: Counter[Source]) -> EndpointError | None:
        is_answering = all(
            self.health.is_usable(source) and not self.health.is_missing(source) for source in left
        )
        if is_answering and left.total() <= TOLERATED_SHARE * self.database.read(count_products):
            self.logger.warning("%d prices stay due, as the store gives no answer for them", left.total())
            return None
        return super().failure(agenda, left)

    def accept(self, batch: Batch, findings: Findings) -> bool:
        answered = {listing.key.id for sweep in findings.sweeps for listing in sweep.listings}
        if batch.is_recheck and answered.isdisjoint(batch.ids):
            raise ShapeError("the reply has no answer for any product")
        return True
