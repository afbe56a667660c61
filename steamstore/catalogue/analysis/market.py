"""A part of the catalogue in figures: releases, what is coming, and prices, ratings and reviews."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Unicode, case, cast, extract, false, func, null, true

from steamstore.catalogue.analysis.copies import CopiesEstimate, estimate_label, multipliers, rounded
from steamstore.catalogue.analysis.upcoming import Upcoming, is_coming, months_between, upcoming
from steamstore.catalogue.search import Filters
from steamstore.catalogue.search.matching import (
    comparable_prices,
    compared_country,
    matching_conditions,
    select_where,
    usual_currency,
)
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.money import format_money
from steamstore.steam.consistency import SCORED_REVIEWS
from steamstore.storage.provenance import PARTIAL
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, apps

QUARTILES = {"lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75}


@dataclass(frozen=True, slots=True, kw_only=True)
class Band:
    low: int
    high: int | None
    """Inclusive, as `low` is. None where the last band has no end."""
    label: str
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Spread:
    """Quartiles are values that occur: the least that a quarter, half or three quarters do not exceed."""

    count: int
    """Of the products for which the figure is known."""
    lower_quartile: int | None
    median: int | None
    upper_quartile: int | None
    bands: list[Band]
    bounds: dict[str, str] = field(default_factory=dict)
    """`at_most` or `at_least`, by the name of each quartile that is not known exactly."""
    partial_count: int = 0
    """How many have only one language's reviews counted, and so may belong in a higher band."""

    def written(self, write: Callable[[int], str]) -> list[str]:
        """The three quartiles, each in the words of `write` and of its bound."""
        texts = []
        for name in QUARTILES:
            value, bound = getattr(self, name), self.bounds.get(name)
            text = write(value) + ("+" if bound else "")
            texts.append(f"under {write(value + 1)}" if bound == "at_most" else text)
        return texts


class Distribution:
    """How many products have each value."""

    def __init__(self, counts: Iterable[tuple[str | float, int]]) -> None:
        pairs = sorted((int(value), count) for value, count in counts)
        self._values = [value for value, _ in pairs]
        self._before = [0, *accumulate(count for _, count in pairs)]
        self.count = self._before[-1]

    def between(self, low: int, high: int | None) -> int:
        below_end = self.count if high is None else self._before[bisect_left(self._values, high + 1)]
        return below_end - self._before[bisect_left(self._values, low)]

    def quantile(self, share: float) -> int | None:
        return self._values[bisect_left(self._before, share * self.count) - 1] if self.count else None

    def spread(self, bands: Sequence[tuple[int, str]]) -> Spread:
        """`bands` has each one's lowest value and its label, in order."""
        highs = [*(low - 1 for low, _ in bands[1:]), None]
        return Spread(
            count=self.count,
            lower_quartile=self.quantile(0.25),
            median=self.quantile(0.5),
            upper_quartile=self.quantile(0.75),
            bands=[
                Band(low=low, high=high, label=label, count=self.between(low, high))
                for (low, label), high in zip(bands, highs, strict=True)
            ],
        )


SEPARATOR = "\x1f"
# Stands for the count of an app whose search row shows none, which means fewer than `SCORED_REVIEWS`.
TOO_FEW_TO_SHOW = -1
NO_UPPER_LIMIT = 10**15
RATING_BANDS = [(0, "0–39%"), *((low, f"{low}–{low + 9}%") for low in range(40, 90, 10)), (90, "90–100%")]
REVIEW_BANDS = [
    *((0, "0–9"), (10, "10–99"), (100, "100–999")),
    *((1000, "1,000–9,999"), (10_000, "10,000–99,999"), (100_000, "100,000 or more")),
]
# The limits of the price bands. They grow by powers of ten until they pass the median, as they must for yen.
PRICE_LIMITS = (2, 5, 10, 15, 20, 30, 50)


@dataclass(frozen=True, slots=True, kw_only=True)
class MonthCount:
    month: date
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Market:
    total: int
    country: str | None
    currency: str
    released: int
    """Of those whose day of release is known."""
    releases: list[MonthCount]
    """Every month from the first release to the present one."""
    upcoming: Upcoming
    free: int
    price: Spread
    """The regular prices, in hundredths, of those that are sold in `country` and are not free."""
    rating: Spread
    reviews: Spread
    """Of released apps."""
    median_copies_sold: CopiesEstimate | None
    """Of the released apps among those of `price`."""


class _Reviewed(NamedTuple):
    """The apps that share a number of reviews, which lies between `least` and `most`, and a year."""

    least: int
    most: int
    year: int | None
    is_paid: bool
    apps: int


def describe_market(connection: Connection, config: Config, filters: Filters) -> Market:
    """Of apps, unless `filters` names another kind, which has only prices."""
    kind = filters.kind or Kind.APP
    country = compared_country(connection, config, filters)
    shown = replace(filters, kind=kind, country=country).for_display()
    price = case((PRODUCTS[kind].c.is_active == true(), current_prices.c.regular))
    columns = _app_columns(config.clock.now().date(), price) if kind is Kind.APP else {}
    columns["price"] = price
    conditions = matching_conditions(connection, config, shown).get(kind, [false()])
    joined, prices = map(_joined, columns.values()), comparable_prices(connection, country)
    total, *texts = connection.execute(
        select_where(kind, conditions, func.count(), *joined, prices=prices)
    ).one()
    # For each column, how many products have each value.
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for name, text in zip(columns, texts, strict=True):
        tallies[name].update(text.split(SEPARATOR) if text else ())
    currency = usual_currency(connection, country)
    free, paid = tallies["price"].pop("0", 0), Distribution(tallies["price"].items())
    reviewed = [_reviewed(text, count) for text, count in tallies["reviews"].items()]
    return Market(
        total=total,
        country=country,
        currency=currency,
        released=tallies["released_on"].total(),
        releases=_by_month(tallies["released_on"], config.clock.now().date()),
        upcoming=upcoming(connection, config, shown, tallies["due_on"], tallies["due_text"]),
        free=free,
        price=paid.spread(_price_bands(paid.quantile(0.5) or 0, currency)),
        rating=Distribution(tallies["rating"].items()).spread(RATING_BANDS),
        reviews=_review_spread(reviewed),
        median_copies_sold=_median_copies(config, [each for each in reviewed if each.is_paid]),
    )


def _review_column(today: date, price: ColumnElement[Any]) -> ColumnElement[str]:
    """What `_reviewed` reads. Null for an unreleased app, or if nothing has told of its reviews."""
    app = apps.c
    is_released = (app.is_coming_soon == false()) | app.release_date.is_not(None)
    count = case(
        (is_coming(today), cast(null(), app.review_count.type)),
        (app.review_count.is_not(None), app.review_count),
        (is_released & app.listed_on.is_not(None), TOO_FEW_TO_SHOW),
    )
    year = case((price > 0, func.coalesce(extract("year", app.release_date), 0)), else_=-1)
    is_partial = case((app.review_source == PARTIAL, 1), else_=0)
    return cast(count, Unicode()) + " " + cast(is_partial, Unicode()) + " " + cast(year, Unicode())


def _reviewed(text: str, app_count: int) -> _Reviewed:
    # The year is 0 if it is not known, and -1 for an app that is not sold for money.
    count, is_partial, year = map(int, text.split())
    most = SCORED_REVIEWS - 1 if count == TOO_FEW_TO_SHOW else NO_UPPER_LIMIT if is_partial else count
    return _Reviewed(max(count, 0), most, year if year > 0 else None, year >= 0, app_count)


def _review_spread(reviewed: list[_Reviewed]) -> Spread:
    """A quartile is exact if it is the same whether every app has the least or the most that it may have."""
    least = Distribution((each.least, each.apps) for each in reviewed)
    most = Distribution((each.most, each.apps) for each in reviewed)
    bounds = {
        name: "at_most" if (most.quantile(share) or 0) < SCORED_REVIEWS else "at_least"
        for name, share in QUARTILES.items()
        if least.quantile(share) != most.quantile(share)
    }
    changes: dict[str, Any] = {name: SCORED_REVIEWS - 1 for name in bounds if bounds[name] == "at_most"}
    partial_count = most.between(NO_UPPER_LIMIT, None)
    return replace(least.spread(REVIEW_BANDS), bounds=bounds, partial_count=partial_count, **changes)


def _median_copies(config: Config, paid: list[_Reviewed]) -> CopiesEstimate | None:
    """From the median of the apps' low estimates to that of their high ones."""
    reviews = _review_spread(paid)
    if not reviews.median:
        return None
    by_year = {year: multipliers(config, [year]) for year in {each.year for each in paid}}

    def median(copies: Callable[[_Reviewed], float]) -> int:
        return rounded(Distribution((copies(each), each.apps) for each in paid).quantile(0.5) or 0)

    high = median(
        lambda each: (each.most if each.most < NO_UPPER_LIMIT else each.least) * by_year[each.year][1]
    )
    copies_per_review = multipliers(config, list(by_year))
    return CopiesEstimate(
        low=median(lambda each: each.least * by_year[each.year][0]),
        high=high,
        review_count=reviews.median,
        copies_per_review=copies_per_review,
        label=estimate_label(config, copies_per_review),
        is_lower_bound=high < median(lambda each: each.most * by_year[each.year][1]),
    )


def _joined(column: ColumnElement[Any]) -> ColumnElement[str]:
    """All of a column's values but nulls, as one text.

    Counting from that is several times faster than reading a row for each product, or than a GROUP BY for
    each column. The cast lifts SQL Server's limit of 8,000 bytes.
    """
    return func.aggregate_strings(cast(column, Unicode()), SEPARATOR)


def _app_columns(today: date, price: ColumnElement[Any]) -> dict[str, ColumnElement[Any]]:
    app = apps.c
    is_announced = is_coming(today) & (app.is_active == true())
    is_undated = (app.is_coming_soon == true()) & (app.is_active == true()) & app.release_date.is_(None)
    return {
        "released_on": case((is_coming(today), cast(null(), app.release_date.type)), else_=app.release_date),
        "due_on": case((is_announced, app.release_date)),
        "due_text": case((is_undated, func.coalesce(app.release_text, "?"))),
        "rating": case((is_coming(today), cast(null(), app.review_percent.type)), else_=app.review_percent),
        "reviews": _review_column(today, price),
    }


def _price_bands(median: int, currency: str) -> list[tuple[int, str]]:
    unit = 100
    while median > PRICE_LIMITS[-1] * unit:
        unit *= 10
    limits = [each * unit for each in PRICE_LIMITS]
    bands = [
        (low + 1, f"{format_money(low, currency)}–{format_money(high, currency)}")
        for low, high in pairwise([0, *limits])
    ]
    return [*bands, (limits[-1] + 1, f"Over {format_money(limits[-1], currency)}")]


def _by_month(days: Counter[str], today: date) -> list[MonthCount]:
    counts: Counter[str] = Counter()
    for day, count in days.items():
        counts[day[:7]] += count
    months = months_between(date.fromisoformat(min(days)), today) if days else []
    return [MonthCount(month=month, count=counts[month.isoformat()[:7]]) for month in months]
