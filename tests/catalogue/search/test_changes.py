from datetime import datetime

import pytest
from sqlalchemy import event

from steamstore.catalogue.search import ChangeType, Filters, changes, read_moment
from steamstore.catalogue.search.matching import matching_conditions
from steamstore.errors import InputError
from steamstore.items import Kind, Listing, Status
from steamstore.storage.first_imports import note_imports
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, at, product, scanned, store, swept


def test_changes_come_newest_first(small_catalogue):
    def found(since=None, **options):
        page = small_catalogue.read(changes, since or at(1), **options)
        return page.total, [f"{each.change} {each.id}" for each in page.items]

    later = at(3)
    first_price_abroad = scanned(product(20, currency="EUR"), later, country="DE")
    dead_link = scanned(app(91), later, Status.REMOVED)
    returned = scanned(product(60, 200, 1000), later)
    store(small_catalogue, returned, scanned(product(90), later), first_price_abroad, dead_link, now=later)

    everything = ["new 90", "returned 60", "removed 60", "repriced 20", "repriced 10"]
    assert found() == (5, everything)
    assert found(at(1, 1)) == (4, everything[:4])
    assert found(page=2, per_page=2) == (5, everything[2:4])
    assert found(page=4, per_page=2) == (5, [])
    assert found(types=[ChangeType.REMOVED]) == (1, ["removed 60"])
    assert found(types=[ChangeType.REPRICED], country="DE") == found(kind=Kind.SUB) == (0, [])
    assert found(at(-1)) == (5, everything)
    drop = small_catalogue.read(changes, at(1)).items[-1]
    assert (drop.title, drop.earlier_final, drop.price_final, drop.country) == ("Pórtal™ 2", 1999, 499, "US")


def test_releases_delays_and_renames_are_changes(database):
    def coming(number, text, **fields):
        return product(number, None, release_text=text, **{"is_coming_soon": True} | fields)

    store(database, *(scanned(coming(number, "Q2 2026")) for number in (1, 2, 3)))
    store(
        database,
        scanned(coming(1, "Q2 2026", is_coming_soon=False), at(1)),
        scanned(coming(2, "Q4 2026"), at(2)),
        scanned(coming(3, "Q2 2026", title="Better Name"), at(3)),
    )
    assert [
        (each.change, each.id, each.before, each.after)
        for each in database.read(changes, at(1), types=list(ChangeType)).items
    ] == [
        ("renamed", 3, "Game 3", "Better Name"),
        ("delayed", 2, "Q2 2026", "Q4 2026"),
        ("released", 1, None, None),
    ]
    assert database.read(changes, at(1), types=[ChangeType.DELAYED]).total == 1


def test_a_first_price_is_no_repricing_however_far_back_one_looks(small_catalogue):
    for options, total in [({}, 2), ({"country": "DE"}, 0), ({"kind": Kind.APP, "country": "US"}, 2)]:
        found = small_catalogue.read(changes, at(-1), types=[ChangeType.REPRICED], **options)
        assert found.total == len(found.items) == total


def test_changes_can_be_kept_to_the_matches_of_a_search(small_catalogue, data_config):
    matching = small_catalogue.read(matching_conditions, data_config, Filters(genres=("rpg",)))
    found = small_catalogue.read(changes, at(-1), matching=matching)
    assert (found.total, [(each.change, each.id) for each in found.items]) == (1, [("repriced", 20)])


def test_moments_are_read_as_people_type_them():
    expected = {
        "2d": at(-2),
        "1 Week ago": at(-7),
        "24h": at(-1),
        "yesterday": datetime(2026, 2, 28),
        "2025": datetime(2025, 1, 1),
        "2026-02": datetime(2026, 2, 1),
        "2026/01/02": datetime(2026, 1, 2),
        "2026-01-02T03:00+02:00": datetime(2026, 1, 2, 1),
    }
    assert {text: read_moment(text, at()) for text in expected} == expected
    for text in ("", "soon", "01/02/2026", "0001-01-01T00:00+09:00"):
        with pytest.raises(InputError, match="not a moment"):
            read_moment(text, at())


def new_ids(database):
    found = database.read(changes, at(-1000), types=[ChangeType.NEW], per_page=1000)
    assert found.total == len(found.items)
    return sorted(each.id for each in found.items)


def test_no_first_import_is_news(database):
    def sweep(day, is_complete, **found):
        database.write(note_imports, is_complete, at(day))
        for country, products in found.items():
            store(database, swept(products, at(day), country), now=at(day))

    sweep(0, {"US": False}, US=[product(10)])
    sweep(3, {"US": False}, US=[product(20)])
    sweep(4, {"US": True}, US=[product(30), product(31, kind=Kind.SUB)])
    store(database, *(scanned(product(each, offers=[]), at(4)) for each in (10, 20)), now=at(4))
    sweep(5, {"US": True, "JP": False}, US=[product(40), product(41, kind=Kind.SUB)], JP=[product(50)])
    sweep(8, {"US": True, "JP": False}, JP=[product(60)], US=[Listing(key=app(60), is_region_locked=True)])
    sweep(9, {"US": True, "JP": True}, JP=[product(70)])
    assert new_ids(database) == [30, 40, 41, 70]


@sqlite_only
@pytest.mark.slow
def test_an_import_that_a_limit_spreads_over_days_is_not_news(open_site):
    site = open_site(apps=330, plain=True)
    late = site.sandbox.products[app(3300)]
    late.removed = True
    for limit in (4, 4, 6, 40):
        site.crawl("catalog", limit=limit)
        site.next_day()
    assert new_ids(site.database) == []
    site.sandbox.products[late.key].removed = False
    site.crawl("catalog")
    assert new_ids(site.database) == [3300]


def test_deep_pages_are_refused_and_those_past_the_end_are_empty(small_catalogue):
    def page(number):
        return small_catalogue.read(changes, at(1), page=number, per_page=1, deepest=2).items

    assert (len(page(2)), page(99)) == (1, [])
    with pytest.raises(InputError, match="steamstore export --history"):
        page(3)


@sqlite_only
def test_no_statement_repeats_the_conditions_of_a_search(small_catalogue, data_config):
    store(small_catalogue, scanned(product(90), at(3)), now=at(3))
    matching = small_catalogue.read(matching_conditions, data_config, Filters(ids=tuple(range(1, 401))))
    bound = []
    with small_catalogue.connect() as connection:
        event.listen(connection, "before_cursor_execute", lambda *call: bound.append(len(call[3])))
        found = changes(connection, at(-1), types=list(ChangeType), matching=matching)
    assert {each.change for each in found.items} == {"new", "removed", "repriced"}
    assert max(bound) < 450
