"""When the products that are not yet released are due."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, Connection, or_, true

from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.search import Filters, ProductSummary
from steamstore.catalogue.search.matching import select_matching
from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.steam.periods import read_period
from steamstore.storage.schema.products import apps


def month_number(day: date) -> int:
    return 12 * day.year + day.month - 1


def months_between(first: date, last: date) -> list[date]:
    """From the month of `first` to that of `last`."""
    return [date(n // 12, n % 12 + 1, 1) for n in range(month_number(first), month_number(last) + 1)]


NEXT_RELEASES = 10
MONTHS_AHEAD = 12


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


def is_coming(today: date) -> ColumnElement[bool]:
    return or_(apps.c.is_coming_soon == true(), apps.c.release_date > today)


def upcoming(
    connection: Connection, config: Config, filters: Filters, days: Counter[str], texts: Counter[str]
) -> Upcoming:
    """`days` counts the announced apps that are due on each ISO date, and `texts` those with no day."""
    today = config.clock.now().date()
    ahead = {day: count for text, count in sorted(days.items()) if (day := date.fromisoformat(text)) >= today}
    due: Counter[tuple[date, int, str]] = Counter()
    for day, count in ahead.items():
        due[_period(day, day, today)] += count
    for text, count in texts.items():
        if (period := read_period(text)) and period[1] >= today:
            due[_period(*period, today)] += count
    periods = [Due(period=label, count=count) for (*_, label), count in sorted(due.items())]
    total = days.total() + texts.total()
    if undated := total - due.total():
        periods.append(Due(period="No date", count=undated))
    keys = _next_releases(connection, config, filters, today) if ahead else []
    products = load_summaries(connection, config, keys, filters.country)
    return Upcoming(count=total, periods=periods, next=[products[key] for key in keys])


def _next_releases(connection: Connection, config: Config, filters: Filters, today: date) -> list[ProductKey]:
    app = apps.c
    query = select_matching(connection, config, filters, Kind.APP, app.id)
    query = query.where(app.release_date >= today, is_coming(today), app.is_active == true())
    ids = connection.scalars(query.order_by(app.release_date, app.id).limit(NEXT_RELEASES))
    return [ProductKey(Kind.APP, each) for each in ids]


def _period(first: date, last: date, today: date) -> tuple[date, int, str]:
    """Its last month, its length in months and its label, which sorts a quarter after its three months."""
    if month_number(first) - month_number(today) >= MONTHS_AHEAD:
        return date.max, 0, "Later"
    months = month_number(last) - month_number(first) + 1
    labels = {1: f"{first:%b %Y}", 3: f"Q{last.month // 3} {first.year}"}
    return last.replace(day=1), months, labels.get(months, str(first.year))
