"""Writes a sweep's listings. They never mark a page as scanned, and never make a product inactive."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter

from sqlalchemy import Connection, select

from steamstore.items import NEVER, Kind, Listing, Sweep
from steamstore.storage.bulk import Row, delete_in, delete_rows, insert_rows, update_in
from steamstore.storage.fields import to_json
from steamstore.storage.history_rules import FieldObservation
from steamstore.storage.provenance import SEARCH, stored_source
from steamstore.storage.schema.products import PRODUCTS, tags, unnamed_tags
from steamstore.storage.writes.details import DetailWriter
from steamstore.storage.writes.listings import LISTING_COLUMNS, Description, descriptions, load_tag_names
from steamstore.storage.writes.misread_bundles import mend_misread_bundles
from steamstore.storage.writes.own_subs import mark_own_subs
from steamstore.storage.writes.price_rules import PriceChange
from steamstore.storage.writes.prices import PriceWriter, restart_lowest
from steamstore.storage.writes.registry import load_products, lock, lock_and_load, update_products
from steamstore.storage.writes.reviews import ReviewWriter

# RavenDB's documents leave out these columns of a product, so a change in them makes no document stale.
_BOOKKEEPING = frozenset(
    ("listed_on", "reviews_counted_on", "review_source", *chain(*LISTING_COLUMNS.values()))
)
_IN_DOCUMENTS = (
    *("valid_from", "regular", "final", "price_of_parts"),
    *("sale_ends_at", "is_free_to_keep", "is_available"),
)
# All that is read of a product whose listing is worded as before, beside its source's LISTING_COLUMNS.
_SUMMARY = (
    *("id", "type", "needs_scan", "last_scanned_on", "read_at", "listed_on"),
    *("review_count", "review_percent", "review_summary", "review_source", "reviews_counted_on"),
)


def save_listings(
    connection: Connection, kind: Kind, listings: Sequence[Listing], sweep: Sweep
) -> list[PriceChange]:
    """Save listings of distinct, registered products of one kind."""
    ids, source = [listing.key.id for listing in listings], stored_source(sweep.source)
    lock(connection, kind, ids)
    if kind is Kind.BUNDLE:
        mend_misread_bundles(connection, listings, sweep)
    prices = PriceWriter(connection, kind, sweep.country, ids)
    prices.read_listings(listings, sweep)

    # Nearly all listings repeat the day before's, so whole rows are loaded only for the others.
    described = descriptions(connection, listings, sweep)
    changed = prices.changed_ids()
    summary = (*_SUMMARY, *LISTING_COLUMNS.get(source, ()))
    rows = load_products(connection, kind, changed | described.keys(), summary)
    reworded = {each for each, said in described.items() if _is_reworded(rows[each], said, source, sweep)}
    rows |= load_products(connection, kind, reworded)
    changed |= reworded

    details, reviews = DetailWriter(connection, kind, [rows[each] for each in reworded]), ReviewWriter()
    updates: dict[int, Row] = defaultdict(dict)
    for product_id, said in described.items():
        row = rows[product_id]
        if product_id in reworded:
            update = details.read_listing(row, said, sweep)
        else:
            listed_on = max(sweep.price_day, row["listed_on"])
            update = {"listed_on": listed_on, LISTING_COLUMNS[source][0]: sweep.seen_at}
        update |= reviews.read(row, said.product, sweep.price_day, sweep.seen_at, said.review_source)
        updates[product_id] = {name: value for name, value in update.items() if value != row[name]}
        if not _BOOKKEEPING.issuperset(updates[product_id]):
            updates[product_id]["document_is_stale"] = True
            changed.add(product_id)
    for product_id in changed:
        if product_id in details.changed or prices.has_changed(product_id, *_IN_DOCUMENTS):
            updates[product_id]["document_is_stale"] = True
        if not rows[product_id]["needs_scan"] and _is_page_due(rows[product_id], prices, details):
            updates[product_id]["needs_scan"] = True

    details.write()
    if kind is Kind.APP and source == SEARCH:
        _note_unnamed_tags(connection, {each: described[each] for each in reworded}, rows, sweep)
    reviews.write(connection)
    update_products(connection, kind, rows, updates)
    mark_own_subs(
        connection, rows, [(said.product, None) for each, said in described.items() if each in changed]
    )
    prices.write()
    return restart_lowest(connection, kind, prices.changes, details.history.regrouped)


def add_named_tags(connection: Connection) -> None:
    """Give apps the tags of their search rows that have got a name since those rows were read."""
    waiting = unnamed_tags.c
    is_named = (tags.c.language == waiting.language) & (tags.c.id == waiting.tag_id)
    query = select(unnamed_tags, tags.c.named_at).join_from(tags, unnamed_tags, is_named)
    found = [row._asdict() for row in connection.execute(query)]
    if not found:
        return
    for row in found:
        row["known_at"] = max(row["seen_at"], row["named_at"] or row["seen_at"])
    latest = {row["app_id"]: row for row in sorted(found, key=itemgetter("known_at"))}
    apps = lock_and_load(connection, Kind.APP, latest)
    details = DetailWriter(connection, Kind.APP, apps.values())
    names = {each: load_tag_names(connection, each) for each in {row["language"] for row in found}}
    for app_id, row in latest.items():
        known = names[row["language"]]
        named = [known[each] for each in json.loads(row["row_tag_ids"]) if each in known]
        origin = FieldObservation(row["known_at"], SEARCH, "", row["language"], row["country"])
        details.read_tags(apps[app_id], named, origin)
    details.write()
    update_in(connection, PRODUCTS[Kind.APP].c.id, details.history.changed, {"document_is_stale": True})
    delete_rows(connection, unnamed_tags, found)


def _note_unnamed_tags(
    connection: Connection, described: dict[int, Description], rows: dict[int, Row], sweep: Sweep
) -> None:
    latest = {
        app_id: said
        for app_id, said in described.items()
        if said.product.tag_ids and sweep.seen_at >= (rows[app_id]["search_listed_at"] or sweep.seen_at)
    }
    delete_in(connection, unnamed_tags.c.app_id, latest)
    waiting = [
        (sweep.language, tag_id, app_id, sweep.country, sweep.seen_at, to_json(said.product.tag_ids))
        for app_id, said in latest.items()
        for tag_id in sorted(said.unnamed_tag_ids)
    ]
    insert_rows(connection, unnamed_tags, waiting)


def _is_reworded(row: Row, said: Description, source: str, sweep: Sweep) -> bool:
    """False if the listing is its source's latest, and has the same digest as the one before it."""
    last_seen, digest = (row[column] for column in LISTING_COLUMNS[source])
    adds_type = said.product.type and not row.get("type")
    return bool(digest != said.digest or not last_seen or last_seen > sweep.seen_at or adds_type)


def _is_page_due(row: Row, prices: PriceWriter, details: DetailWriter) -> bool:
    if row["last_scanned_on"] <= NEVER:
        return prices.is_on_sale(row["id"])
    return prices.has_news(row["id"]) or row["id"] in details.history.news or row["id"] in details.reworded
