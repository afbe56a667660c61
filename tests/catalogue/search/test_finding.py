"""Watched products, the ends of sales, new lows, and titles that are typed another way."""

import pytest

from steamstore.catalogue.as_of import matching_ids_as_of
from steamstore.catalogue.search import Filters, Sort, deals, search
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
