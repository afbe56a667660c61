"""The history of review counts. Pages and sweeps count differently, so a page yields to a recent sweep."""

from datetime import date, datetime

from sqlalchemy import Connection

from steamstore.items import Product
from steamstore.storage.bulk import Row, replace_rows
from steamstore.storage.schema.history import reviews
from steamstore.storage.writes.prices import BATCH, PAGE, sweep_holds


class ReviewBook:
    def __init__(self, source: str) -> None:
        self._source = source
        self._additions: list[Row] = []

    def read(self, row: Row, product: Product, price_day: date, seen_at: datetime) -> Row:
        """Note any change, and return the columns to set on the app's held `row`."""
        if product.review_count is None or "review_count" not in row:
            return {}
        if (
            self._source == PAGE
            and row["review_source"] == BATCH
            and sweep_holds(row["listed_on"], price_day)
        ):
            return {}
        if self._source == BATCH and row["review_source"] == PAGE and seen_at < row["read_at"]:
            return {}
        figures = {"review_count": product.review_count, "review_percent": product.review_percent}
        if any(row[name] != value for name, value in figures.items()):
            self._additions.append(
                {"app_id": product.id, "valid_from": seen_at, **figures, "source": self._source}
            )
        return {**figures, "review_source": self._source}

    def write(self, connection: Connection) -> None:
        replace_rows(connection, reviews, self._additions)
