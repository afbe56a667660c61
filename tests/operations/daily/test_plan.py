import json
import math

from hypothesis import given
from hypothesis import strategies as st

from steamstore.spiders.sweeps.agenda import Allowance
from steamstore.spiders.sweeps.plan import Plan, StoreSize
from tests.support.crawl_fixtures import sqlite_only


@given(st.integers(5_000, 500_000), st.integers(1, 45), st.booleans())
def test_the_full_sweeps_keep_to_their_share_and_the_parts_to_the_budget(budget, countries, uses_api):
    plan = Plan(size=StoreSize(), budget=budget, countries=countries, uses_api=uses_api)
    full = plan.full_sweeps
    assert 0 < full <= max(budget / 2 - plan.sales_cost, budget / 10) + 1e-6
    assert 0 < plan.demand <= 0.03 * budget
    parts = plan.audit + plan.sales_cost + full + plan.demand + plan.browse + plan.pages
    assert plan.pages == 0 or math.isclose(parts, budget)


@given(st.integers(5_000, 500_000), st.integers(1, 45))
def test_the_first_country_is_followed_only_where_the_full_sweeps_do_not_fit(budget, countries):
    plan = Plan(size=StoreSize(), budget=budget, countries=countries, uses_api=False)
    if plan.follows_first:
        assert plan.seasonal_round_days >= plan.price_round_days >= 1
    else:
        assert plan.allowance(is_capped=True) == Allowance()
        assert countries == 1 or plan.coverage == 1


def test_a_few_countries_on_a_tight_budget_keep_their_lists_of_sales():
    size = StoreSize(apps=20_000, paid_apps=12_000, apps_on_sale=620, bundles=1000, subs=0, own_subs=0)
    plan = Plan(size=size, budget=600, countries=5, uses_api=False)
    assert plan.allowance() == Allowance(follows_first=True, walks_sales=True)
    assert not plan.in_a_seasonal_sale().walks_sales_abroad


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
    sale = assumed["seasonal_sale"]
    first, later = (
        {part["part"]: part["requests"] for part in sale[day]} for day in ("first_day", "later_days")
    )
    assert first["Changes abroad"] > 40 * 624 > 10 * later["Changes abroad"]
    assert later["Product pages"] > 0.35 * 51_840
    assert all(abs(sum(day.values()) - 51_840) < len(day) for day in (first, later))
    assert (assumed["price_round_days"], sale["price_round_days"]) == (4, 6)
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
