"""A product's present details as they should have been read.

A crawl keeps what a page does not state. A correction empties it, as it may be what was misread, unless a
sweep may have supplied it.
"""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, Table, select

from steamstore.items import NEVER, Kind, Product, Scan, Sweep
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.corrections.memory import Listed
from steamstore.storage.schema import products as tables
from steamstore.storage.writes.details import (
    MAX_LIST_LENGTH,
    Lists,
    columns_of,
    lists_digest,
    lists_of,
    page_lists_of,
    replace_lists,
)
from steamstore.storage.writes.sweeps import details_from_listing

_LISTED_COLUMNS = (
    *("banner_url", "type", "short_description", "release_text", "release_date", "is_coming_soon"),
    *("is_early_access", "on_windows", "on_mac", "on_linux", "review_summary", "base_game_id"),
    *("bundle_type", "standing_discount"),
)
_COLUMNS = (*_LISTED_COLUMNS, "metacritic", "achievement_count")
_LISTED_LISTS = (tables.app_developers, tables.app_publishers, tables.bundle_apps, tables.sub_apps)
# All that a sweep can state.
_LISTED = frozenset(("title", "search_title", *_LISTED_COLUMNS, *(table.name for table in _LISTED_LISTS)))
_LISTS = {
    kind: [
        table
        for table in vars(tables).values()
        if isinstance(table, Table) and table.info and table.c[0].name == f"{kind}_id"
    ]
    for kind in Kind
}


class PastDetails:
    """Each `mend_` method takes a product's held row, and returns the columns to set on it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._wanted: dict[Table, dict[int, list[tuple[Any, ...]]]] = defaultdict(dict)

    def mend_page(self, row: Row, scan: Scan, listed: Listed | None) -> Row:
        at, product = scan.seen_at, scan.product
        if product is None or at < (row["read_at"] or at):
            return {}
        stated = page_lists_of(product, scan.country)
        columns, lists = columns_of(product), dict(stated)
        update: Row = {"read_at": at, "lists_digest": lists_digest(stated)}
        listed_on = row["listed_on"] or NEVER
        swept = frozenset[str]() if listed_on == NEVER else listed.names if listed else _LISTED
        # A sweep that rewrites details drops the page's digest.
        if swept and row["lists_digest"] is None and (row["read_at"] == at or listed_on > scan.price_day):
            swept, update["lists_digest"] = _LISTED, None
            columns = {name: value for name, value in columns.items() if name not in swept}
            lists = {table: rows for table, rows in lists.items() if table.name not in swept}
        if listed_on >= scan.price_day and not (listed and listed.price_day == listed_on):
            # Every sweep rewrites this one, and the latest may have come after the page.
            swept |= {"review_summary"}
            if row.get("review_summary"):
                columns.pop("review_summary", None)
        emptied: Lists = {table: [] for table in _LISTS[product.kind] if table.name not in swept}
        self._want(row["id"], emptied | lists)
        return {name: None for name in _COLUMNS if name in row and name not in swept} | columns | update

    def mend_listing(self, row: Row, product: Product, sweep: Sweep) -> Row:
        if sweep.price_day < (row["listed_on"] or NEVER):
            return {}
        update, lists = details_from_listing(row, product, sweep)
        if row["read_at"] and row["read_at"] >= sweep.seen_at and row.get("review_summary"):
            update.pop("review_summary", None)
        if row["read_at"] is None and update["listing_digest"] != row["listing_digest"]:
            update = {name: None for name in _LISTED_COLUMNS if name in row} | update
            lists = {table: [] for table in _LISTS[product.kind]} | lists_of(product)
        self._want(row["id"], lists)
        return update

    def write(self) -> set[int]:
        """Returns the ids of the products whose lists changed."""
        changed: list[tuple[int, Lists]] = []
        for table, wanted in self._wanted.items():
            stored = defaultdict(list)
            for row in select_in(
                self._connection, select(table).order_by(table.c.position), table.c[0], wanted
            ):
                owner, _, *member = row.values()
                stored[owner].append(tuple(member))
            changed += [
                (owner, {table: rows})
                for owner, rows in wanted.items()
                if rows[:MAX_LIST_LENGTH] != stored[owner]
            ]
        replace_lists(self._connection, changed)
        return {owner for owner, _ in changed}

    def _want(self, owner: int, lists: Lists) -> None:
        for table, rows in lists.items():
            self._wanted[table][owner] = rows
