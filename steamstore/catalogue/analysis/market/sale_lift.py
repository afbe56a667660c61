"""What a sale does: a game's reviews a day during it, against those of the week before.

Steam publishes no sales figures, so reviews stand in for purchases. A price history says when a price was
first seen, not when it began, so only the days on which the price is known count on either side.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby
from statistics import fmean, median
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from steamstore.catalogue.analysis.market.niche import Member
from steamstore.catalogue.analysis.market.spreads import FEWEST_GAMES
from steamstore.clock import price_day_of
from steamstore.items import Kind
from steamstore.storage.bulk import Row, chunks, select_in
from steamstore.storage.progress import crawled_days
from steamstore.storage.schema.demand import review_days, review_months
from steamstore.storage.schema.history import current_prices, prices

SALE_LIFT_NOTE = (
    "Reviews stand in for purchases, which Steam does not publish. The ratio is of a game's reviews a day "
    "during a sale to those of the week before it."
)
PERIOD = timedelta(days=365)
# Games with a review history are read in batches, the most reviewed first, until enough have had a sale.
GAMES_A_BATCH, ENOUGH_GAMES, MOST_GAMES = 200, 100, 1000
# A whole week, so that the day of the week makes no difference. It is looked for this far back.
DAYS_BEFORE, FEWEST_DAYS_BEFORE, LOOK_BACK_DAYS = 7, 3, 42
# With fewer, one review more or less would swing the ratio.
FEWEST_REVIEWS_A_DAY = 1
# Steam allows no longer one, so a discount that seems to last is two sales with no crawl between them.
LONGEST_SALE = timedelta(days=14)
_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class SaleLift:
    discount: int
    ratio: float
    """The median over the sales."""
    sales: int
    games: int


class Sale(NamedTuple):
    """It began after `regular_on`, filled the days from `first_day` to `last_day`, and ended by `over_on`."""

    discount: int
    regular_on: date | None
    """None if it was not seen to follow the regular price."""
    first_day: date
    last_day: date
    over_on: date


def sale_lift(connection: Connection, leading: Sequence[Member], country: str, today: date) -> list[SaleLift]:
    """By discount, the smallest first. `leading` are the games that have reviews, the most first."""
    fetched = set(connection.scalars(select(review_months.c.app_id).distinct()))
    ids = [each.id for each in leading if each.id in fetched and each.price != 0][:MOST_GAMES]
    ratios: dict[int, list[tuple[int, float]]] = defaultdict(list)
    measured = set()
    for batch in chunks(ids, GAMES_A_BATCH):
        for app_id, discount, ratio in _lifts(connection, batch, country, today - PERIOD):
            ratios[discount].append((app_id, ratio))
            measured.add(app_id)
        if len(measured) >= ENOUGH_GAMES:
            break
    return [
        SaleLift(
            discount=discount,
            ratio=round(median(ratio for _, ratio in seen), 2),
            sales=len(seen),
            games=games,
        )
        for discount, seen in sorted(ratios.items())
        if (games := len({app_id for app_id, _ in seen})) >= FEWEST_GAMES
    ]


def _lifts(
    connection: Connection, ids: Sequence[int], country: str, since: date
) -> Iterator[tuple[int, int, float]]:
    """The app, discount and ratio of each sale since that day that can be measured."""
    sales = _sales_by_game(connection, ids, country, since)
    for app_id, reviews in _reviews_by_day(connection, sales, since - LOOK_BACK_DAYS * _DAY):
        for sale in sales[app_id]:
            if sale.first_day >= since and (ratio := lift(sale, sales[app_id], reviews)) is not None:
                yield app_id, sale.discount, ratio


def lift(sale: Sale, all_sales: Sequence[Sale], reviews: Mapping[date, int]) -> float | None:
    """None if too little is known. A giveaway has none, as its copies are not bought."""
    if sale.regular_on is None or sale.discount == 100:
        return None
    earliest = sale.first_day - LOOK_BACK_DAYS * _DAY
    perhaps_on_sale = {
        day
        for each in all_sales
        if each.first_day < sale.first_day
        for day in _days(max(each.regular_on or each.first_day, earliest), each.over_on)
    }

    def whole_days(first: date, last: date) -> list[date]:
        # A fetch's own day was not over. No day follows it until a later fetch has replaced it.
        return [day for day in _days(first, last) if day in reviews and day + _DAY in reviews]

    # The sale may have begun on the evening of `regular_on`.
    regular_days = (day for day in whole_days(earliest, sale.regular_on - _DAY) if day not in perhaps_on_sale)
    before = [reviews[day] for day in regular_days][-DAYS_BEFORE:]
    during = [reviews[day] for day in whole_days(sale.first_day, sale.last_day)]
    if not during or len(before) < FEWEST_DAYS_BEFORE or fmean(before) < FEWEST_REVIEWS_A_DAY:
        return None
    return fmean(during) / fmean(before)


def sales_in(history: Sequence[Row], last_seen_at: datetime | None, swept: Sequence[date]) -> Iterator[Sale]:
    """Of one country's prices, oldest first. `swept` are the days on which the store's sales were read."""

    def seen_before(day: date) -> date:
        place = bisect_left(swept, day)
        return swept[place - 1] if place else day - _DAY

    spells = [(discount, list(rows)) for discount, rows in groupby(history, _discount)]
    for place, (discount, rows) in enumerate(spells):
        if not discount:
            continue
        seen_at = rows[0]["valid_from"]
        # Prices turn in the evening of a UTC day, so most of a sale's first day has the regular price.
        first_day = price_day_of(seen_at) + _DAY
        if place + 1 < len(spells):
            over_on = spells[place + 1][1][0]["valid_from"].date()
            last_day = seen_before(over_on)
        else:
            over_on, last_day = date.max, (last_seen_at or rows[-1]["valid_from"]).date()
        last_day = min(last_day, first_day + LONGEST_SALE)
        if ends_at := rows[0]["sale_ends_at"]:
            last_day = min(over_on, ends_at.date()) - _DAY
        if ends_at := rows[-1]["sale_ends_at"]:
            over_on = min(over_on, ends_at.date())
        follows_regular = place > 0 and spells[place - 1][0] == 0
        regular_on = seen_before(seen_at.date()) if follows_regular else None
        yield Sale(discount, regular_on, first_day, last_day, over_on)


def _discount(row: Row) -> int | None:
    """None if it is free or not for sale. The store rounds a price down, so half of 0.99 is 50.5% off."""
    if not row["regular"] or row["final"] is None:
        return None
    percent: float = 100 * max(row["regular"] - row["final"], 0) / row["regular"]
    return int(percent) if int(percent) % 5 == 0 else round(percent)


def _sales_by_game(
    connection: Connection, ids: Sequence[int], country: str, since: date
) -> dict[int, list[Sale]]:
    """Of those that have had a sale since that day."""
    own = {"kind": Kind.APP.value, "country": country}
    query = select(*prices.c["product_id", "valid_from", "regular", "final", "sale_ends_at"]).filter_by(**own)
    rows = select_in(connection, query.order_by("product_id", "valid_from"), prices.c.product_id, ids)
    query = select(*current_prices.c["product_id", "seen_at"]).filter_by(**own)
    current = select_in(connection, query, current_prices.c.product_id, ids)
    last_seen = {row["product_id"]: row["seen_at"] for row in current}
    swept = sorted(crawled_days(connection, "catalog"))
    sales = {
        app_id: list(sales_in(list(history), last_seen.get(app_id), swept))
        for app_id, history in groupby(rows, lambda row: row["product_id"])
    }
    return {app_id: found for app_id, found in sales.items() if found and found[-1].first_day >= since}


def _reviews_by_day(
    connection: Connection, ids: Collection[int], since: date
) -> Iterator[tuple[int, dict[date, int]]]:
    counts = review_days.c
    query = select(counts.day, counts.up + counts.down).where(
        counts.app_id == bindparam("id"), counts.day >= since
    )
    for app_id in ids:
        yield app_id, dict(connection.execute(query, {"id": app_id}).all())


def _days(first: date, last: date) -> Iterator[date]:
    return (first + _DAY * n for n in range((last - first).days + 1))
