import json
import math

from hypothesis import given
from hypothesis import strategies as st

from steamstore.spiders.sweeps.plan import Plan, StoreSize
from tests.support.crawl_fixtures import sqlite_only


@given(st.integers(5_000, 500_000), st.integers(1, 45), st.booleans())
def test_the_full_sweeps_keep_to_their_share_and_the_parts_to_the_budget(budget, countries, uses_api):
    plan = Plan(size=StoreSize(), budget=budget, countries=countries, uses_api=uses_api)
    full = plan.coverage * (plan.catalogue_cost + plan.rotation_cost + plan.prices_cost)
    assert 0 < full <= max(budget / 2 - plan.sales_cost, budget / 10) + 1e-6
    assert 0 < plan.demand <= 0.03 * budget
    parts = plan.audit + plan.sales_cost + full + plan.demand + plan.browse + plan.pages
    assert plan.pages == 0 or math.isclose(parts, budget)


@sqlite_only
def test_the_commands_show_the_plan_and_how_fresh_each_country_is(open_site, steamstore):
    site = open_site(apps=40, plain=True, two_hosts=True)
    steamstore.env = site.env | {"RATE": None, "COUNTRIES": "all"}
    assumed = json.loads(steamstore("plan", "--json", check=True).stdout)
    parts = {part["part"]: part for part in assumed["parts"]}
    assert (assumed["budget"], assumed["size"]["is_assumed"]) == (51_840, True)
    assert abs(sum(part["requests"] for part in parts.values()) - 51_840) < len(parts)
    assert "daily" in parts["Sales and top sellers"]["freshness"]
    assert parts["Prices"]["freshness"].startswith("every 4 days")
    assert 0 < parts["Bundle ids"]["requests"] < 110
    assert "review histories every 7 days" in parts["Demand"]["freshness"]
    assert site.sandbox.hits == {}

    site.crawl("catalog", COUNTRIES="US,DE")
    site.next_day()
    site.crawl("prices", COUNTRIES="US")
    steamstore.env = site.env | {"RATE": None, "COUNTRIES": "US,DE,JP"}
    assert "40 apps (in the database)" in steamstore("plan", check=True).stdout
    countries = json.loads(steamstore("status", "--json", check=True).stdout)["countries"]
    shares = {
        code: (each["share_today"], (each["oldest_age_seconds"] or 0) // 86_400)
        for code, each in countries.items()
    }
    assert shares == {"US": (1, 0), "DE": (0, 1), "JP": (None, 0)}
    assert "100%" in steamstore("status", check=True).stdout
