"""What the sandbox has asked for each product over time, and where a database disagrees with it."""

from bisect import bisect_right
from datetime import UTC, datetime, time, timedelta
from itertools import groupby, pairwise

from sqlalchemy import select

from steamstore.items import Kind, ProductKey
from steamstore.storage.schema.history import current_prices, prices

# Stored times are cut to whole seconds.
SECOND = timedelta(seconds=1)


def amounts(price):
    """Of a sandbox's price or a stored row. Free has no currency, and None is nothing to buy."""
    if price is None or price.final is None:
        return None
    return (price.currency if price.regular else None, price.regular, price.final)


class Ledger:
    def __init__(self, sandbox, countries):
        self._sandbox, self._countries = sandbox, countries
        self._moments, self._prices = [], []

    def record(self):
        """To be called whenever the sandbox's prices may have changed."""
        sandbox = self._sandbox
        # The crawler's clock under STEAMSTORE_TODAY: the real time of day, on the simulated date.
        self._moments.append(datetime.combine(sandbox.today, datetime.now(UTC).time()))
        self._prices.append(
            {
                (key, country): sandbox.price(key, country)
                for key in sandbox.products
                for country in self._countries
            }
        )

    def wrong_history(self, database):
        """Stored prices that were not asked at their time, and changes that did not happen."""
        wrong = []
        for subject, rows in groupby(_rows(database, prices), _subject):
            rows = list(rows)
            wrong += [
                f"{_describe(row)} was not asked then; the store asked {asked}"
                for row in rows
                if amounts(row) not in (asked := {amounts(price) for price in self._asked(subject, row, row)})
            ]
            wrong += [
                f"{_describe(new)} repeats {_describe(old)}"
                for old, new in pairwise(rows)
                if amounts(old) == amounts(new) and len(self._asked(subject, old, new)) == 1
                if self._is_dated_truly(old) and self._is_dated_truly(new)
            ]
        return wrong

    def wrong_now(self, database):
        """Paid prices that are missing from `current_prices`, and any there that is not today's."""
        stored = {_subject(row): row for row in _rows(database, current_prices)}
        listed = {
            (each.key, country) for country in self._countries for each in self._sandbox.in_catalogue(country)
        }
        wrong = []
        for (key, country), price in self._prices[-1].items():
            row = stored.get((key, country))
            if price and price.regular:
                is_right = amounts(row) == amounts(price) or not (amounts(row) or (key, country) in listed)
            else:
                is_right = not (row and row.regular and row.is_available) or not self._sandbox.is_shown(
                    key, country
                )
            if not is_right:
                wrong.append(f"{key} in {country} costs {price}, but is stored as {row and _describe(row)}")
        return wrong

    def _is_dated_truly(self, row):
        return self._moments[0].date() <= row.valid_from.date() <= self._moments[-1].date()

    def _asked(self, subject, first, last):
        """The prices from one row's time to the end of another's day, as a reply comes after its request."""
        states = self._prices
        if self._is_dated_truly(first):
            start = max(bisect_right(self._moments, first.valid_from - SECOND) - 1, 0)
            if self._moments[start].date() < first.valid_from.date():
                start += 1
            states = states[start : bisect_right(self._moments, datetime.combine(last.valid_from, time.max))]
        return {state.get(subject) for state in states}


def _rows(database, table):
    return database.read(
        lambda connection: connection.execute(select(table).order_by(*table.primary_key)).all()
    )


def _subject(row):
    return ProductKey(Kind(row.kind), row.product_id), row.country


def _describe(row):
    return (
        f"{row.kind}/{row.product_id} in {row.country} at {amounts(row)} from {row.valid_from} ({row.source})"
    )
