"""The history of review counts. Sources count differently, so one of them speaks at a time."""

from datetime import date, datetime

from sqlalchemy import Connection

from steamstore.items import Product
from steamstore.storage.bulk import Row, replace_rows
from steamstore.storage.schema.columns import NAME_LENGTH, fit
from steamstore.storage.schema.history import reviews
from steamstore.storage.sources import BATCH, PAGE, PARTIAL, sweep_holds


def may_count(source: str, price_day: date, counted_by: str | None, counted_on: date | None) -> bool:
    """A sweep speaks once a price day. Search yields to the API, and pages to both, while they run."""
    if source == PARTIAL:
        return counted_by is None
    if counted_by in (None, PAGE, PARTIAL) or counted_on is None:
        return True
    if source == counted_by:
        return price_day > counted_on
    return price_day >= counted_on if source == BATCH else not sweep_holds(counted_on, price_day)


def summary_of(product: Product) -> Row:
    return {"review_summary": fit(product.review_summary, NAME_LENGTH)} if product.review_summary else {}


class ReviewBook:
    def __init__(self, source: str) -> None:
        self._source = source
        self._additions: list[Row] = []

    def read(self, row: Row, product: Product, price_day: date, seen_at: datetime, source: str = "") -> Row:
        """Note any change, and return the columns to set on the app's held `row`.

        `source` stands in for the book's own.
        """
        if "review_count" not in row:
            return {}
        source, counted_by = source or self._source, row["review_source"]
        speaks = may_count(source, price_day, counted_by, row["reviews_counted_on"])
        if product.review_count is None or not speaks or (counted_by == PAGE and seen_at < row["read_at"]):
            return {} if row["review_summary"] else summary_of(product)
        figures = {"review_count": product.review_count, "review_percent": product.review_percent}
        if (row["review_count"], row["review_percent"]) != (product.review_count, product.review_percent):
            self._additions.append({"app_id": product.id, "valid_from": seen_at, **figures, "source": source})
        day = {} if source in (PAGE, PARTIAL) else {"reviews_counted_on": price_day}
        return {**figures, **summary_of(product), "review_source": source, **day}

    def write(self, connection: Connection) -> None:
        replace_rows(connection, reviews, self._additions)
