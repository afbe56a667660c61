import json
from contextlib import closing
from http.client import HTTPConnection
from importlib import import_module
from io import BytesIO
from urllib.parse import urlsplit

import pyarrow.parquet as pq
import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

from steamstore.catalogue.as_of import has_history, matching_ids_as_of
from steamstore.catalogue.exports import Format, export_to
from steamstore.catalogue.exports.streaming import Period, read_period, stream_products
from steamstore.catalogue.records import ProductRecord, field_names
from steamstore.catalogue.search import FILTERS, Filters, matching_ids, read_filters
from steamstore.clock import Clock
from steamstore.config import Config
from steamstore.items import Kind, Listing, Status
from steamstore.sandbox import Sandbox
from steamstore.steam.addresses import localized, product_path
from steamstore.steam.interpreter import interpret
from steamstore.steam.response import Page, Purpose
from steamstore.steam.routes.sources import SEARCH, TAGS, Question
from steamstore.storage.schema.history import availability, field_history
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, at, product, rows, scanned, store, swept

SEARCHES = [
    *({"q": "the"}, {"q": "a e"}, {"type": "game"}, {"type": "dlc"}, {"platform": "linux"}),
    *({"min_price": "9.99"}, {"max_price": "9.99"}, {"min_discount": 50}),
    *({"min_discount": 1, "platform": "mac"}, {"at_lowest": True}, {"giveaway": True}),
    *({"min_rating": 80}, {"min_reviews": 100}),
    {"main_tag": "Indie"},
    *({"tag": "Indie"}, {"any_tag": ["RPG", "Action"]}, {"not_tag": "Indie"}, {"genre": "Action"}),
    *({"feature": "Steam Cloud"}, {"language": "French"}, {"developer": "a"}, {"publisher": "e"}),
    *({"released_from": "2020"}, {"released_to": "2026"}, {"coming_soon": True}, {"early_access": False}),
    *({"deck": "verified"}, {"drm": "none"}, {"drm": "any"}, {"active": False}),
]  # fmt: skip


@pytest.fixture
def exported(data_command):
    def export(*options):
        ran = data_command("export", "-f", "jsonl", *options)
        assert ran.code == 0, ran.err
        return [json.loads(line) for line in ran.out.splitlines()]

    return export


def test_every_filter_with_a_history_is_among_the_searches():
    tried = {name for search in SEARCHES for name in search}
    assert tried == {each.parameter for each in FILTERS if each.reads and has_history(Kind.APP, each.reads)}
    assert {each.name for each in FILTERS if each.where and not each.reads} == {"ids"}


def read_store(sandbox, number):
    """A day's findings. On most days one source alone speaks, as it does of most real products."""

    def read(path, purpose, *keys):
        with closing(HTTPConnection(urlsplit(sandbox.url).netloc)) as connection:
            connection.request("GET", path, headers={"Cookie": "birthtime=1; wants_mature_content=1"})
            reply = connection.getresponse()
            said = {"status": reply.status, "headers": reply.getheaders(), "body": reply.read()}
        when = {"fetched_at": at(number), "day": sandbox.today, "price_day": sandbox.today}
        page = Page(url=sandbox.url + path, purpose=purpose, country="US", asked=list(keys), **said, **when)
        return interpret(page).findings

    question = Question(country="US", language="english", count=100)
    found = [read(source.path(question), source.name) for source in (TAGS, SEARCH)]
    for key in list(sandbox.products) if number % 7 == 0 else ():
        found.append(read(localized(product_path(key), "US", "english"), Purpose.SCAN, key))
    return found


@pytest.fixture
def changing_store():
    with Sandbox(apps=48, today=at(0).date()) as sandbox:
        yield sandbox


@pytest.mark.slow
@sqlite_only
@pytest.mark.exhaustive
def test_each_of_thirty_days_is_exported_and_filtered_as_it_was_on_that_day(database, changing_store):
    searches = [read_filters(each, "US") for each in SEARCHES]

    def catalogue(config, period):
        found = []
        for kind in Kind:
            names = [name for name in field_names(ProductRecord) if has_history(kind, name)]
            names = [name for name in names if name != "sale_ends_at"]
            batches = stream_products(database, config, Filters(kind=kind, country="US"), names, period)
            found += [{name: row[name] for name in names} for batch in batches for row in batch]
        return found

    taken = {}
    for number in range(30):
        changing_store.today = at(number).date()
        store(database, *read_store(changing_store, number), now=at(number))
        config = Config(clock=Clock.starting(at(number, 60)))
        matched = [database.read(matching_ids, config, each, Kind.APP) for each in searches]
        taken[config.clock.now()] = catalogue(config, Period()), matched
    for moment, (exported, matched) in taken.items():
        for found, row in zip(catalogue(config, Period(as_of=moment)), exported, strict=True):
            assert found == row, (moment, row["id"])
        known = {row["id"] for row in exported if row["kind"] is Kind.APP}
        for search, filters, ids in zip(SEARCHES, searches, matched, strict=True):
            found = matching_ids_as_of(database, config, filters, Kind.APP, moment)
            assert found & known == ids, (moment, search)
    first, *later = ({(row["kind"], row["id"]): row for row in batch} for batch, _ in taken.values())
    changed = {
        name
        for batch in later
        for key in first
        for name in first[key]
        if batch[key][name] != first[key][name]
    }
    assert changed >= {
        "title",
        "release_date",
        "tags",
        "price_final",
        "price_lowest",
        "review_count",
        "is_active",
    }
    answers = zip(*(map(frozenset, matched) for _, matched in taken.values()), strict=True)
    varied = {
        name for search, each in zip(SEARCHES, answers, strict=True) if len(set(each)) > 1 for name in search
    }
    assert varied >= {"min_discount", "at_lowest", "max_price", "active"}


def as_of(database, day, *names, countries=("US",), **filters):
    config = Config(countries=countries, clock=Clock.starting(at(50)))
    asked = read_filters({"kind": "app", "country": "US"} | filters, "US")
    batches = stream_products(database, config, asked, names, Period(as_of=at(day, 60)))
    return [tuple(row[name] for name in names) for batch in batches for row in batch]


def test_filters_go_by_that_days_values(database):
    old = {
        "type": "demo",
        "genres": ["RPG"],
        "features": ["Cloud"],
        "developers": ["Ash Games"],
        "title": "Old",
    }
    new = {"type": "game", "genres": ["Action"], "features": ["Co-op"], "developers": ["Ash"], "title": "New"}
    store(
        database,
        scanned(product(10, 2000, **old)),
        scanned(product(20, 2000, **new | {"developers": ["Oak"]})),
    )
    store(database, scanned(product(10, 500, 2000, **old), at(1)))
    store(database, scanned(product(10, 2000, **new), at(2)), scanned(product(20, 300, 2000, **new), at(2)))
    for filters in (
        *({"type": "demo"}, {"genre": "rpg"}, {"feature": "cloud"}, {"q": "old"}, {"developer": "ash"}),
        *({"min_discount": 50}, {"at_lowest": True}, {"max_price": 5}),
    ):
        assert as_of(database, 1, "id", "type", "genres", **filters) == [(10, "demo", ["RPG"])], filters
    assert as_of(database, 2, "id", at_lowest=True) == [(20,)]


def test_a_region_lock_holds_only_while_it_lasted(database):
    store(database, scanned(product()))
    store(database, scanned(app(10), at(5), Status.REGION_LOCKED))
    store(database, scanned(product(), at(9)))
    days = (0, 4, 5, 8, 9)
    assert [as_of(database, day, "price_now")[0][0] for day in days] == [999, 999, None, None, 999]
    assert [len(as_of(database, day, "id", max_price=10)) for day in days] == [1, 1, 0, 0, 1]


def test_an_upgrade_begins_the_new_histories_without_a_change(database):
    page = product(type="game", genres=["Acción"], features=["Cloud"])
    store(database, scanned(page), scanned(product(20)))
    store(database, scanned(app(20), at(5), Status.REGION_LOCKED))
    migration = import_module("steamstore.storage.migrations.versions.0019_past_values")

    def upgrade(connection):
        connection.execute(availability.delete())
        connection.execute(
            field_history.delete().where(field_history.c.field.in_(["type", "genres", "features"]))
        )
        with Operations.context(MigrationContext.configure(connection)):
            migration.begin_availability()
            migration.begin_field_histories()

    database.write(upgrade)
    begun = rows(database, field_history)
    store(database, scanned(page, at(6)))
    assert rows(database, field_history) == begun
    assert as_of(database, 0, "type", "genres", "features", "price_now") == [
        ("game", ["Acción"], ["Cloud"], 999),
        (None, [], [], 999),
    ]
    assert as_of(database, 5, "price_now") == [(999,), (None,)]


def test_a_free_app_is_free_abroad_until_the_store_says_otherwise(database):
    store(database, scanned(product(10, 0)))
    store(database, swept([Listing(key=app(10), product=None)], at(3), "DE"))
    asked = {"countries": ("US", "DE"), "country": "DE"}
    assert [as_of(database, day, "price_now", **asked) for day in (2, 3)] == [[(0,)], [(None,)]]


def test_what_has_no_history_is_null_and_cannot_be_filtered(small_catalogue, exported, data_command):
    [row] = exported("--as-of", "2026-03-02", "--ids", "10", "--show-dead-links")
    for name in ("banner_url", "status", "screenshots", "sub_ids", "description", "price_seen_at", "read_at"):
        assert row[name] is None, name
    for option in ("--description=puzzle", "--hide-own-subs", "--hide-dead-links"):
        ran = data_command("export", "--as-of", "2026-03-02", option)
        assert (bool(ran.code), ran.out) == (True, "")
        assert f"the filter {option[2:].partition('=')[0].replace('-', '_')} cannot" in ran.err


def test_parquet_records_the_moment(small_catalogue, data_config):
    file, period = BytesIO(), read_period(None, "2026-03-01", at(9))
    filters = Filters(kind=Kind.APP)
    export_to(file, Format.PARQUET, small_catalogue, data_config, filters, history=False, period=period)
    assert pq.read_schema(file).metadata[b"steamstore.as_of"] == b"2026-03-01T23:59:59Z"


def test_since_and_as_of_bound_an_export(small_catalogue, exported, data_command):
    store(
        small_catalogue,
        scanned(product(30, 0, title="Portal Zero"), at(3)),
        scanned(product(90), at(3)),
        now=at(3),
    )

    def ids(*options):
        return [row["id"] for row in exported(*options)]

    assert ids("--since", "2026-03-04") == [30, 90]
    assert ids("--since", "2026-03-03") == [20, 30, 60, 70, 90]
    assert ids("--since", "2026-03-02", "--as-of", "2026-03-02") == [10]
    assert ids("--as-of", "2026-02") == []
    columns = ("--columns", "id,title,price_final,price_lowest,is_active", "--ids", "10,30,60,90")
    assert [tuple(row.values()) for row in exported("--as-of", "2026-03-01", *columns)] == [
        (10, "Pórtal™ 2", 1999, 1999, True),
        (30, "Portal", 0, 0, True),
        (60, "Gone", 200, 200, True),
    ]
    history = exported("--history", "--since", "2026-03-02", "--as-of", "2026-03-02")
    assert [(row["product_id"], row["final"]) for row in history] == [(10, 499)]
    assert "Known from 2026-03-01 at the earliest: title" in data_command("export", "--as-of", "today").err
    assert "did you mean title" in data_command("export", "--columns", "titel").err
    assert "is after" in data_command("export", "--since", "today", "--as-of", "2025").err
