"""A niche's announced games: when each is due, how wanted it is, and how often it has been put off."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from heapq import nsmallest
from math import inf

from sqlalchemy import Connection, func, select

from steamstore.catalogue.analysis.market.niche import Member
from steamstore.catalogue.analysis.releases import month_number
from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.search import ProductSummary
from steamstore.config import Config
from steamstore.items import Kind, ProductKey, StoreChart
from steamstore.steam.periods import read_period
from steamstore.storage.bulk import select_in
from steamstore.storage.history_rules import RELEASE, ChangeKind
from steamstore.storage.schema.demand import ranks
from steamstore.storage.schema.history import field_history

NEXT_RELEASES = 10
MONTHS_AHEAD = 12
# Up to this many rivals are all listed. Of more, only each period's first few are.
MOST_RIVALS, MOST_IN_A_PERIOD = 50, 4
OLDEST_RANK = timedelta(days=14)


@dataclass(frozen=True, slots=True, kw_only=True)
class Due:
    period: str
    """A month, quarter or year, as exact as the store is; `Later`; or `No date`, also for a missed one."""
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Upcoming:
    count: int
    periods: list[Due]
    next: list[ProductSummary]
    """The first few that have a day."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Rival:
    product: ProductSummary
    wishlist_rank: int | None
    """In the store's chart of the most wishlisted, of which the first 500 are read."""
    slips: int
    """How often its release has been put off since this database first saw it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RivalsDue:
    period: str
    count: int
    games: list[Rival]
    """The most wishlisted first, and then the soonest."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Rivals:
    count: int
    ranked_on: date | None
    """The day of the wishlist ranks. None if the chart has not been read lately."""
    periods: list[RivalsDue]

    @property
    def listed(self) -> int:
        return sum(len(due.games) for due in self.periods)


def upcoming(connection: Connection, config: Config, announced: Sequence[Member], country: str) -> Upcoming:
    today = config.clock.today()
    dated = ((day, each.id) for each in announced if (day := each.release_date) and day >= today)
    keys = [ProductKey(Kind.APP, app_id) for _, app_id in nsmallest(NEXT_RELEASES, dated)]
    products = load_summaries(connection, config, keys, country)
    periods = [Due(period=label, count=len(due)) for label, due in _by_period(announced, today).items()]
    return Upcoming(count=len(announced), periods=periods, next=[products[key] for key in keys])


def announced_rivals(
    connection: Connection, config: Config, announced: Sequence[Member], country: str
) -> Rivals:
    today = config.clock.today()
    ranked_on, rank_of = _wishlist_ranks(connection, today)
    periods = _by_period(announced, today)
    most = MOST_RIVALS if len(announced) <= MOST_RIVALS else MOST_IN_A_PERIOD

    def order(game: Member) -> tuple[float, date, int]:
        return rank_of.get(game.id, inf), game.release_date or date.max, game.id

    listed = {name: [each.id for each in nsmallest(most, due, order)] for name, due in periods.items()}
    keys = {each: ProductKey(Kind.APP, each) for ids in listed.values() for each in ids}
    products, slips = load_summaries(connection, config, keys.values(), country), _slips(connection, keys)

    def rival(app_id: int) -> Rival:
        return Rival(
            product=products[keys[app_id]], wishlist_rank=rank_of.get(app_id), slips=slips.get(app_id, 0)
        )

    return Rivals(
        count=len(announced),
        ranked_on=ranked_on,
        periods=[
            RivalsDue(period=period, count=len(periods[period]), games=list(map(rival, ids)))
            for period, ids in listed.items()
        ],
    )


def _by_period(announced: Iterable[Member], today: date) -> dict[str, list[Member]]:
    """Under the labels that `Due.period` describes, the soonest first."""

    @cache
    def period_of(day: date | None, text: str | None) -> tuple[date, int, str]:
        days = (day, day) if day else read_period(text or "")
        return _period(*days, today) if days and days[1] >= today else (date.max, 1, "No date")

    periods = defaultdict(list)
    for each in announced:
        periods[period_of(each.release_date, each.release_text)].append(each)
    return {period[-1]: periods[period] for period in sorted(periods)}


def _period(first: date, last: date, today: date) -> tuple[date, int, str]:
    """Its last month, its length in months and its label, which sorts a quarter after its three months."""
    if month_number(first) - month_number(today) >= MONTHS_AHEAD:
        return date.max, 0, "Later"
    months = month_number(last) - month_number(first) + 1
    labels = {1: f"{first:%b %Y}", 3: f"Q{last.month // 3} {first.year}"}
    return last.replace(day=1), months, labels.get(months, str(first.year))


def _wishlist_ranks(connection: Connection, today: date) -> tuple[date | None, dict[int, int]]:
    is_recent = (ranks.c.chart == StoreChart.MOST_WISHLISTED.value) & (ranks.c.day >= today - OLDEST_RANK)
    day = connection.scalar(select(func.max(ranks.c.day)).where(is_recent))
    if day is None:
        return None, {}
    # A chart that moves while it is read can show an app on two of its pages.
    query = select(ranks.c.app_id, func.min(ranks.c.rank)).where(is_recent, ranks.c.day == day)
    return day, dict(connection.execute(query.group_by(ranks.c.app_id)).all())


def _slips(connection: Connection, ids: Collection[int]) -> dict[int, int]:
    past = field_history.c
    query = select(past.product_id, func.count().label("slips")).group_by(past.product_id)
    query = query.filter_by(kind=Kind.APP.value, field=RELEASE, change=ChangeKind.DELAYED.value)
    return {row["product_id"]: row["slips"] for row in select_in(connection, query, past.product_id, ids)}
