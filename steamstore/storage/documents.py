"""One document for each product, built from SQL.

A document holds no value that changes without news, such as when the product was last seen: the writes
mark a document as stale only for the rest.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, select

from steamstore.items import Kind
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.schema import products as tables
from steamstore.storage.schema.history import current_prices, prices

_DETAILS = (
    *("id", "title", "banner_url", "is_active", "status", "redirects_to", "first_seen_at"),
    *("type", "short_description", "release_text", "release_date", "is_coming_soon", "is_early_access"),
    *("review_count", "review_percent", "review_summary", "metacritic", "achievement_count", "base_game_id"),
    *("bundle_type", "standing_discount"),
)
_PRICE = ("currency", "regular", "final", "valid_from", "sale_ends_at", "is_free_to_keep")
_CURRENT_PRICE = (*_PRICE, "discount_percent", "price_of_parts", "is_available", "lowest", "lowest_at")
_LISTS = {
    Kind.APP: {
        "developers": tables.app_developers,
        "publishers": tables.app_publishers,
        "genres": tables.app_genres,
        "tags": tables.app_tags,
        "features": tables.app_features,
        "languages": tables.app_languages,
        "screenshots": tables.app_screenshots,
        "offers": tables.app_offers,
        "dlc_ids": tables.app_dlc,
    },
    Kind.BUNDLE: {"app_ids": tables.bundle_apps, "sub_ids": tables.bundle_subs},
    Kind.SUB: {"app_ids": tables.sub_apps},
}


class Built(NamedTuple):
    revision: int
    """The document is at least as new as this revision of its product's row."""
    document: Row


def collection_of(kind: Kind) -> str:
    return f"{kind.capitalize()}s"


def document_id(kind: Kind, product_id: int) -> str:
    return f"{kind}s/{product_id}"


def build_documents(connection: Connection, kind: Kind, ids: Collection[int]) -> dict[int, Built]:
    table = tables.PRODUCTS[kind]
    # The rows come first, so that a write between these queries shows as a later revision.
    rows = select_in(connection, select(table), table.c.id, ids)
    lists = {name: _members(connection, members, ids) for name, members in _LISTS[kind].items()}
    priced = _prices(connection, kind, ids)
    built = {}
    for row in rows:
        document = {"kind": kind.value, **_plain(row, [name for name in _DETAILS if name in row])}
        document |= {name: members[row["id"]] for name, members in lists.items()}
        if kind is Kind.APP:
            document["platforms"] = [name for name in ("windows", "mac", "linux") if row[f"on_{name}"]]
            for offered in (Kind.BUNDLE, Kind.SUB):
                named = (offer["offer_id"] for offer in document["offers"] if offer["offer_kind"] == offered)
                document[f"{offered}_ids"] = list(dict.fromkeys(filter(None, named)))
        built[row["id"]] = Built(row["revision"], document | {"prices": priced[row["id"]]})
    return built


def _members(connection: Connection, table: Table, ids: Collection[int]) -> dict[int, list[Any]]:
    """Each owner's list: of bare values if the table has one column to show, else of objects."""
    owner, position, *shown = (column for column in table.c if column.name != "search_name")
    members: dict[int, list[Any]] = defaultdict(list)
    for row in select_in(connection, select(owner, *shown).order_by(owner, position), owner, ids):
        owned = members[row.pop(owner.name)]
        owned.append(row if len(shown) > 1 else row[shown[0].name])
    return members


def _prices(connection: Connection, kind: Kind, ids: Collection[int]) -> dict[int, dict[str, Row]]:
    def rows_of(table: Table) -> list[Row]:
        query = select(table).where(table.c.kind == kind.value).order_by(*table.primary_key)
        return select_in(connection, query, table.c.product_id, ids)

    history = defaultdict(list)
    for row in rows_of(prices):
        history[row["product_id"], row["country"]].append(_plain(row, _PRICE))
    priced: dict[int, dict[str, Row]] = defaultdict(dict)
    for row in rows_of(current_prices):
        if row["is_available"] is not None:
            changes = history[row["product_id"], row["country"]]
            priced[row["product_id"]][row["country"]] = {**_plain(row, _CURRENT_PRICE), "history": changes}
    return priced


def _plain(row: Row, names: Iterable[str]) -> Row:
    return {name: _json_value(row[name]) for name in names}


def _json_value(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value.isoformat()}Z"
    return value.isoformat() if isinstance(value, date) else value
