"""Watched products, the ends of sales, new lows, and titles that are typed another way."""

import pytest

from steamstore.catalogue.as_of import matching_ids_as_of
from steamstore.catalogue.search import Filters, Sort, deals, search, titles
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey, Status
from steamstore.watching.rules import Rule
from steamstore.watching.watches import add_watches
from tests.support.findings import app, at, offer, product, scanned, store, swept


@pytest.fixture
def find(database, data_config):
    def run(query=search, sort=Sort.RELEVANCE, reverse=False, **filters):
        page = database.read(query, data_config, Filters(**filters), sort=sort, reverse=reverse)
        assert page.total == len(page.items)
        return [each.id for each in page.items]

    return run


def test_watched_is_a_filter_without_a_history(database, data_config, find):
    on_sale = [product(number, 500, 1000) for number in (1, 2, 4, 5)]
    store(database, swept([*on_sale, product(3), product(1, 500, 1000, kind=Kind.BUNDLE)]))
    store(database, scanned(app(4), at(1), Status.REDIRECTED, redirects_to=app(5)))
    assert find(watched=True) == []
    wanted = [(app(1), "US"), (app(1), "DE"), (app(3), "DE"), (app(4), "US"), (ProductKey(Kind.SUB, 2), "US")]
    database.write(add_watches, [(key, country, Rule()) for key, country in wanted], at(1))
    assert find(sort=Sort.ID, watched=True, kind=Kind.APP) == [1, 3, 4, 5]
    assert find(deals, watched=True) == [1, 4, 5]
    assert find(watched=True, text="game 3") == [3]
    with pytest.raises(InputError, match="the watch list has no history"):
        matching_ids_as_of(database, data_config, Filters(watched=True), Kind.APP, at(1))


def test_deals_are_sorted_by_their_end(database, find):
    for number, end in enumerate([at(9), None, at(4), at(2), at(6)], 1):
        store(database, scanned(product(number, offers=[offer(number, 500, 1000, sale_ends_at=end)])))
    assert find(deals, Sort.ENDS) == [3, 5, 1, 2]
    assert find(deals, Sort.ENDS, reverse=True) == [1, 5, 3, 2]
    assert find(search, Sort.ENDS, kind=Kind.APP) == [3, 5, 1, 2, 4]


def test_a_new_low_is_told_from_a_matched_one(database, data_config, data_command):
    histories = {1: [1000, 700, 1000, 500], 2: [500, 1000, 1000, 500], 3: [1000, 500, 1000, 700]}
    histories |= {4: [1000, 500, 500, 500], 5: [1000, 500, 0, 500], 6: [500] * 4}
    for place, day in enumerate((-40, 0, 1, 2)):
        store(database, swept([product(n, each[place], 1000) for n, each in histories.items()], at(day)))
    found = database.read(deals, data_config, Filters(kind=Kind.APP), sort=Sort.ID).items
    assert [each.id for each in found if each.is_lowest_now] == [1, 2, 4, 5]
    assert [each.id for each in found if each.is_new_lowest] == [1, 4]
    lines = data_command("deals", "--sort", "id").out.splitlines()
    assert [line.split("\t")[8] for line in lines if line.startswith("app/")][:2] == ["new", "matched"]


def test_a_short_history_makes_no_new_low(database, data_config, data_command):
    for day, final in enumerate((1000, 500)):
        store(database, swept([product(1, final, 1000)], at(day)))
    [deal] = database.read(deals, data_config, Filters(kind=Kind.APP)).items
    assert (deal.is_lowest_now, deal.is_new_lowest) == (True, None)
    assert "so far" in data_command("deals").out


@pytest.mark.parametrize("known_words", [0, 500])
def test_titles_match_in_other_spellings(database, find, monkeypatch, known_words):
    monkeypatch.setattr(titles, "MAX_KNOWN_WORDS", known_words)
    names = ["Salt & Stone", "Salt and Stone", "Dark Moons III", "Dark Moons 3", "Dark Moons II", "KICK 21"]
    names += ["HalfLight", "Half Light", "R&D Lab", "Cats and Dogs", "Star Trail", "Dark Moons 3: Extras"]
    store(database, swept([product(n, title=name, review_count=n) for n, name in enumerate(names, 101)]))
    expected = {
        "salt & stone": [101, 102],
        "salt and stone": [102, 101],
        "salt&stone": [102, 101],
        "dark moons 3": [104, 103, 112],
        "dark moons iii": [103, 104, 112],
        "dark moons 2": [105],
        "darkmoons3": [104, 103, 112],
        "moons2 dark": [105],
        "kick21": [106],
        "kick xxi": [106],
        "kick2": [],
        "half light": [108, 107],
        "halflight": [107, 108],
        "r and d": [109],
        "cats&dogs": [110],
        "art": [],
        "trailstar": [],
    }
    assert {text: find(text=text) for text in expected} == expected


def test_a_former_title_finds_the_product_after_the_present_holder(database, data_config, find):
    store(database, swept([product(1, title="Old Mill® II", review_count=9), product(2, title="Old Mill 2")]))
    assert find(text="old mill 2") == [2, 1]
    store(database, swept([product(1, title="Windward", review_count=9)], at(1)))
    for text in ("old mill 2", "Mill II", "oldmill2"):
        assert sorted(find(text=text)) == [1, 2]
    assert (find(text="old mill 2"), find(text="old windward")) == ([2, 1], [])
    store(database, swept([product(1, title="Leeward")], at(2)))
    assert find(text="windward") == [1]
    for text, ids in {"old mill": {1, 2}, "leeward": set()}.items():
        assert matching_ids_as_of(database, data_config, Filters(text=text), Kind.APP, at(1, 5)) == ids
