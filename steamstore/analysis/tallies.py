"""Counts the values of several columns in one pass over their rows.

The database joins each column into one text. For 260,000 products that is several times faster than a row
for each, or than a GROUP BY for each column, which has to sort.
"""

from collections import Counter
from typing import Any

from sqlalchemy import ColumnElement, Unicode, cast, func

SEPARATOR = "\x1f"


def joined(column: ColumnElement[Any]) -> ColumnElement[str]:
    """Leaves out nulls. The cast lifts SQL Server's limit of 8,000 bytes."""
    return func.aggregate_strings(cast(column, Unicode()), SEPARATOR)


def tally(text: str | None) -> Counter[str]:
    """How often each value of a `joined` column occurs."""
    return Counter(text.split(SEPARATOR) if text else ())
