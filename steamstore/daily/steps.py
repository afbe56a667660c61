"""The crawls that a daily run is made of."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from scrapy.crawler import Crawler


class Step(NamedTuple):
    title: str
    spider: str
    arguments: Mapping[str, str] = {}

    @property
    def is_sweep(self) -> bool:
        return self.spider in ("catalog", "prices")

    def given(self, **arguments: object) -> "Step":
        return self._replace(
            arguments={**self.arguments, **{name: str(each) for name, each in arguments.items()}}
        )


AUDIT = Step("Audit", "audit")
WATCHED_PRICES = Step("Watched prices", "prices", {"part": "watched"})
SALES = Step("Sales", "catalog", {"part": "sales"})
SALE_PRICES = Step("Sale prices", "prices", {"part": "sales"})
CATALOGUE = Step("Catalogue", "catalog")
PRICES = Step("Prices", "prices")
DEMAND = Step("Demand", "demand")
PAGES_MEANWHILE = Step("Pages", "apps")

SWEEPS = (CATALOGUE, PRICES)
PAGES = (
    Step("Pages", "store", {"due": "true"}),
    # For rows that are off the allowlist, or were in other workers' hands when the explorer met them.
    *(Step(f"Other {name}", name) for name in ("apps", "bundles", "subs")),
)


class Observer(Protocol):
    def began(self, step: Step, crawler: Crawler) -> None: ...

    def ended(self, step: Step, crawler: Crawler) -> None: ...

    def warn(self, message: str) -> None: ...
