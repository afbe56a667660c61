"""Prices that depend on other rows: other countries, own subs, parts and earlier days."""

import json
from datetime import timedelta

import pytest

from steamstore.items import Kind
from steamstore.steam.resolved import read_resolved_bundles
from steamstore.storage.corrections import Memory, correct_scans, correct_sweep
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.writes import register
from tests.support.findings import START, at, offer, product, rows, store, swept

only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def replay(database, *batch):
    memory = Memory()
    for findings in batch:
        listings = [listing for sweep in findings.sweeps for listing in sweep.listings]
        database.write(register, [each.key for each in (*findings.scans, *listings)], START)
        database.write(correct_scans, findings.scans, memory)
        memory.note_scans(findings.scans)
        for sweep in findings.sweeps:
            database.write(correct_sweep, sweep, memory)
            memory.note_sweep(sweep)


def history(database, *names, **where):
    found = rows(database, prices, "valid_from", *names, **where)
    return [((when - START) // timedelta(1), *values) for when, *values in found]


def bundle(final, regular, when, source="bundles", country="US", margin=0, **fields):
    terms = offer(5, final, regular, regular_margin=margin)
    terms.kind = Kind.BUNDLE
    found = product(5, kind=Kind.BUNDLE, offers=[terms], app_ids=[10, 20], **fields)
    return swept([found], when, country, source=source)


def resolved(final, when):
    """Two parts of $50.00, with 20% off."""
    entry = {"bundleid": 5, "name": "Game 5", "appids": [10, 20], "initial_price": 10_000}
    entry |= {"formatted_orig_price": "$80.00", "formatted_final_price": f"${final / 100:.2f}"}
    entry |= {"bundle_base_discount": 20, "discount_percent": round(100 - final / 80)}
    return swept(read_resolved_bundles(json.dumps([entry]).encode(), "US"), when, source="bundles")


def misread(final, when):
    """As the route was stored with the standing discount off twice, and no terms beside the price."""
    return bundle(final, max(final, 6400), when, margin=2 if final < 6400 else 0)


@pytest.mark.parametrize("mend", ["sweep", "replay"])
@pytest.mark.parametrize(
    "finals",
    [(4000, 4000), (7000, 7000), (8000, 4000, 2000, 8000, 7000, 8000, 8000), (8000, 7000, 4000, 4000)],
)
def test_misread_bundle_sales_are_mended_without_a_change(database, finals, mend):
    days = list(enumerate(finals))
    for day, final in days[:-1]:
        store(database, misread(final, at(day)))
    if mend == "replay":
        replay(database, *(resolved(final, at(day)) for day, final in days[:-1]))
    else:
        assert not store(database, resolved(finals[-1], at(len(finals) - 1))).price_changes
    changes = [(day, 8000, final) for day, final in days if not day or final != finals[day - 1]]
    assert history(database, "regular", "final") == changes
    assert rows(database, current_prices, "regular", "discount_percent", "price_of_parts", "lowest") == [
        (8000, round(100 - finals[-1] / 80), 10_000, min(finals))
    ]


@only_sqlite
@pytest.mark.parametrize("write", [store, replay])
def test_the_flips_between_search_and_the_misread_route_are_joined(database, write):
    batch = []
    for day in range(3):
        row = bundle(4000, 8000, at(day), "search", margin=2)
        store(database, row)
        store(database, misread(4000, at(day, 60)))
        batch += [row, resolved(4000, at(day, 60))]
    write(database, *(batch if write is replay else [resolved(4000, at(3))]))
    assert history(database, "regular", "final") == [(0, 8000, 4000)]
    assert rows(database, current_prices, "valid_from", "regular", "lowest_at") == [(at(0), 8000, at(0))]


@only_sqlite
def test_a_lower_regular_price_that_was_read_rightly_is_left_alone(database):
    store(database, resolved(8000, at(0)))
    store(database, bundle(4000, 6400, at(1), standing_discount=20))
    store(database, resolved(8000, at(2)))
    assert history(database, "regular") == [(0, 8000), (1, 6400), (2, 8000)]
