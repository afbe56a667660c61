"""The search cache must give what SQL alone gives, whatever has been written since it was filled."""

import threading
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from random import Random

import pytest

from steamstore.catalogue.analysis import similar
from steamstore.catalogue.analysis import similar as candidates
from steamstore.catalogue.analysis.market import describe_market
from steamstore.catalogue.search import FILTERS, Filters, Sort, cache, deals, search
from steamstore.catalogue.search.cache import SearchCache, copies, matches
from steamstore.catalogue.search.matching import Matcher
from steamstore.clock import Clock
from steamstore.config import Config
from steamstore.items import Findings, Kind, Status
from steamstore.operations.backup.file import back_up
from steamstore.operations.backup.restoring import restore
from steamstore.operations.runs.future_dates import repair_future_dates
from steamstore.storage.database import Database
from steamstore.web.app import create_app
from tests.support.findings import app, at, offer, product, scanned, store, swept

WORDS = ["The", "Other", "Half-Life", "Légende", "传说", "2", "100%", "a_b", "back\\slash", "R&D"]
TAGS = ["Indie", "RPG", "Co-op", "パズル", "Rare", "Cats"]
VALUES = {
    "text": [*WORDS, "the other", "half life", "th", "30", "sub/31", "%", "...", "nothing"],
    "kind": list(Kind),
    "country": ["US", "DE", "JP"],
    "type": ["game", "dlc"],
    "min_price": [0, 500],
    "max_price": [500, 1000],
    "min_discount": [0, 1, 50],
    "platforms": [("mac",), ("windows", "linux")],
    "min_rating": [0, 80],
    "min_reviews": [0, 10],
    **{name: [("indie",), ("RPG", "パズル"), ("None",)] for name in ("tags", "any_tags", "not_tags")},
    **dict.fromkeys(("genres", "features", "languages"), (("Indie",),)),
    **dict.fromkeys(("developer", "publisher", "description"), ("Cats", "at")),
    **dict.fromkeys(("at_lowest", "giveaway"), (True,)),
    **dict.fromkeys(("coming_soon", "early_access", "active"), (True, False)),
    **dict.fromkeys(("hide_own_subs", "hide_dead_links"), (True,)),
    "released_from": [date(2026, 1, 1)],
    "released_to": [date(2026, 12, 31)],
    "deck": [("verified",), ("unknown", "playable")],
    "drm": ["any", "none"],
    "ids": [(10, 20, 30, 31, 999)],
}


def invented(chance, product_id, kind=Kind.APP):
    def maybe(*values):
        return chance.choice((None, *values))

    regular, ends_at = chance.choice((0, 500, 1000, 2000)), maybe(at(2), at(4), at(6))
    final = regular * chance.choice((0, 1, 2, 4, 4)) // 4
    offers = [offer(product_id + 1, final, regular, sale_ends_at=ends_at if final < regular else None)]
    fields = {"title": " ".join(chance.sample(WORDS, 2)), "offers": chance.choice((offers, offers, []))}
    if kind is not Kind.APP:
        return product(product_id, kind=kind, app_ids=chance.sample(range(10, 100, 10), 2), **fields)
    day = maybe(date(2020, 5, 1), date(2026, 2, 1), date(2026, 7, 1))
    names = ("genres", "features", "developers", "publishers")
    return product(
        product_id,
        type=maybe("game", "game", "dlc"),
        tags=chance.sample(TAGS, chance.randint(0, 4)),
        platforms=chance.sample(["windows", "mac", "linux"], 2),
        review_count=maybe(0, 10, 10, 5000),
        review_percent=maybe(0, 80, 95),
        release_date=day,
        release_text=str(day) if day else maybe("Q4 2026", "Soon"),
        is_coming_soon=maybe(True, False),
        is_early_access=maybe(True, False),
        deck_status=maybe("verified", "playable"),
        drm_notice=maybe("Denuvo"),
        **{name: chance.sample(TAGS, 2) for name in names},
        **fields,
    )


def crawl(database, chance, day, count):
    """Pages, removals, sweeps and new links, for some of the ids that there are by that day."""
    batch = []
    for app_id in chance.sample(range(10, 1000 + 100 * day, 10), count):
        found, when = invented(chance, app_id), at(day, app_id)
        package = invented(chance, app_id + 1, chance.choice((Kind.BUNDLE, Kind.SUB)))
        findings = [
            *[scanned(found, when)] * 3,
            swept([found], when),
            swept([replace(found, currency="EUR")], when, country="DE"),
            scanned(app(app_id), when, Status.REMOVED),
            Findings(discovered=[app(app_id), package.key]),
            scanned(package, when),
        ]
        batch += chance.sample(findings, 2)
    store(database, *batch)


def any_filters(chance):
    names = chance.sample(sorted(VALUES), chance.randint(0, 3)) + ["text"] * (chance.random() < 0.2)
    return Filters(**{name: chance.choice(VALUES[name]) for name in names})


@pytest.fixture
def config(tmp_path):
    return Config.load({"STEAMSTORE_DATA_DIR": tmp_path, "STEAMSTORE_TODAY": at(3).isoformat()})


@pytest.fixture
def plain(config):
    with closing(Database.open(config.database_url)) as database:
        crawl(database, Random(0), 0, 90)
        yield database


@pytest.fixture
def cached(plain, config):
    """The same file, behind a cache that has been filled."""
    with closing(Database(config.database_url)) as database:
        search_cache = SearchCache(database, config)
        search_cache.attach()
        search_cache.renew()
        yield database


def in_cache(database, config, **filters):
    return database.read(Matcher, config, Filters(**filters), may_use_cache=True).cached


def wait_for_renewal():
    for thread in threading.enumerate():
        if thread.name == "search cache":
            thread.join()


def test_every_filter_is_tried():
    assert VALUES.keys() == {each.name for each in FILTERS}


@pytest.mark.parametrize("seed", range(2))
def test_searches_agree_with_sql_as_products_change_and_sales_end(plain, cached, config, monkeypatch, seed):
    monkeypatch.setattr(matches, "FEW_ROWS", 30 if seed else 1000)
    chance, found = Random(seed), 0
    for day in range(1, 8, 2):
        today = replace(config, clock=Clock.starting(at(day)))
        for _ in range(30):
            query, filters = chance.choice((search, search, deals)), any_filters(chance)
            options = {"sort": chance.choice(list(Sort)), "reverse": chance.random() < 0.3}
            options |= {"page": chance.randint(1, 2), "per_page": chance.choice((2, 7, 100)), "lists": ()}
            page = cached.read(query, today, filters, **options)
            assert page == plain.read(query, today, filters, **options), (filters, options)
            found += bool(page.items)
        crawl(plain, chance, day, 8)
    assert found > 35
    assert 0 < len(in_cache(cached, config)[Kind.APP].changed_ids) <= 32


def test_markets_and_similar_games_agree_with_sql(plain, cached, config, monkeypatch):
    monkeypatch.setattr(similar, "SHORTLIST_SIZE", 2)
    monkeypatch.setattr(candidates, "SPARE", 2)
    chance, found = Random(5), 0
    known = [each.key for each in plain.read(search, config, Filters(tags=("RPG",))).items]
    for day in range(1, 4):
        for _ in range(12):
            filters = any_filters(chance)
            assert cached.read(describe_market, config, filters) == plain.read(
                describe_market, config, filters
            )
            asked = config, chance.choice(known), replace(filters, kind=None), 2
            nearest = cached.read(similar.similar_games, *asked)
            assert nearest == plain.read(similar.similar_games, *asked), filters
            found += bool(nearest.items)
        crawl(plain, chance, day, 10)
    assert found > 14


def test_only_a_few_filters_are_left_to_sql(cached, config):
    left = {name for name, values in VALUES.items() if not in_cache(cached, config, **{name: values[0]})}
    assert left == {"at_lowest", "description", "not_tags"}


def test_a_page_that_makes_a_sub_an_apps_own_hides_it_at_once(plain, cached, config):
    def shown():
        return cached.read(search, config, Filters(kind=Kind.SUB, ids=(5001,), hide_own_subs=True)).total

    store(plain, Findings(discovered=[product(5001, kind=Kind.SUB).key]))
    cached.engine.get_execution_options()["steamstore_search_cache"].renew()
    assert shown() == 1
    store(plain, scanned(product(5000)))
    assert shown() == 0


def test_a_commit_while_a_list_is_read_mixes_no_old_and_new_facts(plain, cached, config, monkeypatch):
    store(plain, scanned(product(5000, genres=["Old"], review_count=5, review_percent=90)))
    cached.engine.get_execution_options()["steamstore_search_cache"].renew()
    read_batch = copies.read_batch

    def after_a_commit(*arguments):
        store(plain, scanned(product(5000, genres=["New"], review_count=9, review_percent=10), at(1)))
        return read_batch(*arguments)

    monkeypatch.setattr(copies, "read_batch", after_a_commit)
    assert cached.read(search, config, Filters(genres=("new",), min_rating=80)).total == 0
    assert cached.read(search, config, Filters(genres=("new",))).total == 1


def test_prices_that_are_read_again_bring_no_ended_sale_back(plain, cached, config):
    def on_sale(day):
        today = replace(config, clock=Clock.starting(at(day, 60)))
        return [each.id for each in cached.read(deals, today, Filters(ids=(5000, 5010))).items]

    ends = {5000: at(10), 5010: at(12)}
    store(plain, *(scanned(product(n, offers=[offer(1, 5, 9, sale_ends_at=end)])) for n, end in ends.items()))
    search_cache = cached.engine.get_execution_options()["steamstore_search_cache"]
    search_cache.renew()
    assert on_sale(10) == [5010]
    store(plain, scanned(product(5000, 9), at(11)))
    kept = search_cache._copies[Kind.APP]._kept
    for key in [key for key, array in kept.items() if str(getattr(array, "type", "")) != "bool"]:
        del kept[key]
    assert on_sale(12) == []


def test_repaired_dates_are_seen(plain, cached, config):
    store(plain, scanned(product(10), at(400)))
    plain.write(repair_future_dates, at(3), force=True)
    assert in_cache(cached, config)[Kind.APP].count == 0


def test_a_restore_outdates_the_cache(plain, cached, config, tmp_path):
    with closing(Database.open(f"sqlite:///{tmp_path / 'other.db'}")) as other:
        store(other, scanned(product(10, title="Restored")))
        back_up(other, tmp_path / "other.zip", at() - timedelta(days=1))
    restore(config, tmp_path / "other.zip", force=True)
    assert [each.title for each in cached.read(search, config, Filters()).items] == ["Restored"]


def test_many_changes_renew_it_and_sql_answers_meanwhile(plain, config, monkeypatch):
    for name, value in {"FEWEST_APPS": 1, "RENEWAL_GAP_SECONDS": 0, "CHANGES_BEFORE_RENEWAL": 5}.items():
        monkeypatch.setattr(cache, name, value)
    monkeypatch.setattr(copies, "MOST_CHANGES", 20)
    create_app(config, plain)
    for count, is_used in ((10, True), (40, False)):
        wait_for_renewal()
        assert in_cache(plain, config)[Kind.APP].changed_ids == []
        store(plain, *(scanned(product(app_id), at(count)) for app_id in range(1, count)))
        assert bool(in_cache(plain, config)) == is_used
    wait_for_renewal()
    assert in_cache(plain, config)[Kind.APP].changed_ids == []


@pytest.mark.parametrize(("is_on", "fewest"), [(True, cache.FEWEST_APPS), (False, 1)])
def test_a_small_catalogue_or_the_setting_does_without(plain, config, monkeypatch, is_on, fewest):
    monkeypatch.setattr(cache, "FEWEST_APPS", fewest)
    create_app(replace(config, search_cache=is_on), plain)
    wait_for_renewal()
    assert in_cache(plain, config) == {}


def test_only_sqlite_gets_a_cache(database, config, monkeypatch):
    monkeypatch.setattr(cache, "FEWEST_APPS", 1)
    store(database, scanned(product(10, title="Lamp")))
    create_app(config, database)
    wait_for_renewal()
    assert bool(in_cache(database, config)) == (database.engine.dialect.name == "sqlite")


def test_a_kind_without_products_and_a_full_memory_change_no_result(config, monkeypatch):
    monkeypatch.setattr(copies, "MAX_KEPT_ARRAYS", 2)
    with closing(Database.open(config.database_url)) as database:
        store(database, scanned(product(10, 500, 1000, title="Lamp")))
        search_cache = SearchCache(database, config)
        search_cache.attach()
        search_cache.renew()
        store(database, scanned(product(11, 400, 1000, kind=Kind.SUB, title="Lamps")))
        assert in_cache(database, config, text="lamp").keys() == set(Kind)
        assert [each.id for each in database.read(deals, config, Filters(text="lamp")).items] == [11, 10]
