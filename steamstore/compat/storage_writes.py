"""Released helpers of `storage.writes` and `storage.corrections`, on top of the declared fields."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Table

from steamstore.items import Listing, Product, Scan, Sweep
from steamstore.storage.bulk import Row, delete_in, insert_rows
from steamstore.storage.corrections.details import CorrectingDetailBook
from steamstore.storage.corrections.memory import Listed
from steamstore.storage.fields import FIELDS, MAX_LIST_LENGTH, page_values, stated_values
from steamstore.storage.schema.columns import TITLE_LENGTH, fit
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.writes.listings import descriptions, digest
from steamstore.text import title_key

Lists = dict[Table, list[tuple[Any, ...]]]


def columns_of(product: Product) -> Row:
    fields = FIELDS[product.kind]
    columns: Row = {}
    for name, value in stated_values(product, fields.values()).items():
        if fields[name].table is PRODUCTS[product.kind] and name not in ("review_count", "review_percent"):
            columns |= fields[name].cells(value)
    if product.title:
        columns["search_title"] = fit(title_key(product.title), TITLE_LENGTH)
    if columns.keys() & {"release_text", "release_date"}:
        columns = {"release_text": None, "release_date": None} | columns
    return columns


def page_lists_of(product: Product, country: str) -> Lists:
    fields = FIELDS[product.kind]
    return {
        fields[name].table: [row[2:] for row in fields[name].rows(product.id, value)]
        for name, value in page_values(product, country).items()
        if fields[name].is_list
    }


def lists_of(product: Product) -> Lists:
    lists = page_lists_of(product, "").items()
    return {table: rows for table, rows in lists if rows and table.name not in ("app_offers", "app_dlc")}


def lists_digest(lists: Lists) -> int:
    return digest([(table.name, rows) for table, rows in lists.items()])


def replace_lists(connection: Connection, lists_by_owner: Iterable[tuple[int, Lists]]) -> None:
    for owner, lists in lists_by_owner:
        for table, members in lists.items():
            delete_in(connection, table.c[0], [owner])
            placed = enumerate(members[:MAX_LIST_LENGTH], 1)
            insert_rows(connection, table, [(owner, position, *member) for position, member in placed])


def details_from_listing(row: Row, product: Product, sweep: Sweep) -> tuple[Row, Lists]:
    columns, lists = columns_of(product), lists_of(product)
    summary = {name: columns.pop(name) for name in columns.keys() & {"review_summary"}}
    update = {
        "listed_on": sweep.price_day,
        "listing_digest": digest((columns, lists_digest(lists))),
        **summary,
    }
    if update["listing_digest"] == row["listing_digest"]:
        return update, {}
    if row["read_at"] and (row["listing_digest"] is None or sweep.seen_at < row["read_at"]):
        return update | {name: value for name, value in columns.items() if row[name] is None}, {}
    return update | columns | {"lists_digest": None}, lists


class PastDetails:
    """Each `mend_` method takes a product's held row, and returns the columns to set on it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._books: list[CorrectingDetailBook] = []

    def mend_page(self, row: Row, scan: Scan, listed: Listed | None) -> Row:
        if scan.product is None:
            return {}
        known = {scan.key: listed} if listed else {}
        self._books.append(CorrectingDetailBook(self._connection, scan.key.kind, [row], known))
        return self._books[-1].read_page(row, scan, scan.product)

    def mend_listing(self, row: Row, product: Product, sweep: Sweep) -> Row:
        described = descriptions(self._connection, [Listing(key=product.key, product=product)], sweep)
        self._books.append(CorrectingDetailBook(self._connection, product.kind, [row]))
        return self._books[-1].read_listing(row, described[product.id], sweep) if described else {}

    def write(self) -> set[int]:
        for book in self._books:
            book.write()
        return {product_id for book in self._books for product_id in book.changed}
