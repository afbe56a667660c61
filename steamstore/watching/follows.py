"""Followed searches, and the products that each is known to match."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from urllib.parse import parse_qs, urlencode

from sqlalchemy import Connection, func, select

from steamstore.catalogue.search import Filters, default_country, read_filters, write_filters
from steamstore.catalogue.search.matching import select_matching
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.storage.bulk import insert_rows
from steamstore.storage.schema.columns import NAME_LENGTH, fit
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.schema.watching import follow_matches, follows
from steamstore.text import fold, printable
from steamstore.watching.watches import country_warning

MAX_FOLLOWS = 100
MAX_NAME_LENGTH = 80


@dataclass(slots=True, kw_only=True)
class FollowRecord:
    """A followed search."""

    name: str
    filters: dict[str, list[str]]
    """The values of each query parameter. `country` is always among them."""
    query: str
    """The same as a query string, for the catalogue, the API and the Atom feeds."""
    matches: int
    """How many products matched at the last check."""
    created_at: datetime
    notified_at: datetime | None
    """When it last had new matches."""
    warning: str | None
    """Why it cannot notify, if it compares prices in a country that is not crawled."""


def add_follow(connection: Connection, config: Config, name: str, filters: Filters) -> FollowRecord:
    """Follow a search. What matches now is recorded, and so is never news."""
    name = _checked_name(name)
    filters = replace(
        filters, country=filters.country or default_country(connection, config) or config.country
    )
    query, now = urlencode(write_filters(filters)), config.clock.now()
    if known := find_follow(connection, config, name):
        if known.query != query:
            raise InputError(f"another search is followed as {known.name!r}: remove it, or choose a new name")
        return known
    if connection.execute(select(func.count()).select_from(follows)).scalar_one() >= MAX_FOLLOWS:
        raise InputError(f"at most {MAX_FOLLOWS} searches can be followed: remove one first")
    moments = dict.fromkeys(("created_at", "checked_at", "matched_at"), now)
    row = follows.insert().values(name=name, search_name=_folded(name), filters=query, waiting=0, **moments)
    follow_id = connection.execute(row.returning(follows.c.id)).scalar_one()
    for kind, ids in matches_now(connection, config, filters).items():
        record_matches(connection, follow_id, kind, ids)
    return _records(connection, config, id=follow_id)[0]


def remove_follow(connection: Connection, name: str) -> bool:
    """Says whether there was one."""
    # The update waits for a check that is adding matches to it.
    locked = follows.update().filter_by(search_name=_folded(name)).values(waiting=0)
    follow_id = connection.scalar(locked.returning(follows.c.id))
    if follow_id is not None:
        connection.execute(follow_matches.delete().filter_by(follow_id=follow_id))
        connection.execute(follows.delete().filter_by(id=follow_id))
    return follow_id is not None


def list_follows(connection: Connection, config: Config) -> list[FollowRecord]:
    """In order of name."""
    return sorted(_records(connection, config), key=lambda follow: fold(follow.name))


def find_follow(connection: Connection, config: Config, name: str) -> FollowRecord | None:
    """Names ignore case and accents."""
    return next(iter(_records(connection, config, search_name=_folded(name))), None)


def stored_filters(config: Config, query: str) -> Filters:
    return read_filters(parse_qs(query), config.country)


def matches_now(connection: Connection, config: Config, filters: Filters) -> dict[Kind, set[int]]:
    """What the catalogue page lists, without products that are removed or have no title yet."""
    shown = replace(filters.for_display(), active=filters.active is not False)
    found: dict[Kind, set[int]] = {kind: set() for kind in Kind}
    for kind in shown.kinds:
        product = PRODUCTS[kind].c
        query = select_matching(connection, config, shown, kind, product.id)
        found[kind].update(connection.scalars(query.where(product.search_title.is_not(None))))
    return found


def record_matches(connection: Connection, follow_id: int, kind: Kind, ids: set[int]) -> None:
    rows = [(follow_id, kind.value, each) for each in sorted(ids)]
    insert_rows(connection, follow_matches, rows, ("follow_id", "kind", "product_id"))


def _records(connection: Connection, config: Config, **equal: object) -> list[FollowRecord]:
    is_current = (follow_matches.c.follow_id == follows.c.id, follow_matches.c.left_at.is_(None))
    matches = select(func.count()).where(*is_current).scalar_subquery().label("matches")
    rows = connection.execute(select(follows).filter_by(**equal).add_columns(matches))
    return [_record(config, row) for row in rows]


def _record(config: Config, row: Any) -> FollowRecord:
    parameters = parse_qs(row.filters)
    compares_prices = stored_filters(config, row.filters).compares_prices
    return FollowRecord(
        name=row.name,
        filters=parameters,
        query=row.filters,
        matches=row.matches,
        created_at=row.created_at,
        notified_at=row.notified_at,
        warning=country_warning(config, parameters["country"]) if compares_prices else None,
    )


def _checked_name(name: str) -> str:
    name = " ".join(printable(fit(name, NAME_LENGTH)).split())
    if not fold(name) or len(name) > MAX_NAME_LENGTH:
        raise InputError(f"a followed search needs a name of 1 to {MAX_NAME_LENGTH} characters")
    return name


def _folded(name: str) -> str:
    return fit(fold(name), NAME_LENGTH)
