"""How a day's requests are divided, and how fresh that keeps each part of the copy."""

import math
from dataclasses import dataclass, fields, replace
from typing import Self

from steamstore.spiders.demand.agenda import DEMAND_SHARE, MOST_WISHLISTED, ROUNDS
from steamstore.spiders.store import USUAL_BUDGET
from steamstore.spiders.sweeps.agenda import ROTATION_PAGES, Agenda, Allowance
from steamstore.spiders.sweeps.due_prices import RECHECK_DAYS
from steamstore.spiders.sweeps.walks import (
    API_CATALOGUE,
    BUNDLE_IDS,
    BUNDLE_WALK_DAYS,
    CATALOGUE,
    RECORDED_BUNDLE_ID,
    SALES,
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
# Where the full sweeps do not fit, the other countries' lists of sales are walked only if they cost no more.
SALES_ABROAD_SHARE = 0.05
# The first country's changes say what to ask the others, so it is swept daily if that fits in this share.
FIRST_COUNTRY_SHARE = 0.75
# Of the paid apps: on sale on an ordinary day and in a seasonal sale, and changing price on an ordinary day.
USUALLY_ON_SALE, SEASONALLY_ON_SALE, CHANGING_DAILY = 0.05, 0.4, 0.02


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
        # The list has today's number before the sales that have ended are asked about.
        on_sale = None if agenda.uses_api else agenda.progress(SALES, country).total
        listed_sales = {} if on_sale is None else {"apps_on_sale": on_sale}
        walks = [[agenda.progress(walk, country) for walk in group] for group in (CATALOGUE, [API_CATALOGUE])]
        if any(all(each.was_ever_finished() for each in group) for group in walks):
            highest = agenda.progress(BUNDLE_IDS, country).total or 0
            return cls(**counts | listed_sales, highest_bundle_id=highest, is_assumed=False)
        listed = max(sum(each.total or 0 for each in group) for group in walks)
        scale = listed / cls.apps or 1
        sizes = {each.name: round(each.default * scale) for each in fields(cls) if type(each.default) is int}
        return cls(**sizes | listed_sales | {"watched": counts["watched"]}, is_assumed=True)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Requests a day. Each part's cost is what one full round of it takes."""

    size: StoreSize
    budget: float
    countries: int
    uses_api: bool
    changing: float = CHANGING_DAILY
    """The share of the paid apps whose price changes that day."""

    def on_an_ordinary_day(self) -> Self:
        is_seasonal = self.size.apps_on_sale > SEASONALLY_ON_SALE / 2 * self.size.paid_apps
        return self._with_sales(USUALLY_ON_SALE) if is_seasonal else self

    def in_a_seasonal_sale(self) -> Self:
        return self._with_sales(SEASONALLY_ON_SALE)

    def as_a_seasonal_sale_begins(self) -> Self:
        """The day after it costs as much."""
        return replace(self.in_a_seasonal_sale(), changing=SEASONALLY_ON_SALE + CHANGING_DAILY)

    def _with_sales(self, share: float) -> Self:
        return replace(self, size=replace(self.size, apps_on_sale=round(share * self.size.paid_apps)))

    @property
    def follows_first(self) -> bool:
        """Whether the other countries are asked about the first's changes, as the full sweeps do not fit."""
        if self.uses_api or self.countries == 1:
            return False
        prices = self.first_prices_cost + (self.countries - 1) * self._all_prices_abroad
        full = self.catalogue_cost + self.rotation_cost + prices
        return full > self._room_after(self._sales_lists_cost(self.countries))

    @property
    def walks_sales_abroad(self) -> bool:
        pages = (self.countries - 1) * math.ceil(self.size.apps_on_sale / SEARCH.size)
        return not self.follows_first or pages <= SALES_ABROAD_SHARE * self.budget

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
        return self._sales_lists_cost(self.countries if self.walks_sales_abroad else 1) + self.changes_cost

    def _sales_lists_cost(self, countries: int) -> int:
        pages = self.size.apps_on_sale / SEARCH.size
        each = math.ceil(pages) + math.ceil(pages * (DOUBTFUL_SHARE + ENDED_SALES_SHARE))
        return countries * each + TOP_SELLERS.most_rows // SEARCH.size + 1

    @property
    def changes_cost(self) -> int:
        """Asking the other countries about the first's changes: after its sales, and after its catalogue."""
        if not self.follows_first:
            return 0
        size = self.size
        apps = 0 if self.walks_sales_abroad else math.ceil(self.changing * size.paid_apps / APP_DETAILS.size)
        # A bundle changes with any of its parts, of which it has at least two.
        bundles = math.ceil((1 - (1 - self.changing) ** 2) * size.bundles / BUNDLES.size)
        subs = math.ceil(self.changing * size.subs / SUBS.size)
        return (self.countries - 1) * (apps + bundles + subs + 2)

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
        abroad = self._round_abroad if self.follows_first else self._all_prices_abroad
        return self.first_prices_cost + (self.countries - 1) * abroad

    @property
    def first_prices_cost(self) -> int:
        """Its search prices the apps, but for those in doubt."""
        return self._prices_with(self.size.apps * DOUBTFUL_SHARE, self.size.own_subs / RECHECK_DAYS)

    @property
    def _all_prices_abroad(self) -> int:
        size = self.size
        return self._prices_with(size.paid_apps - size.apps_on_sale, size.own_subs / RECHECK_DAYS)

    @property
    def _round_abroad(self) -> int:
        """Sales are part of it, and of the own subs only those that pages have yet to name."""
        size = self.size
        return self._prices_with(size.paid_apps, max(0, size.paid_apps - size.own_subs))

    def _prices_with(self, apps: float, own_subs: float) -> int:
        """In one country."""
        size = self.size
        if self.uses_api:
            return math.ceil((size.bundles + size.subs + size.own_subs) / ITEMS.size)
        packages = math.ceil(size.bundles / BUNDLES.size) + math.ceil((size.subs + own_subs) / SUBS.size)
        return packages + math.ceil(apps / APP_DETAILS.size)

    @property
    def full_sweep_room(self) -> float:
        """What the catalogue, the prices and the rotation may take together."""
        return self._room_after(self.sales_cost)

    def _room_after(self, sales_cost: int) -> float:
        return max(SWEEP_SHARE * self.budget - sales_cost, LEAST_FULL_SWEEP_SHARE * self.budget)

    @property
    def first_cost(self) -> int:
        return self.catalogue_cost + self.first_prices_cost

    @property
    def abroad_cost(self) -> int:
        return self.rotation_cost + self.prices_cost - self.first_prices_cost

    @property
    def sweeps_first_daily(self) -> bool:
        return self.follows_first and self.first_cost <= FIRST_COUNTRY_SHARE * self.full_sweep_room

    @property
    def first_coverage(self) -> float:
        """The share of the catalogue and the first country's prices that is swept in a day."""
        return 1 if self.sweeps_first_daily else self.coverage

    @property
    def coverage(self) -> float:
        """The same for the other countries' prices and the rotation."""
        if self.sweeps_first_daily:
            return min(1, (self.full_sweep_room - self.first_cost) / self.abroad_cost)
        return min(1, self.full_sweep_room / max(1, self.first_cost + self.abroad_cost))

    @property
    def full_sweeps(self) -> float:
        return self.first_coverage * self.first_cost + self.coverage * self.abroad_cost

    @property
    def price_round_days(self) -> int:
        """Within which a change in one country alone is found."""
        return math.ceil(1 / self.coverage)

    @property
    def seasonal_round_days(self) -> int:
        """The same across a seasonal sale, whose first day and the day after it may go to its changes."""
        rounds = max(self.in_a_seasonal_sale().price_round_days, self.on_an_ordinary_day().price_round_days)
        return rounds + 2 * (self.as_a_seasonal_sale_begins().coverage < 1)

    def allowance(self, *, is_capped: bool = False) -> Allowance:
        if not self.follows_first:
            return Allowance()
        allowance = Allowance(follows_first=True, walks_sales=self.walks_sales_abroad)
        if not is_capped:
            return allowance
        sales = self.sales_cost - self._sales_lists_cost(1)
        return allowance._replace(
            requests=sales + math.ceil(self.coverage * self.abroad_cost),
            rotation_pages=math.ceil(self.coverage * self.rotation_cost),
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
        others = self.audit + self.watched_cost + self.sales_cost + self.full_sweeps + self.demand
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


def plan_for(agenda: Agenda, limit: float | None = None) -> Plan:
    budget = min(agenda.config.rate * SECONDS_A_DAY or math.inf, math.inf if limit is None else limit)
    countries = len(agenda.config.countries)
    return Plan(size=StoreSize.read(agenda), budget=budget, countries=countries, uses_api=agenda.uses_api)


def allowance_for(agenda: Agenda, limit: float | None, *, is_capped: bool = False) -> Allowance:
    if agenda.uses_api or len(agenda.config.countries) == 1:
        return Allowance()
    return plan_for(agenda, limit).allowance(is_capped=is_capped)
