"""Prices that depend on other rows: other countries, own subs, parts and earlier days."""

import json
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from steamstore.catalogue.as_of import stream_rows_as_of
from steamstore.catalogue.search import ChangeType, changes, product_record
from steamstore.items import Kind, Listing, PriceClaim, ProductKey
from steamstore.steam.routes.prices import read_resolved_bundles
from steamstore.storage.corrections import Memory, correct_scans, correct_sweep
from steamstore.storage.progress import note_crawl
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.writes import register
from tests.storage.test_corrections import pair  # noqa: F401
from tests.support.findings import START, app, at, offer, product, row, rows, scanned, store, swept

only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def replay(database, *batch):
    memory = Memory()
    for findings in batch:
        listings = [listing for sweep in findings.sweeps for listing in sweep.listings]
        database.write(
            register, [each.key for each in (*findings.scans, *listings)] + findings.discovered, START
        )
        database.write(correct_scans, findings.scans, memory)
        for sweep in findings.sweeps:
            database.write(note_crawl, "catalog", sweep.price_day, sweep.seen_at)
            database.write(correct_sweep, sweep, memory)
        memory.note(findings)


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


def crawl(database, *batch):
    found = []
    for findings in batch:
        for sweep in findings.sweeps:
            database.write(note_crawl, "catalog", sweep.price_day, sweep.seen_at)
        found += store(database, findings).price_changes
    return found


def page(final, when, end=None, app_id=10):
    findings = scanned(product(app_id, offers=[offer(app_id + 1, final, 2000, sale_ends_at=end)]), when)
    findings.discovered.append(ProductKey(Kind.SUB, app_id + 1))
    return findings


def listed(final, when, country="US", app_id=10, regular=2000, source="search", **fields):
    return swept([row(product(app_id, final, regular))], when, country, source=source, **fields)


def own_sub(final, when, country="US", end=None, regular=2000):
    found = product(11, kind=Kind.SUB, offers=[offer(11, final, regular, sale_ends_at=end)], app_ids=[10])
    return swept([found], when, country, source="subs")


def unknown(when, country="DE", kind=Kind.APP, product_id=10):
    return swept([Listing(key=ProductKey(kind, product_id))], when, country, source="appdetails")


def ends(database):
    found = rows(database, current_prices, "product_id", "country", "sale_ends_at")
    return {(product_id, country): end for product_id, country, end in found}


def assert_replays_agree(crawled, empty, batch):
    before = [rows(crawled, table) for table in (prices, current_prices)]
    replay(crawled, *batch)
    replay(empty, *batch)
    for database in (crawled, empty):
        assert [rows(database, table) for table in (prices, current_prices)] == before


FACTS = [
    lambda when: page(1000, when),
    lambda when: listed(995, when, "DE"),
    lambda when: own_sub(1000, when, "GB", at(5)),
    lambda when: page(500, when, at(3), app_id=20),
    lambda when: bundle(1200, 3200, when, country="DE"),
]


@settings(max_examples=10, phases=[Phase.generate])
@given(st.permutations(FACTS))
@pytest.mark.slow
def test_a_sales_end_is_carried_over_in_any_order(pair, facts):  # noqa: F811
    database, empty = pair()
    batch = [fact(at(0, 60 * place)) for place, fact in enumerate(facts)]
    crawl(database, *batch)
    app_ends = dict.fromkeys([(10, "US"), (10, "DE"), (11, "GB")], at(5))
    assert ends(database) == app_ends | dict.fromkeys([(20, "US"), (5, "DE")], at(3))
    assert_replays_agree(database, empty, batch)


def test_an_extended_sale_is_extended_everywhere(database):
    crawl(database, page(1000, at(0), at(3)), listed(1000, at(0, 60), "DE"), bundle(2400, 3200, at(0, 120)))
    assert set(ends(database).values()) == {at(3)}
    crawl(database, page(1000, at(2), at(6)))
    assert set(ends(database).values()) == set(rows(database, prices, "sale_ends_at")) == {at(6)}


@only_sqlite
def test_another_sale_does_not_lend_its_end(database):
    crawl(database, listed(1000, at(-30), "JP"), page(1000, at(0), at(3)))
    crawl(database, listed(1500, at(1), "DE"), listed(1000, at(4), "GB"))
    assert ends(database) == {(10, "US"): at(3)} | {(10, each): None for each in ("JP", "DE", "GB")}


@only_sqlite
@pytest.mark.parametrize("write", [crawl, replay])
def test_a_sale_stored_without_its_end_gets_it(database, write):
    batch = [page(1000, at(0), at(3)), listed(1000, at(0, 60), "DE")]
    crawl(database, *batch)
    for table in (prices, current_prices):
        database.write(
            lambda c, t=table: c.execute(t.update().filter_by(country="DE").values(sale_ends_at=None))
        )
    write(database, *(batch if write is replay else [listed(1000, at(1), "DE")]))
    assert (
        rows(database, prices, "sale_ends_at")
        == rows(database, current_prices, "sale_ends_at")
        == [at(3)] * 2
    )


def test_an_own_sub_follows_its_app(database):
    crawl(database, page(2000, at(0)), listed(2000, at(0), "DE"), own_sub(2000, at(0, 60), "DE"))
    crawl(database, listed(2000, at(0), "JP"), own_sub(900, at(0, 60), "JP", regular=900))
    news = crawl(database, listed(1000, at(1), "DE"), listed(1000, at(1), "JP"))
    assert [(each.key.id, each.country) for each in news] == [(10, "DE"), (11, "DE"), (10, "JP")]
    assert not crawl(database, own_sub(1000, at(1, 60), "DE", at(4)))
    crawl(database, listed(2500, at(2), "DE", regular=2500), unknown(at(3)))
    story = [(0, 2000, None), (1, 1000, at(4)), (2, 2500, None)]
    for kind in ("app", "sub"):
        assert history(database, "final", "sale_ends_at", kind=kind, country="DE") == story
        assert rows(database, current_prices, "is_available", kind=kind, country="DE") == [False]


@only_sqlite
def test_a_replay_mends_the_own_sub_with_its_app(database):
    first = [page(2000, at(0)), own_sub(2000, at(0, 60))]
    crawl(database, *first, listed(10, at(1)))
    replay(database, *first, listed(1000, at(1)))
    assert history(database, "final", kind="sub") == [(0, 2000), (1, 1000)]


@only_sqlite
@pytest.mark.parametrize(
    ("sold", "key"),
    [
        (lambda when: listed(1000, when, "DE"), (Kind.APP, 10)),
        (lambda when: scanned(product(), when, country="DE"), (Kind.APP, 10)),
        (lambda when: own_sub(1000, when, "DE"), (Kind.SUB, 11)),
        (lambda when: bundle(1000, 2000, when, country="DE"), (Kind.BUNDLE, 5)),
    ],
)
def test_what_a_route_no_longer_knows_is_not_sold_there(pair, database, sold, key):  # noqa: F811
    batch = [sold(at(0)), unknown(at(1), "DE", *key), unknown(at(2), "DE", *key)]
    crawl(database, *batch)
    assert rows(database, current_prices, "is_available") == [False]
    assert_replays_agree(database, pair()[0], batch)
    assert not crawl(database, sold(at(3)))
    assert rows(database, current_prices, "is_available") == [True]


@only_sqlite
def test_a_page_that_sells_what_no_route_knows_has_the_last_word(database):
    crawl(database, listed(2000, at(0)), unknown(at(1), "US"), page(2000, at(1, 60)), unknown(at(2), "US"))
    assert rows(database, current_prices, "is_available") == [True]


@pytest.mark.parametrize("second", [1000, 1400])
@pytest.mark.parametrize("by_sweep", [False, True])
def test_a_later_sale_is_another_and_a_drop_from_the_regular_price(pair, second, by_sweep):  # noqa: F811
    database, empty = pair()
    batch = [page(1000, at(0), at(3)), *[listed(second, at(40))] * by_sweep, page(second, at(40, 60), at(47))]
    assert [each.earlier_final for each in crawl(database, *batch)] == [None, 2000]
    assert history(database, "final", "sale_ends_at") == [(0, 1000, at(3)), (40, second, at(47))]
    assert_replays_agree(database, empty, batch)


@only_sqlite
def test_a_replay_parts_two_sales_that_were_stored_as_one(database):
    crawl(database, page(1000, at(0), at(47)), page(1000, at(40), at(47)))
    replay(database, page(1000, at(0), at(3)), page(1000, at(40), at(47)))
    assert history(database, "sale_ends_at") == [(0, at(3)), (40, at(47))]


_days = st.tuples(
    st.sampled_from([1, 1, 1, 5, 20]), st.sampled_from([2000, 1000, 1000, 500]), st.integers(1, 6)
)
_askers = st.lists(st.sampled_from(["page", "US", "DE", "sub", "bundle"]), unique=True, min_size=1)


@settings(max_examples=10, phases=[Phase.generate])
@given(st.lists(st.tuples(_days, _askers), max_size=5))
@pytest.mark.slow
def test_a_crawl_and_its_replays_give_the_same_prices(pair, course):  # noqa: F811
    day, final, end, batch = 0, 2000, None, [page(2000, at(0))]
    for (gap, next_final, length), askers in course:
        day += gap
        if not end or end <= at(day):
            final, end = next_final, at(day + length, -3600) if next_final < 2000 else None
        for place, asker in enumerate(askers):
            when = at(day, 60 * place)
            facts = {"page": page(final, when, end), "sub": own_sub(final, when, "DE", end)}
            facts["bundle"] = bundle(final + 1000, 3000, when, country="DE")
            batch.append(facts.get(asker) or listed(final, when, asker))
    database, empty = pair()
    crawl(database, *batch)
    assert_replays_agree(database, empty, batch)


def early(final, when):
    return listed(final, when, source="appdetails", is_provisional=True)


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("today", [listed, page])
def test_an_early_answer_neither_overrides_nor_blocks(pair, today, is_first):  # noqa: F811
    database, empty = pair()
    batch = [listed(2000, at(0)), page(2000, at(0, 60))]
    batch += (
        [early(2000, at(1)), today(1000, at(1, 60))]
        if is_first
        else [today(1000, at(1)), early(2000, at(1, 60))]
    )
    crawl(database, *batch)
    assert history(database, "final") == [(0, 2000), (1, 1000)]
    assert_replays_agree(database, empty, batch)


@pytest.mark.parametrize("final", [1000, 2000])
def test_an_early_first_price_stays_due_and_is_replaced(database, final):
    assert not crawl(database, early(1000, at(0)))
    assert rows(database, current_prices, "final", "swept_on") == [(1000, None)]
    [change] = crawl(database, listed(final, at(0, 4000), source="appdetails"))
    assert (change.earlier_final, change.final) == (None, final)
    assert rows(database, prices, "valid_from", "final") == [(at(0, 4000), final)]
    assert rows(database, current_prices, "lowest", "first_from") == [(final, at(0, 4000))]


def test_a_game_that_is_free_at_home_is_free_where_the_store_has_not_said_otherwise(database, data_config):
    config = replace(data_config, countries=("US", "DE"))
    crawl(database, *(listed(0, at(0), app_id=each, regular=0) for each in (10, 20, 30, 40)))
    unpaid = swept([row(product(20, None), PriceClaim.UNPAID)], at(0), "DE", source="appdetails")
    crawl(database, listed(500, at(0), app_id=50), unpaid, unknown(at(0), product_id=30))
    crawl(database, listed(2000, at(0), "DE", app_id=40))
    found = [database.read(product_record, config, app(each), "DE") for each in (10, 20, 30, 40, 50)]
    assert [(each.country, each.price_now, each.is_free) for each in found] == [
        *[("DE", 0, True)] * 2,
        (None, None, False),
        ("DE", 2000, False),
        (None, None, False),
    ]


def test_a_second_sale_is_listed_as_a_change_from_the_regular_price(database):
    crawl(database, page(1000, at(0), at(3)), page(1000, at(40), at(47)))
    [change] = database.read(lambda connection: changes(connection, at(1), types=[ChangeType.REPRICED])).items
    assert (change.earlier_final, change.price_final) == (2000, 1000)


def test_a_withdrawn_product_was_for_sale_before(database, data_config):
    crawl(database, listed(1000, at(0), "DE"), unknown(at(1)))
    asked = database, data_config, [(Kind.APP, [10])], "DE", ["price_now"]
    found = [next(stream_rows_as_of(*asked, at(day, 60)))[0]["price_now"] for day in (0, 1)]
    assert found == [1000, None]
