"""Whether an app is released, and the months since."""

from datetime import date

from sqlalchemy import ColumnElement, or_, true

from steamstore.storage.schema.products import apps


def month_number(day: date) -> int:
    return 12 * day.year + day.month - 1


def months_between(first: date, last: date) -> list[date]:
    """From the month of `first` to that of `last`."""
    return [date(n // 12, n % 12 + 1, 1) for n in range(month_number(first), month_number(last) + 1)]


def is_coming(today: date) -> ColumnElement[bool]:
    return or_(apps.c.is_coming_soon == true(), apps.c.release_date > today)
