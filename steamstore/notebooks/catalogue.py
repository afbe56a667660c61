"""An open database, with a method for each table that a notebook can ask for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from steamstore.config import Config, read_words
from steamstore.errors import InputError
from steamstore.exports import checked_names
from steamstore.exports.arrow import arrow_reader
from steamstore.exports.batches import Batch
from steamstore.items import Kind
from steamstore.notebooks.histories import FieldChanges, History, Ranks, ReviewDays, ReviewMonths
from steamstore.storage import queries
from steamstore.storage.database import Database
from steamstore.storage.queries import Filters, PricePoint, ProductRecord
from steamstore.storage.queries.streaming import Period, read_period, stream_columns, stream_history
from steamstore.storage.schema.demand import player_counts, review_texts
from steamstore.storage.schema.history import events, reviews


class Catalogue:
    """Each method gives a `pyarrow.Table`, with money in hundredths, and takes these keywords:

    - the search filters, such as `tag=["Co-op", "RPG"]`, `max_price=9.99` or `ids=[400, 620]`;
    - `as_of` and `since`: a date, a datetime, or text such as "2026-03" or "7d";
    - `columns`: only these, in this order.
    """

    def __init__(self, database: Database, config: Config) -> None:
        self._database, self._config = database, config

    def __repr__(self) -> str:
        return f"<Catalogue {self._database.name}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. Tables already read stay usable."""
        self._database.close()

    def apps(self, **filters: Any) -> pa.Table:
        """A row for each app, with one country's price."""
        return self._products(Kind.APP, filters)

    def bundles(self, **filters: Any) -> pa.Table:
        """A row for each bundle, with one country's price."""
        return self._products(Kind.BUNDLE, filters)

    def subs(self, **filters: Any) -> pa.Table:
        """A row for each sub, with one country's price."""
        return self._products(Kind.SUB, filters)

    def prices(self, **filters: Any) -> pa.Table:
        """Each change of price, in all countries unless `country` names one."""
        return self._history(PricePoint, stream_history, filters)

    def reviews(self, **filters: Any) -> pa.Table:
        """Each change of an app's review count or rating."""
        return self._rows(History(reviews.c.valid_from), filters)

    def field_changes(self, **filters: Any) -> pa.Table:
        """Each renaming, release, delay or other change of a field that has a history."""
        return self._rows(FieldChanges(), filters)

    def events(self, **filters: Any) -> pa.Table:
        """Each removal from the store, and each return."""
        return self._rows(History(events.c.happened_at), filters)

    def review_months(self, **filters: Any) -> pa.Table:
        """An app's positive and negative reviews in each month."""
        return self._rows(ReviewMonths(), filters)

    def review_days(self, **filters: Any) -> pa.Table:
        """An app's positive and negative reviews on each day, from 30 days before its first fetch."""
        return self._rows(ReviewDays(), filters)

    def ranks(self, **filters: Any) -> pa.Table:
        """An app's place in a chart on each day, in all countries unless `country` names one."""
        return self._rows(Ranks(), filters)

    def player_counts(self, **filters: Any) -> pa.Table:
        """How many were playing an app, each time that was asked."""
        return self._rows(History(player_counts.c.seen_at), filters)

    def review_texts(self, **filters: Any) -> pa.Table:
        """Each downloaded review, as last edited. `as_of` and `since` go by when it was written."""
        return self._rows(History(review_texts.c.written_at), filters)

    def _products(self, kind: Kind, keywords: dict[str, Any]) -> pa.Table:
        request = self._request(ProductRecord, **{"kind": kind, **keywords})
        if request.filters.kind is not kind:
            raise InputError(f"{kind}s() gives only {kind}s: leave out `kind`")
        filters = self._database.read(queries.with_default_country, self._config, request.filters)
        return request.table(
            stream_columns(self._database, self._config, filters, request.names, request.period)
        )

    def _rows(self, history: History, keywords: dict[str, Any]) -> pa.Table:
        return self._history(history.shape, history.stream, keywords)

    def _history(
        self, shape: type, stream: Callable[..., Iterable[Batch]], keywords: dict[str, Any]
    ) -> pa.Table:
        request = self._request(shape, **keywords)
        return request.table(stream(self._database, self._config, request.filters, request.period))

    def _request(
        self,
        shape: type,
        /,
        *,
        as_of: object = None,
        since: object = None,
        columns: str | Iterable[str] = (),
        **given: object,
    ) -> "_Request":
        country = self._database.read(queries.default_country, self._config) or self._config.country
        filters = queries.read_filters(given, country)
        return _Request(
            shape=shape,
            names=checked_names(shape, read_words(columns if isinstance(columns, str) else list(columns))),
            filters=replace(filters, kind=filters.kind or Kind.APP),
            period=read_period(str(since or ""), str(as_of or ""), self._config.clock.now()),
            # To `Filters`, no ids is no condition. Here they are usually an earlier result, which was empty.
            matches_nothing=given.get("ids") is not None and not filters.ids,
        )


@dataclass(frozen=True, kw_only=True)
class _Request:
    """The keywords of one call, checked."""

    shape: type
    names: Sequence[str]
    filters: Filters
    period: Period
    matches_nothing: bool

    def table(self, batches: Iterable[Batch]) -> pa.Table:
        return arrow_reader(self.shape, () if self.matches_nothing else batches, self.names).read_all()
