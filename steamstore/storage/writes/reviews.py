"""Writes review counts and their history. Sources count differently, so one at a time has precedence."""

from datetime import date, datetime

from sqlalchemy import Connection

from steamstore.items import PAGE, Product
from steamstore.storage.bulk import Row, replace_rows
from steamstore.storage.provenance import BATCH, PARTIAL, sweep_is_recent
from steamstore.storage.schema.columns import NAME_LENGTH, fit
from steamstore.storage.schema.history import reviews


def may_count(source: str, price_day: date, counted_by: str | None, counted_on: date | None) -> bool:
    """Whether `source` may replace the count that was `counted_by` a source on an earlier or the same day.

    A sweep's count is taken once a price day. The API has precedence over search, and both over pages, for as
    long as their counts are recent.
    """
    if source == PARTIAL:
        return counted_by is None
    if counted_by in (None, PAGE, PARTIAL) or counted_on is None:
        return True
    if source == counted_by:
        return price_day > counted_on
    return price_day >= counted_on if source == BATCH else not sweep_is_recent(counted_on, price_day)


def summary_of(product: Product) -> Row:
    return {"review_summary": fit(product.review_summary, NAME_LENGTH)} if product.review_summary else {}


class ReviewWriter:
    def __init__(self) -> None:
        self._additions: list[Row] = []

    def read(self, row: Row, product: Product, price_day: date, seen_at: datetime, source: str) -> Row:
        """Note any change for the history, and return the columns to set on the app's locked `row`."""
        if "review_count" not in row:
            return {}
        counted_by = row["review_source"]
        has_precedence = may_count(source, price_day, counted_by, row["reviews_counted_on"])
        if (
            product.review_count is None
            or not has_precedence
            or (counted_by == PAGE and seen_at < row["read_at"])
        ):
            return {} if row["review_summary"] else summary_of(product)
        figures = {"review_count": product.review_count, "review_percent": product.review_percent}
        if (row["review_count"], row["review_percent"]) != (product.review_count, product.review_percent):
            self._additions.append({"app_id": product.id, "valid_from": seen_at, **figures, "source": source})
        day = {} if source in (PAGE, PARTIAL) else {"reviews_counted_on": price_day}
        return {**figures, **summary_of(product), "review_source": source, **day}

    def write(self, connection: Connection) -> None:
        replace_rows(connection, reviews, self._additions)
