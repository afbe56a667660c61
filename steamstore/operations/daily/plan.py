"""How a day's requests are divided, and how fresh that keeps each part of the copy."""

import math
from dataclasses import dataclass, fields
from typing import Self

from steamstore.spiders.demand.agenda import DEMAND_SHARE, MOST_WISHLISTED, ROUNDS
from steamstore.spiders.store import USUAL_BUDGET
from steamstore.spiders.sweeps.agenda import ROTATION_PAGES, Agenda
from steamstore.spiders.sweeps.due_prices import RECHECK_DAYS
from steamstore.spiders.sweeps.walks import (
    API_CATALOGUE,
    BUNDLE_IDS,
    BUNDLE_WALK_DAYS,
    CATALOGUE,
    RECORDED_BUNDLE_ID,
    TOP_SELLERS,
    bundle_id_pages,
)
from steamstore.steam.routes.sources import APP_DETAILS, BUNDLES, ITEMS, QUERY, SEARCH, SUBS
from steamstore.storage.progress import count_catalogue
from steamstore.worker.due import OVERDUE_DAYS
from steamstore.worker.work import BROWSE_SHARE, SECONDS_A_DAY

SWEEP_SHARE = 0.5
# Left to the full sweeps even when the sales alone take more than the sweeps' share.
LEAST_FULL_SWEEP_SHARE = 0.1
AUDIT_SHARE = 0.01
# Enough to show a fault in any source, if a tenth of the budget allows it. Under the second, none would show.
SMALL_AUDIT, SMALLEST_AUDIT = 24, 5
# Rows whose price must be confirmed by id: those that show a bundle's, and sales that have ended.
DOUBTFUL_SHARE = 0.02
ENDED_SALES_SHARE = 0.15


@dataclass(frozen=True, kw_only=True)
class StoreSize:
    """The defaults are the size of the real store, which is assumed until its catalogue has been walked."""

    apps: int = 260_000
    paid_apps: int = 156_000
    apps_on_sale: int = 8_000
    bundles: int = 13_000
    highest_bundle_id: int = RECORDED_BUNDLE_ID
    subs: int = 5_000
    """Without apps' own."""
    own_subs: int = 156_000
    watched: int = 0
    is_assumed: bool = True

    @classmethod
    def read(cls, agenda: Agenda) -> Self:
        country = agenda.config.country
        counts = agenda.database.read(count_catalogue, country)
        walks = [[agenda.progress(walk, country) for walk in group] for group in (CATALOGUE, [API_CATALOGUE])]
        if any(all(each.was_ever_finished() for each in group) for group in walks):
            highest = agenda.progress(BUNDLE_IDS, country).total or 0
            return cls(**counts, highest_bundle_id=highest, is_assumed=False)
        listed = max(sum(each.total or 0 for each in group) for group in walks)
        scale = listed / cls.apps or 1
        sizes = {each.name: round(each.default * scale) for each in fields(cls) if type(each.default) is int}
        return cls(**sizes | {"watched": counts["watched"]}, is_assumed=True)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Requests a day. Each part's cost is what one full round of it takes."""

    size: StoreSize
    budget: float
    countries: int
    uses_api: bool

    @property
    def audit(self) -> int:
        return audit_cost(self.budget, self.size.apps)

    @property
    def watched_cost(self) -> int:
        return self.size.watched + self.countries * math.ceil(self.size.watched / APP_DETAILS.size)

    @property
    def sales_cost(self) -> int:
        if self.uses_api:
            return 0
        pages = self.size.apps_on_sale / SEARCH.size
        each = math.ceil(pages) + math.ceil(pages * (DOUBTFUL_SHARE + ENDED_SALES_SHARE))
        return self.countries * each + TOP_SELLERS.most_rows // SEARCH.size + 1

    @property
    def catalogue_cost(self) -> int:
        if self.uses_api:
            return self.countries * math.ceil(self.size.apps / QUERY.size)
        return self.search_cost + self.bundle_ids_cost

    @property
    def search_cost(self) -> int:
        """In one country."""
        return (self.size.apps + self.size.bundles) // SEARCH.size + len(CATALOGUE)

    @property
    def bundle_ids_cost(self) -> int:
        """On average, as most ids are asked only once a week."""
        daily, weekly = bundle_id_pages(self.size.highest_bundle_id)
        return 0 if self.uses_api else len(daily) + math.ceil(len(weekly) / BUNDLE_WALK_DAYS)

    @property
    def rotation_cost(self) -> int:
        return 0 if self.uses_api else min(ROTATION_PAGES, (self.countries - 1) * self.search_cost)

    @property
    def prices_cost(self) -> int:
        size = self.size
        if self.uses_api:
            return self.countries * math.ceil((size.bundles + size.subs + size.own_subs) / ITEMS.size)
        subs = size.subs + size.own_subs / RECHECK_DAYS
        packages = math.ceil(size.bundles / BUNDLES.size) + math.ceil(subs / SUBS.size)
        in_first = math.ceil(size.apps * DOUBTFUL_SHARE / APP_DETAILS.size)
        in_other = math.ceil((size.paid_apps - size.apps_on_sale) / APP_DETAILS.size)
        return self.countries * packages + in_first + (self.countries - 1) * in_other

    @property
    def full_sweep_room(self) -> float:
        """What the catalogue, the prices and the rotation may take together."""
        if self.budget == math.inf:
            return math.inf
        return max(SWEEP_SHARE * self.budget - self.sales_cost, LEAST_FULL_SWEEP_SHARE * self.budget)

    @property
    def coverage(self) -> float:
        """The share of a full sweep that is done in a day."""
        return min(
            1, self.full_sweep_room / max(1, self.catalogue_cost + self.rotation_cost + self.prices_cost)
        )

    @property
    def browse(self) -> float:
        return BROWSE_SHARE * self.budget

    @property
    def demand_cost(self) -> int:
        """At most: fewer apps may be popular. Downloads of reviews take what this leaves of the share."""
        rounds = [each for source, each in ROUNDS.items() if self.uses_api or not source.is_on_api_host]
        popular = sum(math.ceil(min(each.apps, self.size.apps) / each.days) for each in rounds)
        charts = (MOST_WISHLISTED.most_rows + self.uses_api * TOP_SELLERS.most_rows) // SEARCH.size
        return charts + len(rounds) * self.size.watched + popular

    @property
    def demand(self) -> float:
        return min(self.demand_cost, DEMAND_SHARE * self.budget)

    @property
    def pages(self) -> float:
        sweeps = self.coverage * (self.catalogue_cost + self.rotation_cost + self.prices_cost)
        others = self.audit + self.watched_cost + self.sales_cost + sweeps + self.demand
        return max(0, (1 - BROWSE_SHARE) * self.budget - others)

    @property
    def page_round_days(self) -> float:
        """How long it takes to read every page once, but for apps' own subs."""
        pages = self.size.apps + self.size.bundles + self.size.subs
        return max(1, math.ceil(pages / self.pages)) if self.pages else math.inf

    @property
    def stalest_page_days(self) -> float:
        """An overdue page waits for at most one round of other overdue pages."""
        return 1 if self.page_round_days == 1 else OVERDUE_DAYS + self.page_round_days


def audit_cost(budget: float, products: int) -> int:
    """A small catalogue needs only a small sample."""
    share = AUDIT_SHARE * min(budget, products, USUAL_BUDGET)
    requests = int(min(budget / 10, max(share, SMALL_AUDIT)))
    return requests if requests >= SMALLEST_AUDIT else 0


def plan_for(agenda: Agenda, limit: int | None = None) -> Plan:
    budget = min(agenda.config.rate * SECONDS_A_DAY or math.inf, math.inf if limit is None else limit)
    return Plan(
        size=StoreSize.read(agenda), budget=budget, countries=len(agenda.countries), uses_api=agenda.uses_api
    )
