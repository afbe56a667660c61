"""What `steamstore.open()` gives: products and their histories as Arrow tables."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, make_dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from sqlalchemy import URL, Column, ColumnElement, Connection, Row, Select, exc, make_url, select

from steamstore.catalogue import search as queries
from steamstore.catalogue.as_of import matching_ids_as_of
from steamstore.catalogue.exports import column_types
from steamstore.catalogue.exports.arrow import arrow_reader
from steamstore.catalogue.exports.streaming import Period, read_period, stream_history, stream_products
from steamstore.catalogue.records import ConvertedPricePoint, PricePoint, ProductRecord, as_dict, to_json
from steamstore.catalogue.search import Filters, matching_ids
from steamstore.config import Config, demo_overrides, read_words
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.storage.bulk import chunks, is_among_ids
from steamstore.storage.database import Database
from steamstore.storage.field_history import change_of, select_changes
from steamstore.storage.schema.demand import player_counts, ranks, review_days, review_months, review_texts
from steamstore.storage.schema.history import events, field_history, reviews

# Later moments are cut to this, so that adding a second cannot overflow.
_LATEST = datetime(9999, 1, 1)


class History:
    """Reads one history table. `moment` is its column that `since` and `as_of` are compared with."""

    def __init__(self, moment: Column[Any]) -> None:
        self._moment, self._table = moment, moment.table

    @property
    def shape(self) -> type:
        """A dataclass with the columns of a batch."""
        return make_dataclass(
            self._table.name, [(each.name, each.type.python_type) for each in self._table.c]
        )

    def stream(
        self, database: Database, config: Config, filters: Filters, period: Period
    ) -> Iterator[list[dict[str, Any]]]:
        """In order of product, and then of the table's key."""
        kind, columns = filters.kind or Kind.APP, self._table.c
        query = self._select(filters)
        if "kind" in columns:
            query, product_id = query.where(columns.kind == kind.value), columns.product_id
        elif kind is Kind.APP:
            product_id = columns.app_id
        else:
            return
        query = query.where(is_among_ids(product_id))
        query = query.where(self._since(period.since)) if period.since else query
        query = query.where(self._as_of(period.as_of)) if period.as_of else query
        query = query.order_by(*dict.fromkeys([product_id, *self._table.primary_key]))
        if period.as_of:
            matched = matching_ids_as_of(database, config, filters, kind, period.as_of)
        else:
            matched = database.read(matching_ids, config, filters, kind)
        for ids in chunks(sorted(matched)):
            if rows := database.read(_rows, query, ids):
                yield list(map(self._as_dict, rows))

    def _select(self, filters: Filters) -> Select[*tuple[Any, ...]]:
        return select(self._table)

    def _since(self, moment: datetime) -> ColumnElement[bool]:
        return self._moment >= moment

    def _as_of(self, moment: datetime) -> ColumnElement[bool]:
        return self._moment <= moment

    def _as_dict(self, row: Row[Any]) -> dict[str, Any]:
        return row._asdict()


def _rows(connection: Connection, query: Select[*tuple[Any, ...]], ids: Sequence[int]) -> Sequence[Row[Any]]:
    return connection.execute(query, {"ids": ids}).all()


class Ranks(History):
    """A day's rank is in each period that has any part of that day."""

    def __init__(self) -> None:
        super().__init__(ranks.c.day)

    def _select(self, filters: Filters) -> Select[*tuple[Any, ...]]:
        return select(ranks).filter_by(country=filters.country) if filters.country else select(ranks)

    def _since(self, moment: datetime) -> ColumnElement[bool]:
        return self._moment >= moment.date()

    def _as_of(self, moment: datetime) -> ColumnElement[bool]:
        return self._moment <= moment.date()


class ReviewMonths(History):
    """A month is left out if its counts could include reviews written after `as_of`."""

    def __init__(self) -> None:
        super().__init__(review_months.c.month)

    def _since(self, moment: datetime) -> ColumnElement[bool]:
        return self._moment >= moment.date().replace(day=1)

    def _as_of(self, moment: datetime) -> ColumnElement[bool]:
        running_month = (min(moment, _LATEST) + timedelta(seconds=1)).date().replace(day=1)
        return (self._moment < running_month) | (review_months.c.seen_at <= moment)


class ReviewDays(History):
    """A day is left out if its counts could include reviews written after `as_of`."""

    def __init__(self) -> None:
        super().__init__(review_days.c.day)

    def _since(self, moment: datetime) -> ColumnElement[bool]:
        return self._moment >= moment.date()

    def _as_of(self, moment: datetime) -> ColumnElement[bool]:
        running_day = (min(moment, _LATEST) + timedelta(seconds=1)).date()
        return (self._moment < running_day) | (review_days.c.seen_at <= moment)


@dataclass(slots=True)
class FieldChangeRow:
    """One column holds every field's values, so those that are not text are given as JSON."""

    kind: Kind
    product_id: int
    happened_at: datetime
    field: str
    change: str
    before: str | None
    after: str | None


class FieldChanges(History):
    """Only the rows of `field_history` that are changes, with their values decoded."""

    shape = FieldChangeRow

    def __init__(self) -> None:
        super().__init__(field_history.c.valid_from)

    def _select(self, filters: Filters) -> Select[*tuple[Any, ...]]:
        return select_changes()

    def _as_dict(self, row: Row[Any]) -> dict[str, Any]:
        change = change_of(row)
        values = {"product_id": change.id, "before": _text(change.before), "after": _text(change.after)}
        return as_dict(change) | values


def _text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else to_json(value)


class Catalogue:
    """Each method gives a `pyarrow.Table`, with money in hundredths, and takes these keywords:

    - the search filters, such as `tag=["Co-op", "RPG"]`, `max_price=9.99` or `ids=[400, 620]`;
    - `as_of` and `since`: a date, a datetime, or text such as "2026-03" or "7d";
    - `columns`: only these, in this order.

    Products and `prices` also take `currency`, which fills in `price_converted`.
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

    def apps(self, *, currency: str | None = None, **filters: Any) -> pa.Table:
        """A row for each app, with one country's price."""
        return self._products(Kind.APP, currency, filters)

    def bundles(self, *, currency: str | None = None, **filters: Any) -> pa.Table:
        """A row for each bundle, with one country's price."""
        return self._products(Kind.BUNDLE, currency, filters)

    def subs(self, *, currency: str | None = None, **filters: Any) -> pa.Table:
        """A row for each sub, with one country's price."""
        return self._products(Kind.SUB, currency, filters)

    def prices(self, *, currency: str | None = None, **filters: Any) -> pa.Table:
        """Each change of price, in all countries unless `country` names one."""
        shape = ConvertedPricePoint if currency else PricePoint
        return self._history(shape, partial(stream_history, currency=currency), filters)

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

    def _products(self, kind: Kind, currency: str | None, keywords: dict[str, Any]) -> pa.Table:
        request = self._request(ProductRecord, **{"kind": kind, **keywords})
        if request.filters.kind is not kind:
            raise InputError(f"{kind}s() gives only {kind}s: leave out `kind`")
        filters = self._database.read(queries.with_default_country, self._config, request.filters)
        return request.table(
            stream_products(
                self._database, self._config, filters, list(request.columns), request.period, currency
            )
        )

    def _rows(self, history: History, keywords: dict[str, Any]) -> pa.Table:
        return self._history(history.shape, history.stream, keywords)

    def _history(
        self, shape: type, stream: Callable[..., Iterable[list[dict[str, Any]]]], keywords: dict[str, Any]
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
        for sentence in self._database.read(queries.unknown_names, filters):
            warnings.warn(sentence, stacklevel=4)
        return _Request(
            columns=column_types(shape, read_words(columns if isinstance(columns, str) else list(columns))),
            filters=replace(filters, kind=filters.kind or Kind.APP),
            period=read_period(str(since or ""), str(as_of or ""), self._config.clock.now()),
            # To `Filters`, no ids is no condition. Here they are usually an earlier result, which was empty.
            matches_nothing=given.get("ids") is not None and not filters.ids,
        )


@dataclass(frozen=True, kw_only=True)
class _Request:
    """The keywords of one call, checked."""

    columns: dict[str, Any]
    filters: Filters
    period: Period
    matches_nothing: bool

    def table(self, batches: Iterable[list[dict[str, Any]]]) -> pa.Table:
        return arrow_reader(
            () if self.matches_nothing else batches, self.columns, self.period.metadata
        ).read_all()


def open_catalogue(source: str | os.PathLike[str] | None = None, *, demo: bool = False) -> Catalogue:
    if demo and source is not None:
        raise InputError("name a database or ask for the demo's, not both")
    config = Config.load(demo_overrides() if demo else None)
    url = _url(config.database_url if source is None else os.fspath(source))
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        advice = f": make it with `steamstore run{' --demo' if demo else ''}`" if source is None else ""
        raise InputError(f"there is no database at {url.database}{advice}")
    database = Database(url.render_as_string(hide_password=False))
    with ExitStack() as on_failure:
        on_failure.callback(database.close)
        if not database.exists():
            raise InputError(f"{database.name} is not a steamstore database")
        database.upgrade()
        on_failure.pop_all()
    return Catalogue(database, config)


def _url(source: str) -> URL:
    if "://" not in source:
        path = Path(source).expanduser()
        url = URL.create("sqlite", database=str(path / "steamstore.db" if path.is_dir() else path))
    else:
        try:
            url = make_url(source)
        except (exc.ArgumentError, ValueError):
            # Not quoted, as it may hold a password.
            raise InputError("the database's URL is not like postgresql://user:password@host/name") from None
    # A notebook may change its folder while the database is open.
    is_file = url.get_backend_name() == "sqlite"
    return url.set(database=str(Path(url.database or "").absolute())) if is_file else url
