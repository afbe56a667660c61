"""What the database holds as a whole: the choices for filters, and what failed."""

from collections.abc import Iterable
from difflib import get_close_matches

from sqlalchemy import Connection, Table, func, select

from steamstore.catalogue.loading import load_titles
from steamstore.catalogue.prices import country_order
from steamstore.catalogue.records import FailureRecord, NameCount
from steamstore.catalogue.search.filters import Filters, write_filters
from steamstore.catalogue.search.paging import offset_of
from steamstore.catalogue.search.sql import distinct_values
from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, app_features, app_genres, app_languages, app_tags
from steamstore.text import fold, printable

SUGGESTED = {
    **dict.fromkeys(("tag", "main_tag", "any_tag", "not_tag"), app_tags),
    "genre": app_genres,
    "feature": app_features,
    "language": app_languages,
}


def is_empty(connection: Connection) -> bool:
    return not any(connection.scalar(select(table.c.id).limit(1)) for table in PRODUCTS.values())


def known_countries(connection: Connection, config: Config) -> list[str]:
    """The countries in which prices have been looked for, the configured ones first."""
    found = distinct_values(connection, current_prices.c.country)
    return sorted(found, key=lambda country: country_order(config, country))


def known_tags(connection: Connection) -> list[NameCount]:
    """Most used first. This reads every app's tags, so keep the result for a while."""
    return _known_names(connection, app_tags)


def known_genres(connection: Connection) -> list[NameCount]:
    """Most used first."""
    return _known_names(connection, app_genres)


def suggested_names(connection: Connection, parameter: str) -> list[str]:
    """The stored names that one of the `SUGGESTED` filter parameters can take."""
    table = SUGGESTED[parameter]
    if "search_name" in table.c:
        return [each.name for each in _known_names(connection, table)]
    return list(distinct_values(connection, table.c.name))


def nearest_name(typed: str, known: Iterable[str]) -> str | None:
    """The one that was most likely meant, whatever the case and accents."""
    spellings = {fold(each): each for each in known}
    nearest = get_close_matches(fold(typed), spellings, n=1)
    return spellings[nearest[0]] if nearest else None


def unknown_names(connection: Connection, filters: Filters) -> list[str]:
    """A sentence for each tag, genre, feature or language in the filters that no app has."""
    sentences = []
    for parameter, name in write_filters(filters):
        if (table := SUGGESTED.get(parameter)) is None:
            continue
        folded = table.c.get("search_name")
        if folded is not None and connection.scalar(select(folded).where(folded == fold(name)).limit(1)):
            continue
        known = suggested_names(connection, parameter)
        if known and fold(name) not in map(fold, known):
            nearest = nearest_name(name, known)
            hint = f" Did you mean {nearest}?" if nearest else ""
            sentences.append(printable(f"No app has the {parameter.rpartition('_')[2]} {name!r}.{hint}"))
    return sentences


def recent_failures(connection: Connection, limit: int = 50) -> list[FailureRecord]:
    """The pages whose latest attempt taught nothing, newest first."""
    offset_of(1, limit)
    failure = failures.c
    query = select(
        *(failure.kind, failure.product_id.label("id"), failure.failed_at),
        *(failure.attempts, failure.retry_at, failure.reason),
    ).order_by(failure.failed_at.desc(), failure.kind, failure.product_id)
    rows = {
        ProductKey(Kind(row.kind), row.id): row._asdict() for row in connection.execute(query.limit(limit))
    }
    titles = load_titles(connection, rows)
    return [FailureRecord(**row | key._asdict(), title=titles[key]["title"]) for key, row in rows.items()]


def _known_names(connection: Connection, table: Table) -> list[NameCount]:
    # Counted in the index alone; only one row of each name is read, for its spelling.
    counts = (
        select(table.c.search_name, func.count().label("uses"), func.max(table.c.app_id).label("app_id"))
        .group_by(table.c.search_name)
        .subquery()
    )
    is_example = (table.c.app_id == counts.c.app_id) & (table.c.search_name == counts.c.search_name)
    query = (
        select(func.min(table.c.name), counts.c.uses)
        .join_from(counts, table, is_example)
        .group_by(counts.c.search_name, counts.c.uses)
        .order_by(counts.c.uses.desc(), counts.c.search_name)
    )
    return [NameCount(name=name, count=count) for name, count in connection.execute(query)]
