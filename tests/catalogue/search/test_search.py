from datetime import date
from random import Random

import pytest

from steamstore.catalogue.search import Filters, Sort, deals, matching, read_day, search, searching
from steamstore.catalogue.search.matching import matching_conditions, sampled_shares
from steamstore.errors import InputError
from steamstore.items import NEVER, Findings, Kind, Status
from steamstore.storage.schema.products import subs
from tests.support.findings import app, at, offer, product, scanned, store, swept


@pytest.fixture
def find(database, data_config):
    def run(query=search, sort=None, reverse=False, page=1, per_page=25, **filters):
        options = {"reverse": reverse, "page": page, "per_page": per_page} | ({"sort": sort} if sort else {})
        return database.read(query, data_config, Filters(**filters), **options)

    return run


def ids(page):
    return [each.id for each in page.items]


def test_text_finds_titles_and_ids_with_the_best_first(small_catalogue, find):
    expected = {
        "PORTAL": [30, 20, 10, 5],
        "portal 2": [10],
        "2 pörtal®": [10],
        "portal: knights": [20],
        "悟空": [40],
        "神话：悟空": [40],
        "%": [50],
        "_": [50],
        "[": [50],
        "[/]": [50],
        "p_rtal": [],
        "[n]": [],
        "™": [],
        "\0": [],
        "'; DROP TABLE apps --": [],
        "80": [80],
        "sub/11": [11],
        "https://store.steampowered.com/app/10/Portal_2/": [10],
        "9" * 30: [],
    }
    assert {text: ids(find(text=text)) for text in expected} == expected


def test_punctuation_makes_no_difference(database, find):
    titles = [
        "S.T.A.L.K.E.R.: Clear Sky",
        "Dial-Up",
        "WATCH_DOGS®",
        'The "Half Life" Quiz',
        "Half-Life",
        "...",
    ]
    store(
        database, swept([product(n, title=title, review_count=-n + 9) for n, title in enumerate(titles, 1)])
    )
    expected = {
        **dict.fromkeys(["stalker", "s.t.a.l.k.e.r", '"clear sky"', "“Clear Sky”", "«sky», clear!"], (1,)),
        **dict.fromkeys(["dialup", "dial up", "'dial-up'"], (2,)),
        **dict.fromkeys(["watchdogs", "watch dogs"], (3,)),
        **dict.fromkeys(["half life", "half-life"], (5, 4)),
        "...": (6,),
    }
    assert {text: tuple(ids(find(text=text))) for text in expected} == expected
    store(database, scanned(product(2, title="Broadband Sky"), at(1)))
    assert (ids(find(text="dialup")), ids(find(text="band sky"))) == ([], [2])


def test_names_that_sound_alike_stay_apart(database, find):
    store(
        database,
        *(scanned(product(n, title=name, tags=[name])) for n, name in [(1, "パズル"), (2, "ぱずる🎮")]),
    )
    assert (ids(find(tags=("パズル",))), ids(find(text="パズル")), ids(find(text="🎮"))) == ([1], [1], [2])


def test_a_vague_release_matches_a_range_that_holds_all_of_it(database, find):
    texts = ["Q4 2021", "Nov 2021", "2021", "Q1 2022", "Coming soon"]
    store(database, *(scanned(product(n, release_text=text)) for n, text in enumerate(texts, 1)))
    for first, last, expected in [
        ("2021-10", "2021-12", [1, 2]),
        ("2021", "2021", [1, 2, 3]),
        ("2021-11", "2030", [2, 4]),
    ]:
        assert ids(find(released_from=read_day(first), released_to=read_day(last, last=True))) == expected


def test_the_states_that_a_bargain_hunter_follows(database, find):
    store(
        database,
        scanned(product(1, 0, 999, is_early_access=True, features=["Steam Cloud"])),
        scanned(product(2, 0, is_coming_soon=True, is_early_access=False)),
        scanned(product(3, offers=[offer(4, 0, 999, sale_ends_at=at(1))])),
    )
    asked = [{"giveaway": True}, {"early_access": True}, {"features": ("steam cloud",)}]
    assert [ids(find(**filters)) for filters in asked] == [[1]] * 3
    assert (ids(find(coming_soon=True)), ids(find(early_access=False))) == ([2], [2, 3])


def test_an_ended_sale_is_over_and_a_first_sighting_is_no_record(small_catalogue, find):
    store(small_catalogue, scanned(product(90, 100, 1000), at(2)))
    shown = {
        each.id: (
            each.price_now,
            each.discount_now,
            each.sale_has_ended,
            each.is_lowest_now,
            each.price_days_old,
        )
        for each in find(ids=(10, 50, 60, 70, 90), country="US").items
    }
    assert shown == {
        10: (499, 75, False, True, None),
        50: (1000, None, True, False, 3),
        60: (None, None, False, False, 3),
        70: (None, None, False, False, 3),
        90: (100, 90, False, False, None),
    }
    assert ids(find(at_lowest=True)) == [20, 10]


def test_tables_for_people_fold_away_own_subs_and_dead_links(database, data_config):
    store(
        database,
        scanned(product(10, title="Lamp")),
        scanned(product(11, kind=Kind.SUB, title="Lamp", app_ids=[10])),
        scanned(app(20), status=Status.REMOVED),
        scanned(app(30), status=Status.REDIRECTED, redirects_to=app(10)),
        Findings(discovered=[app(40)]),
    )
    database.write(lambda connection: connection.execute(subs.update().values(own_app_id=10)))

    def listed(**filters):
        page = database.read(search, data_config, Filters(**filters).for_display(), sort=Sort.ID)
        assert page.total == len(page.items)
        return ids(page)

    assert listed() == [10, 40]
    assert listed(hide_own_subs=False) == [10, 11, 40]
    assert listed(hide_dead_links=False) == [10, 20, 30, 40]
    assert listed(kind=Kind.SUB) == listed(text="sub/11") == [11]


@pytest.mark.parametrize("scan_cost", [-1, 1000])
def test_each_filter_narrows_the_search(small_catalogue, find, monkeypatch, scan_cost):
    monkeypatch.setattr(matching, "SCAN_COST", scan_cost)
    for filters, expected in [
        ({}, [5, 10, 11, 20, 30, 40, 50, 60, 70, 80]),
        ({"kind": Kind.BUNDLE}, [5]),
        ({"kind": Kind.BUNDLE, "tags": ("co-op",)}, []),
        ({"type": "DLC"}, [30]),
        ({"tags": ("CO-OP",)}, [10, 20]),
        ({"tags": ("co-op", "puzzle", " ")}, [10]),
        ({"tags": ("co-op",), "text": "knights", "max_price": 900}, [20]),
        ({"genres": ("rpg",)}, [20]),
        ({"developer": "valve"}, [10]),
        ({"developer": "valv"}, [10, 20]),
        ({"publisher": "Valve", "tags": ("Co-op",)}, [10]),
        ({"platforms": ("windows", "macOS")}, [20]),
        ({"max_price": 0}, [30]),
        ({"min_price": 499, "max_price": 899}, [10, 11, 20]),
        ({"min_price": 1950, "country": "de"}, [10]),
        ({"min_discount": 75}, [10]),
        ({"min_discount": 75, "active": False}, [60]),
        ({"max_price": 300}, [30]),
        ({"min_price": 1000, "kind": Kind.APP}, [50]),
        ({"at_lowest": True}, [10, 20]),
        ({"any_tags": ("puzzle", "co-op", "none")}, [10, 20]),
        ({"tags": ("co-op",), "not_tags": ("PUZZLE", "none")}, [20]),
        ({"languages": ("ENGLISH",)}, [10]),
        ({"languages": ("English", "Klingon")}, []),
        ({"ids": (5, 10, 404)}, [5, 10]),
        ({"min_reviews": 6001}, [20]),
        ({"min_rating": 98}, [10]),
        ({"released_from": read_day("2020"), "released_to": read_day("2020-05", last=True)}, [20]),
        ({"released_to": date(2020, 5, 30)}, [10]),
        ({"active": False}, [60]),
    ]:
        page = find(sort=Sort.ID, **filters)
        assert (ids(page), page.total) == (expected, len(expected)), filters
        assert find(per_page=1, **filters).total == len(expected), filters


def test_a_record_has_its_lists_in_order_and_its_dates(small_catalogue, find):
    (portal,), (unknown,) = find(text="portal 2").items, find(text="80").items
    assert (portal.tags, portal.platforms) == (["Puzzle", "Co-op"], ["windows", "linux"])
    assert (portal.sub_ids, portal.bundle_ids, portal.dlc_ids) == ([11], [5], [30, 999])
    assert (portal.price_final, portal.price_regular, portal.discount_percent) == (499, 1999, 75)
    assert (portal.price_seen_at, portal.read_at, portal.first_seen_at) == (at(1), at(1), at(0))
    assert (unknown.title, unknown.last_scanned_on, unknown.country) == ("Unknown", NEVER, None)
    assert [each.id for each in find().items if each.is_free] == [30]


def test_without_a_country_the_price_is_the_most_recently_seen(database, find):
    def shown():
        return find().items[0].country

    store(
        database, *(swept([product(10, currency=c)], country=cc) for cc, c in [("AU", "AUD"), ("DE", "EUR")])
    )
    assert shown() == "DE"
    store(database, swept([product(10)]))
    assert shown() == "US"
    store(database, swept([product(10, currency="JPY")], at(0, 1), "JP"))
    assert shown() == "JP"
    store(database, swept([product(10, None)], at(0, 2), "DE"))
    assert shown() == "JP"
    store(database, swept([product(10, None)], at(1), "DE"))
    assert shown() == "DE"
    assert find(country="GB").items[0].price_final is None


def test_different_currencies_are_never_compared(small_catalogue, find):
    store(small_catalogue, scanned(product(90, 1, currency="ARS")))
    page = find(sort=Sort.PRICE, kind=Kind.APP)
    assert (page.country, ids(page)) == ("US", [30, 10, 20, 50, 40, 60, 70, 80, 90])
    assert ids(find(sort=Sort.PRICE, kind=Kind.APP, reverse=True))[:4] == [50, 20, 10, 30]
    assert ids(find(min_price=100_000)) == []
    assert ids(find(min_price=100_000, country="JP")) == [40]


def test_a_country_is_compared_in_the_currency_that_it_really_pays(database, find):
    store(database, scanned(product(10, 500, currency="TRY"), country="TR"))
    assert ids(find(max_price=500, country="TR")) == [10]


def test_deals_leave_out_what_cannot_be_had(small_catalogue, find):
    assert ids(find(deals)) == [10, 20]
    assert ids(find(deals, min_discount=50)) == [10]
    assert ids(find(deals, sort=Sort.REVIEWS)) == [20, 10]
    assert ids(find(deals, country="DE")) == []


@pytest.mark.parametrize("sort", list(Sort))
def test_pages_make_up_the_whole_in_order(database, find, monkeypatch, sort):
    # So little to spare that even these few products take the short cut, and sometimes in vain.
    monkeypatch.setattr(searching, "SPARE", 0.7)
    chance = Random(1)
    products = [
        product(
            number,
            chance.choice((None, 100, 500, 1000)),
            1000,
            kind=kind,
            title=chance.choice("abc"),
            review_count=chance.choice((None, 0, 7, 90)),
            review_percent=chance.choice((50, 90)),
            release_date=chance.choice((None, date(2020, 1, 1), date(2024, 1, 1))),
        )
        for kind in Kind
        for number in range(1, 13)
    ]
    store(database, swept(products))
    field = {"price": "price_final", "discount": "discount_percent", "release": "release_date"}
    field |= {"title": "title", "id": "id", "rating": "review_percent", "ends": "sale_ends_at"}
    for reverse in (False, True):
        whole = find(sort=sort, reverse=reverse, per_page=100).items
        values = [getattr(each, field.get(sort, "review_count")) for each in whole]
        known = sorted((each for each in values if each is not None), reverse=sort.descends != reverse)
        assert values == known + [None] * (36 - len(known))
        pages = [find(sort=sort, reverse=reverse, per_page=5, page=number) for number in range(1, 10)]
        assert [each for page in pages for each in page.items] == whole
        assert {(page.total, page.pages) for page in pages} == {(36, 8)}
        priced = [each for each in whole if each.price_final in {500, 1000}]
        first = find(sort=sort, reverse=reverse, per_page=1, min_price=500)
        assert (first.items, first.total) == (priced[:1], len(priced))


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_bad_requests_are_refused_by_name(find):
    for request, reason in [
        ({"per_page": 1001}, "from 1 to 1000"),
        ({"page": 10**30}, "page numbers"),
        ({"text": "a" * 501}, "at most 500"),
        ({"tags": tuple("abcdefghijklmnopqrstu")}, "at most 20"),
        ({"platforms": ("amiga",)}, "not a platform"),
        ({"country": "UK"}, "did you mean GB"),
        ({"min_discount": 101}, "from 0 to 100"),
        ({"min_price": 2, "max_price": 1}, "least price"),
    ]:
        with pytest.raises(InputError, match=reason):
            find(**request)
    for text in ("01/02/2024", "2024-13", "0000"):
        with pytest.raises(InputError, match="not a date"):
            read_day(text)


def test_matches_are_estimated_from_a_sample_that_no_index_has_sorted(database, data_config, monkeypatch):
    monkeypatch.setattr(matching, "SAMPLE_SIZE", 20)
    store(
        database,
        swept([product(each, review_count=9, review_percent=each % 2 * 90) for each in range(1, 101)]),
    )
    conditions = database.read(matching_conditions, data_config, Filters(min_rating=80))
    assert database.read(sampled_shares, Kind.APP, conditions[Kind.APP]) == [pytest.approx(0.5, abs=0.05)]
