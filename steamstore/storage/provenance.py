"""How the tables name the source of a value, and how long a sweep's value has precedence over a page's."""

from datetime import date

BATCH = "batch"
"""The API host."""
SEARCH = "search"
APPDETAILS = "appdetails"
RESOLVE = "resolve"
"""The routes for bundles and for subs."""
PARTIAL = "partial"
"""A search row whose review figures may count only one language."""

SWEEP_PRECEDENCE_DAYS = 2

_STORED_AS = {"search": SEARCH, "appdetails": APPDETAILS, "bundles": RESOLVE, "subs": RESOLVE}


def stored_source(sweep_source: str) -> str:
    return _STORED_AS.get(sweep_source, BATCH)


def sweep_is_recent(swept_on: date | None, price_day: date) -> bool:
    return swept_on is not None and (price_day - swept_on).days <= SWEEP_PRECEDENCE_DAYS
