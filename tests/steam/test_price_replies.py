import json
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.errors import ShapeError
from steamstore.items import Kind, PriceClaim
from steamstore.sandbox.store import Store
from steamstore.steam.routes.prices import (
    read_app_details,
    read_resolved_bundles,
    read_resolved_subs,
    read_tag_names,
)
from steamstore.storage.writes.price_rules import is_same_price, quote
from tests.sandbox.visiting import ask
from tests.steam.markup import block, bundle_data, package, prices, product, sale

SUB = {"packageid": 7, "name": "Pair", "appids": [10, 20], "orig_price_cents": 900, "final_price_cents": 900}


def body(value):
    return json.dumps(value).encode()


def priced(initial=2000, final=1000, **fields):
    overview = {"currency": "USD", "initial": initial, "final": final, **fields}
    return {"success": True, "data": {"price_overview": overview}}


def dollars(amount):
    return f"${amount / 100:.2f}"


def test_app_details_are_priced_unpaid_or_unknown():
    entries = {1: priced(), 2: priced(final=2000, discount_percent=100), 3: {"success": True, "data": []}}
    sold, given_away, unpaid, unknown = read_app_details(body(entries | {4: {"success": False}}), "US")
    assert (prices(sold.product), sold.product.currency) == ((1000, 2000, False), "USD")
    assert prices(given_away.product) == (0, 2000, False)
    assert given_away.product.headline_offer.is_free_to_keep
    assert (unpaid.price_claim, unpaid.product.price_final) == (PriceClaim.UNPAID, None)
    assert (unknown.key, unknown.product) == ((Kind.APP, 4), None)


@pytest.mark.parametrize(
    "entry",
    [
        None,
        {"success": True},
        {"success": True, "data": {"steam_appid": 9, **priced()["data"]}},
        priced(currency="JPY"),
        priced(final_formatted="10,--€"),
        priced(final=None),
    ],
    ids=range(6),
)
def test_an_odd_entry_of_app_details_states_nothing(entry):
    assert [listing.key.id for listing in read_app_details(body({1: entry, 2: priced()}), "US")] == [2]
    with pytest.raises(ShapeError):
        read_app_details(body({1: entry}), "US")


@pytest.mark.parametrize(
    "entry",
    [
        priced(final=3000),
        priced(final=2000, discount_percent=50),
        priced(discount_percent=0),
        priced(discount_percent=75),
        priced(20, 10, discount_percent=50, final_formatted="$10.00"),
        priced(discount_percent=50, final_formatted="$10.00", initial_formatted="$30.00"),
    ],
    ids=range(6),
)
def test_a_price_that_contradicts_itself_is_not_believed(entry):
    [listing] = read_app_details(body({1: entry}), "US")
    assert (listing.price_claim, listing.product.price_final) == (PriceClaim.DOUBTFUL, None)
    assert any(listing.price_checks.values())


@given(
    st.lists(st.tuples(st.integers(1, 70), st.sampled_from([0, 10, 50, 75])), min_size=1, max_size=8),
    st.sampled_from([0, 10, 20, 30]),
)
def test_a_resolved_bundle_costs_what_its_page_says(plans, standing):
    parts = [(100 * units - 1, (100 * units - 1) * (100 - off) // 100) for units, off in plans]
    total = sum(regular for regular, _ in parts)
    regular, final = (sum(part[side] * (100 - standing) // 100 for part in parts) for side in (0, 1))
    entry = {"bundleid": 3, "name": "Set", "packageids": list(range(1, len(parts) + 1)), "final_price": 0}
    entry |= {"initial_price": total, "bundle_base_discount": standing}
    entry |= {"formatted_orig_price": dollars(round(total * (100 - standing) / 100))}
    entry |= {"formatted_final_price": dollars(final), "discount_percent": round(100 - 100 * final / regular)}
    found = read_resolved_bundles(body([entry]), "US")[0].product
    shown = sale(dollars(total), dollars(final), standing=standing)
    page = product(
        package("/bundle/3/", block("Buy", shown, bundle=3, wrapper=bundle_data(standing, *parts)))
    )
    assert prices(page) == (final, regular, False)
    assert found.price_final == final
    assert is_same_price(*(quote(each, each.headline_offer, "USD") for each in (found, page)))
    assert (found.price_regular > final) == bool(entry["discount_percent"])
    assert found.price_of_parts == page.price_of_parts == total


@pytest.mark.parametrize(("final", "percent", "regular"), [(8998, 0, 8998), (8550, 5, 9000), (900, 90, 9000)])
def test_a_resolved_bundles_standing_discount_is_already_off(final, percent, regular):
    entry = {"bundleid": 3, "name": "Set", "packageids": [1, 2], "initial_price": 10_000}
    entry |= {"formatted_orig_price": "$90.00", "formatted_final_price": dollars(final)}
    entry |= {"bundle_base_discount": 10, "discount_percent": percent}
    found = read_resolved_bundles(body([entry]), "US")[0].product
    assert (found.price_final, found.price_regular, found.price_of_parts) == (final, regular, 10_000)


def test_a_resolved_sub():
    on_sale = SUB | {"final_price_cents": 450, "discount_percent": 50, "discount_end_rtime": 86_400}
    unpaid = SUB | {"orig_price_cents": 0, "final_price_cents": 0}
    first, second = read_resolved_subs(body([on_sale, unpaid]), "GB")
    found = first.product
    assert (found.title, found.app_ids, found.currency) == ("Pair", [10, 20], "GBP")
    assert (prices(found), found.headline_offer.sale_ends_at) == ((450, 900, False), datetime(1970, 1, 2))
    assert (second.price_claim, second.product.price_final) == (PriceClaim.UNPAID, None)


@pytest.mark.parametrize(
    ("read", "entry"),
    [
        (read_resolved_subs, SUB | {"formatted_final_price": "$9.00"}),
        (read_resolved_subs, SUB | {"final_price_cents": 0}),
        (read_resolved_subs, SUB | {"discount_percent": 50}),
        (read_resolved_subs, {"packageid": 7, "name": "Pair"}),
        (read_resolved_bundles, {"bundleid": 3, "name": "Set", "formatted_final_price": "$9.00"}),
        (read_resolved_bundles, SUB),
    ],
    ids=range(6),
)
def test_a_resolved_price_that_contradicts_itself_or_the_country_is_refused(read, entry):
    with pytest.raises(ShapeError):
        read(body([entry]), "JP")


def test_tag_names():
    tags = [{"tagid": 19, "name": " Action "}, {"tagid": 7, "name": "パズル"}, {"tagid": 8}]
    assert read_tag_names(body(tags)) == {19: "Action", 7: "パズル"}


@pytest.mark.parametrize("reply", [b"", b"null", b"<html>", b'[{"bundleid": 3', b"[1]", b'{"success": 2}'])
def test_a_reply_of_another_shape_is_refused(reply):
    for read in (read_app_details, read_resolved_bundles, read_resolved_subs):
        with pytest.raises(ShapeError):
            read(reply, "US")
    with pytest.raises(ShapeError):
        read_tag_names(reply)


def test_the_sandboxs_app_details_can_be_a_day_behind():
    store = Store(40, today=date(2026, 3, 2))
    target = "/api/appdetails?filters=price_overview&appids=" + ",".join(
        str(key.id) for key in store.readable(Kind.APP)
    )
    before = ask(store, target).content
    while ask(store, target).content == before:
        store.today += timedelta(1)
    store.has_stale_prices = True
    assert ask(store, target).content == before
