from copy import deepcopy
from datetime import date, timedelta
from itertools import combinations, pairwise
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steamstore.errors import InputError
from steamstore.items import Kind, Status
from steamstore.sandbox import money
from steamstore.sandbox.store import Store

days = st.dates(date(2025, 2, 1), date(2060, 1, 1))
CHANGING = (
    "title",
    "early_access",
    "tags",
    "developers",
    "publishers",
    "languages",
    "platforms",
    "deck_status",
    "drm",
    "contents",
)


def prices_on(store, day):
    store.today = day
    return {key: store.price(key) for key in store.readable(Kind.APP)}


@settings(max_examples=30)
@given(days, st.integers(0, 99))
def test_any_four_weeks_have_every_kind_of_event(start, seed):
    store = Store(30, seed=seed)
    weeks = [prices_on(store, start + timedelta(step)) for step in range(28)]
    seen, events = set(weeks[0]), set()
    for step, (before, after) in enumerate(pairwise(weeks), start=1):
        events |= {"removed" for _ in before.keys() - after}
        events |= {"returned" if key in seen else "new" for key in after.keys() - before}
        seen |= after.keys()
        for key in before.keys() & after:
            old, new = before[key], after[key]
            if new and not old:
                events.add("released")
            elif new and new.regular < old.regular:
                events.add("cut")
            elif new and new.is_free_to_keep:
                events.add("giveaway")
        deals = [price for price in after.values() if price and price.final < price.regular]
        assert deals
        assert all(price.sale_ends > start + timedelta(step) for price in deals)
    assert events == {"new", "removed", "returned", "released", "cut", "giveaway"}


@settings(max_examples=10)
@given(days, days)
def test_a_day_is_the_same_whatever_came_before(day, other):
    travelled = Store(30, today=other)
    prices_on(travelled, other)
    assert prices_on(travelled, day) == prices_on(Store(30, today=day), day)


def test_reviews_grow():
    store = Store(5, today=date(2026, 1, 1))
    before = store.reviews(store.cases["ordinary"])
    store.today = date(2026, 2, 1)
    assert store.reviews(store.cases["ordinary"]).total > before.total


def test_a_seed_varies_prices_but_not_products():
    one, other = (prices_on(Store(30, seed=seed), date(2026, 1, 1)) for seed in (1, 2))
    assert one.keys() == other.keys()
    assert one != other


def test_a_plain_catalogue_never_changes():
    store = Store(50, plain=True)
    assert prices_on(store, date(2021, 1, 1)) == prices_on(store, date(2031, 12, 25))
    assert len(store.readable()) == 50


@pytest.mark.parametrize("apps", [0, 1, 3, 7, 29, 300])
def test_a_catalogue_of_any_size_refers_only_to_itself(apps):
    products = Store(apps).products
    assert len({product.title for product in products.values() if product.is_app}) == apps
    for product in products.values():
        assert {*product.contents, *product.other_offers, *product.dlc, *product.related} <= products.keys()


def test_an_absurd_size_is_refused():
    with pytest.raises(InputError, match="300,000"):
        Store(10**9)


def test_an_app_s_own_sub_goes_with_it():
    store = Store(3)
    app = store.products[store.cases["ordinary"]]
    app.locked_in.add("GB")
    assert store.status(app.own_sub, "GB") is Status.REGION_LOCKED
    app.removed = True
    assert (store.status(app.own_sub), store.price(app.own_sub)) == (Status.REMOVED, None)


@pytest.mark.parametrize(
    ("amount", "currency", "text"),
    [
        (123456, "USD", "$1,234.56"),
        (1999, "GBP", "£19.99"),
        (1999, "EUR", "19,99€"),
        (198000, "JPY", "¥ 1,980"),
        (123456, "BRL", "R$ 1.234,56"),
        (21250000, "VND", "212.500₫"),
    ],
)
def test_prices_are_spelt_as_on_the_store(amount, currency, text):
    assert money.spell(amount, currency) == text


def facts_on(store, day):
    store.today = day
    return {
        (key, name): deepcopy(getattr(product, name))
        for key, product in store.products.items()
        for name in CHANGING
    } | {(key, "released"): store.release_date(key) for key in store.products}


@settings(max_examples=10)
@given(days, days)
def test_the_demo_s_three_looks_see_every_fact_change(today, other):
    store = Store(48, today=other)
    looks = [facts_on(store, today - timedelta(ago)) for ago in (42, 15, 0)]
    steps = [(*fact, old[fact], new[fact]) for old, new in pairwise(looks) for fact in old]
    changes = [step for step in steps if step[2] != step[3]]
    assert {name for _, name, _, _ in changes} == {*CHANGING, "released"}
    assert ("early_access", True, False) in [change[1:] for change in changes]
    assert looks[-1] == facts_on(Store(48, today=today), today)


def test_games_share_more_tags_with_their_suggestions_than_with_the_rest():
    products = Store().products
    games = [product for product in products.values() if product.similar]

    def shared(pairs):
        return mean(len({*one.tags} & {*other.tags}) for one, other in pairs)

    assert len(games) > 100
    near = shared((game, products[key]) for game in games for key in game.similar)
    assert near > 4 * shared(combinations(games, 2))
