"""Calendar months, each named by its first day."""

from datetime import date


def month_number(day: date) -> int:
    return 12 * day.year + day.month - 1


def months_between(first: date, last: date) -> list[date]:
    """From the month of `first` to that of `last`."""
    return [date(n // 12, n % 12 + 1, 1) for n in range(month_number(first), month_number(last) + 1)]
