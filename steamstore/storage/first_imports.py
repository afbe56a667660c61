"""Tells a product that is new on the store from one that we only found late.

Each country's catalogue has a first import, and so have the pages, which name subs and unlisted apps. One
may take weeks. What is first seen meanwhile is no news, unless a country that is imported already lists it.
"""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, exists, false, func, or_, select, true

from steamstore.items import Kind, Status
from steamstore.storage.runs import DAILY_RUN, RunOutcome
from steamstore.storage.schema.crawling import failures, first_imports
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.operating import runs
from steamstore.storage.schema.products import PRODUCTS, apps

PAGES = "pages"
_WHOLE_STORE_CRAWLS = (DAILY_RUN, "catalog", "store")
_import = first_imports.c


def note_imports(connection: Connection, is_complete: dict[str, bool], now: datetime) -> None:
    """Called before a sweep, with whether earlier days' sweeps have covered each country's catalogue."""
    for country, is_over in is_complete.items():
        _note(connection, country, is_over, now)
    if connection.scalar(select(_import.ended_at).filter_by(name=PAGES)) is None:
        _note(connection, PAGES, _are_pages_imported(connection), now)


def is_news(connection: Connection, kind: Kind) -> ColumnElement[bool]:
    """A condition on the kind's table: the product came after the import that would have found it."""
    if (first_end := _first_crawl_end(connection)) is None:
        return false()
    product, price, earlier = PRODUCTS[kind].c, current_prices.c, first_imports.alias("earlier").c
    is_importing = exists().where(
        _import.began_at <= product.first_seen_at,
        or_(_import.ended_at.is_(None), _import.ended_at > product.first_seen_at),
    )
    is_in_imported_country = exists().where(
        price.kind == kind.value,
        price.product_id == product.id,
        price.is_listed == true(),
        or_(price.is_available.is_(None), price.is_available == true()),
        price.country == earlier.name,
        earlier.ended_at <= product.first_seen_at,
    )
    condition = (product.first_seen_at >= first_end) & or_(~is_importing, is_in_imported_country)
    # Bundles and subs are priced by id once a page has named them, so their being listed proves nothing.
    return condition if kind is Kind.APP else condition & ~is_importing.where(_import.name == PAGES)


def _note(connection: Connection, name: str, is_over: bool, now: datetime) -> None:
    if not connection.scalar(select(_import.name).filter_by(name=name)):
        connection.execute(first_imports.insert().values(name=name, began_at=now))
    if is_over:
        connection.execute(first_imports.update().filter_by(name=name, ended_at=None).values(ended_at=now))


def _are_pages_imported(connection: Connection) -> bool:
    """Whether the page of every app in the first imported catalogue has been tried."""
    if (listed_by := connection.scalar(select(func.min(_import.ended_at)))) is None:
        return False
    failed = select(failures.c.product_id).filter_by(kind=Kind.APP.value)
    untried = select(apps.c.id).where(
        apps.c.status == Status.NEW.value, apps.c.first_seen_at < listed_by, apps.c.id.not_in(failed)
    )
    return connection.scalar(untried.limit(1)) is None


def _first_crawl_end(connection: Connection) -> datetime | None:
    """When the store had first been crawled, or at most a day after that began. None before it began.

    This also covers crawls without sweeps, and those from before imports were recorded.
    """
    described = select(apps.c.first_seen_at).where(apps.c.search_title.is_not(None))
    first = described.where(apps.c.first_seen_at.is_not(None)).order_by(apps.c.first_seen_at).limit(1)
    began: datetime | None = connection.scalar(first)
    if began is None:
        return None
    is_whole = (runs.c.command.in_(_WHOLE_STORE_CRAWLS), runs.c.outcome == RunOutcome.DONE.value)
    done = connection.scalar(select(func.min(runs.c.seen_at)).where(*is_whole, runs.c.seen_at >= began))
    imported = connection.scalar(select(func.min(_import.ended_at)))
    return min(filter(None, (began + timedelta(days=1), done and done + timedelta(seconds=1), imported)))
