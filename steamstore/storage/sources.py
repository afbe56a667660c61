"""The names under which the tables record where a value came from, and how long a sweep's word holds."""

from datetime import date

BATCH = "batch"
"""The API host."""
SEARCH = "search"
APPDETAILS = "appdetails"
RESOLVE = "resolve"
PARTIAL = "partial"
"""A search row whose review figures may count only one language."""

SWEEP_HOLDS_DAYS = 2

_STORED_AS = {"search": SEARCH, "appdetails": APPDETAILS, "bundles": RESOLVE, "subs": RESOLVE}


def stored_source(sweep_source: str) -> str:
    return _STORED_AS.get(sweep_source, BATCH)


def sweep_holds(swept_on: date | None, price_day: date) -> bool:
    return swept_on is not None and (price_day - swept_on).days <= SWEEP_HOLDS_DAYS
