import json
from datetime import UTC, date, datetime

import pytest

from steamstore.items import Kind
from steamstore.sandbox import money
from steamstore.sandbox.store import Store
from tests.sandbox.visiting import ask

APPS = "/api/appdetails?filters=price_overview&appids="
BUNDLES = "/actions/ajaxresolvebundles?bundleids="
SUBS = "/actions/ajaxresolvepackages?packageids="


@pytest.fixture
def store():
    return Store(48, today=date(2026, 3, 2))


def ask_for_all(store, route, kind, country):
    ids = ",".join(str(key.id) for key in store.products if key.kind is kind)
    return json.loads(ask(store, f"{route}{ids},99999&cc={country}").content)


@pytest.mark.parametrize("country", ["US", "JP"])
def test_apps(store, country):
    reply = ask_for_all(store, APPS, Kind.APP, country)
    locked = "locked_in_us" if country == "US" else "locked_abroad"
    for case in (locked, "removed", "redirected"):
        assert reply[str(store.cases[case].id)] == reply["99999"] == {"success": False}
    for case in ("free", "coming_soon", "delisted"):
        assert reply[str(store.cases[case].id)] == {"success": True, "data": []}
    for key in store.readable(Kind.APP, country):
        if (price := store.price(key, country)) and price.regular:
            overview = reply[str(key.id)]["data"]["price_overview"]
            assert (overview["currency"], overview["initial"], overview["final"]) == price[:3]


def test_bundles_state_their_price_only_as_text(store):
    reply = ask_for_all(store, BUNDLES, Kind.BUNDLE, "DE")
    for key, bundle in zip(store.readable(Kind.BUNDLE, "DE"), reply, strict=True):
        assert (bundle["bundleid"], bundle["final_price"]) == (key.id, 0)
        assert bundle["formatted_final_price"] == money.spell(store.price(key, "DE").final, "EUR")


def test_subs(store):
    prices = {key.id: store.price(key) for key in store.products if key.kind is Kind.SUB}
    reply = ask_for_all(store, SUBS, Kind.SUB, "US")
    assert [sub["packageid"] for sub in reply] == [number for number, price in prices.items() if price]
    for sub in reply:
        ends = (
            datetime.fromtimestamp(sub["discount_end_rtime"], UTC).date() if sub["discount_percent"] else None
        )
        assert (sub["orig_price_cents"], sub["final_price_cents"], ends) == prices[sub["packageid"]][1:]


@pytest.mark.parametrize(("route", "most"), [(APPS, 100), (BUNDLES, 200), (SUBS, 200)])
def test_too_many_ids_are_refused(store, route, most):
    def status(count, **options):
        return ask(store, route + ",".join(map(str, range(1, count + 1))), **options).status

    assert [status(most), status(most + 1), status(0), status(6, max_batch=5)] == [200, 400, 400, 400]
