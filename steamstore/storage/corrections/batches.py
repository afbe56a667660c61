"""Sorts one transaction's observations into new and past ones, and writes both. No alerts are queued."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from functools import partial

from sqlalchemy import Connection

from steamstore.items import NEVER, Kind, Listing, Scan, Sweep
from steamstore.storage.bulk import Row, delete_in, ids_by_kind
from steamstore.storage.corrections.details import DetailCorrector
from steamstore.storage.corrections.memory import Memory, SweepCalendar
from steamstore.storage.corrections.prices import PriceCorrector
from steamstore.storage.corrections.reviews import ReviewCorrector
from steamstore.storage.corrections.statuses import StatusCorrector
from steamstore.storage.lowest import recompute_lowest
from steamstore.storage.provenance import BATCH, stored_source
from steamstore.storage.schema.crawling import failures
from steamstore.storage.writes.details import DetailWriter
from steamstore.storage.writes.listings import LISTING_COLUMNS, descriptions
from steamstore.storage.writes.misread_bundles import mend_misread_bundles
from steamstore.storage.writes.own_subs import mark_own_subs
from steamstore.storage.writes.prices import load_states, with_page_offers
from steamstore.storage.writes.registry import lock_and_load, update_products
from steamstore.storage.writes.scans import save_scans
from steamstore.storage.writes.sweeps import save_listings

Tally = Counter[str]
"""How many observations were `new`, and how many of the others `corrected` something."""


def correct_scans(connection: Connection, scans: Sequence[Scan], memory: Memory) -> Tally:
    """Takes scans of distinct, registered products."""
    groups = defaultdict(list)
    for scan in scans:
        groups[scan.key.kind, scan.country].append(scan)
    tally = Tally()
    for (kind, country), group in sorted(groups.items()):
        rows = lock_and_load(connection, kind, [scan.key.id for scan in group])
        current = load_states(connection, kind, country, rows)
        new, past = list[Scan](), list[Scan]()
        for scan in group:
            row = rows[scan.key.id]
            is_unseen = row["scanned_at"] is None or row["scanned_at"] < scan.seen_at
            is_new = is_unseen and _is_newest(row, current.get(scan.key.id), scan.seen_at, scan.price_day)
            (new if is_new else past).append(scan)
        if past:
            tally["corrected"] += _mend_scans(connection, kind, past, rows, memory)
        if new:
            save_scans(connection, kind, new, partial(DetailCorrector, listed=memory.listed))
            tally["new"] += len(new)
    return tally


def correct_sweep(connection: Connection, sweep: Sweep, memory: Memory) -> Tally:
    """Takes a reply whose products are registered."""
    listings = {listing.key: listing for listing in sweep.listings}
    tally = Tally()
    for kind, ids in ids_by_kind(listings).items():
        group = [listing for key, listing in listings.items() if key.kind is kind]
        rows = lock_and_load(connection, kind, ids)
        current = load_states(connection, kind, sweep.country, ids)
        new, past = list[Listing](), list[Listing]()
        for listing in group:
            row, price = rows[listing.key.id], current.get(listing.key.id)
            is_unseen = _is_unseen(row, price, listing, sweep)
            is_new = is_unseen and _is_newest(row, price, sweep.seen_at, sweep.price_day)
            (new if is_new else past).append(listing)
        if past and not sweep.is_provisional:
            tally["corrected"] += _mend_listings(connection, kind, past, sweep, rows, memory)
        if new:
            save_listings(connection, kind, new, sweep)
            tally["new"] += len(new)
    return tally


def _is_newest(row: Row, price: Row | None, at: datetime, price_day: date) -> bool:
    moments = (row["read_at"], price and price["checked_at"])
    days = (row["listed_on"], price and price["swept_on"])
    return all(each <= at for each in moments if each) and all(each <= price_day for each in days if each)


def _is_unseen(row: Row, price: Row | None, listing: Listing, sweep: Sweep) -> bool:
    """Whether this listing cannot have been written before."""
    source = stored_source(sweep.source)
    is_unswept = not price or (price["swept_on"] or NEVER) < sweep.price_day
    last_seen = listing.product and source in LISTING_COLUMNS and row[LISTING_COLUMNS[source][0]]
    if not last_seen:
        return is_unswept
    # An earlier release wrote the API's listings without noting their time.
    return bool(last_seen < sweep.seen_at and (is_unswept or source != BATCH))


def _mend_scans(
    connection: Connection, kind: Kind, scans: list[Scan], rows: dict[int, Row], memory: Memory
) -> int:
    ids, times = [scan.key.id for scan in scans], [scan.seen_at for scan in scans]
    calendar = SweepCalendar(connection)
    statuses = StatusCorrector(connection, kind, scans, memory)
    details = DetailCorrector(connection, kind, [rows[each] for each in ids], memory.listed)
    prices = PriceCorrector(connection, kind, scans[0].country, ids, times)
    reviews = ReviewCorrector(connection, ids if kind is Kind.APP else [], times)
    updates = {}
    for scan in scans:
        row = rows[scan.key.id]
        if "price_final" not in scan.unread:
            prices.mend_page(scan, row, calendar)
        updates[row["id"]] = statuses.mend(row, scan)
        if scan.product:
            updates[row["id"]] |= details.read_page(row, scan, scan.product)
        if kind is Kind.APP and "review_count" not in scan.unread:
            updates[row["id"]] |= reviews.mend_page(row, scan, calendar)
    statuses.write()
    reviews.write()
    has_ended = failures.c.kind == kind.value, failures.c.failed_at <= max(times)
    delete_in(connection, failures.c.product_id, ids, *has_ended)
    changed = _write(connection, kind, details, prices)
    mark_own_subs(connection, rows, [(scan.product, scan.seen_at) for scan in scans if scan.product])
    return _update(connection, kind, rows, updates, changed)


def _mend_listings(
    connection: Connection,
    kind: Kind,
    listings: list[Listing],
    sweep: Sweep,
    rows: dict[int, Row],
    memory: Memory,
) -> int:
    ids, times = [listing.key.id for listing in listings], [sweep.seen_at]
    if kind is Kind.BUNDLE:
        mend_misread_bundles(connection, listings, sweep)
    described = descriptions(connection, listings, sweep)
    details = DetailCorrector(connection, kind, [rows[each] for each in described])
    prices = PriceCorrector(connection, kind, sweep.country, ids, times)
    reviews = ReviewCorrector(connection, ids if kind is Kind.APP else [], times)
    updates = {}
    for swept in with_page_offers(connection, listings, sweep):
        listing = swept.listing
        row = rows[listing.key.id]
        prices.mend_listing(swept, row, memory)
        if said := described.get(row["id"]):
            updates[row["id"]] = details.read_listing(row, said, sweep)
            if listing.has_partial_reviews:
                updates[row["id"]] |= reviews.mend_partial(row, said.product, sweep.seen_at)
            elif kind is Kind.APP and memory.is_first_of_day(listing.key, sweep):
                updates[row["id"]] |= reviews.mend_listing(row, said.product, sweep)
    reviews.write()
    changed = _write(connection, kind, details, prices)
    mark_own_subs(connection, rows, [(said.product, None) for said in described.values()])
    return _update(connection, kind, rows, updates, changed)


def _write(connection: Connection, kind: Kind, details: DetailWriter, prices: PriceCorrector) -> set[int]:
    """Returns the ids of the products that changed."""
    details.write()
    changed = prices.write() | details.changed | details.history.changed
    recompute_lowest(connection, kind, details.history.regrouped)
    return changed


def _update(
    connection: Connection, kind: Kind, rows: dict[int, Row], updates: dict[int, Row], changed: Iterable[int]
) -> int:
    """Write what differs, mark the documents of all that changed, and return how many that is."""
    corrected = set(changed)
    differences: dict[int, Row] = defaultdict(dict)
    for product_id, update in updates.items():
        differing = {name: value for name, value in update.items() if value != rows[product_id][name]}
        if differing:
            differences[product_id] = differing
        # Two search replies of one second can differ in their digests. Each replay then stores one and
        # the other again, which corrects nothing.
        if differing.keys() - {"search_digest"} or "document_is_stale" in update:
            corrected.add(product_id)
    for product_id in corrected:
        differences[product_id]["document_is_stale"] = True
    update_products(connection, kind, rows, differences)
    return len(corrected)
