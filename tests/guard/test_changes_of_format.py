"""Whole daily runs against a store that changes its format."""

from datetime import datetime, timedelta

import pytest

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.guard.state import accept, failing_fields
from steamstore.operations.status import read_status
from steamstore.sandbox import Reply, faults
from steamstore.storage.schema.history import prices
from steamstore.storage.schema.operating import held_values
from steamstore.storage.schema.products import app_details, app_tags, apps
from steamstore.storage.schema.watching import notifications
from tests.archive.test_reparse import replayed
from tests.operations.daily.test_job import run
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows

pytestmark = pytest.mark.slow

COUNT = 16
FAILS = {
    "whole units": "appdetails.price",
    "no prices": "appdetails.price",
    "renamed struck price in rows": "search.price",
    "renamed sale on pages": "page.price",
    "renamed DRM notice": "page.drm_notice",
    "renamed tags": "page.tags",
    "no review data": "page.reviews",
    "badges in titles": "search.title",
}


@pytest.fixture
def site(open_site):
    site = open_site(apps=COUNT, plain=True)
    site.env |= {"COUNTRIES": "US,DE", "ALLOWLIST": "app"}
    for place, product in enumerate(site.sandbox.products.values()):
        product.fix_price(2000, percent_off=50 * (place % 2))
        product.drm, product.tags = "Denuvo", ["Puzzle", "Co-op"]
        product.review_count, product.review_percent = 50, 90
    return site


def failing(site):
    return [f"{each['source']}.{each['field']}" for each in site.database.read(failing_fields)]


def notices(site):
    return sorted(rows(site.database, notifications, "title"), reverse=True)


def facts(site):
    return (
        rows(site.database, apps, "title", "drm_notice", "review_count"),
        rows(site.database, app_details, "review_positive"),
        rows(site.database, app_tags, "name"),
        rows(site.database, prices, "product_id", "country", "regular", "final"),
    )


@sqlite_only
@pytest.mark.parametrize("change", FAILS)
def test_a_change_stores_nothing_false_is_told_once_and_clears_by_itself(site, change):
    run(site)
    before = facts(site)
    site.next_day()
    site.sandbox.override(*faults.changed_format(change))
    job = run(site)
    assert (facts(site), failing(site), job.failure) == (before, [FAILS[change]], None)
    assert set(rows(site.database, apps, "last_scanned_on")) == {site.sandbox.today}
    [notice] = rows(site.database, notifications)
    assert all(f"`{name}`" in notice["title"] for name in FAILS[change].split("."))
    assert "app/" in notice["body"]

    site.next_day()
    site.sandbox.clear_overrides()
    run(site)
    assert (facts(site), failing(site)) == (before, [])
    assert notices(site) == [notice["title"], f"All clear: {notice['title']}"]


@sqlite_only
@pytest.mark.parametrize("change", ["whole units", "renamed struck price in rows", "renamed sale on pages"])
def test_a_change_at_first_sight_stores_no_false_price(site, change):
    site.sandbox.override(*faults.changed_format(change))
    run(site)
    assert failing(site) == [FAILS[change]]
    assert set(rows(site.database, prices, "regular", "final", country="US")) == {(2000, 2000), (2000, 1000)}


@pytest.mark.exhaustive
def test_a_change_is_judged_over_the_run_and_can_be_accepted(site):
    run(site)
    site.next_day()
    for product in site.sandbox.products.values():
        product.drm = ""
    # Too small a limit for an audit, and each crawl of it reads a page or two.
    for app_id in range(10, 90, 10):
        site.crawl("apps", ids=app_id, settings={"PART_OF_DAILY_RUN": True})
    assert set(rows(site.database, apps, "drm_notice")) == {"Denuvo"}
    state = read_status(Config.load({"STEAMSTORE_REDIS_URL": site.env["REDIS_URL"]}), site.database)
    assert [each["field"] for each in state["failing_fields"]] == ["drm_notice"]

    now = datetime.combine(site.sandbox.today + timedelta(1), datetime.min.time())
    with pytest.raises(InputError, match=r"only page\.drm_notice"):
        site.database.write(accept, "page", "title", now)
    site.database.write(accept, "page", "drm_notice", now)
    site.next_day()
    run(site)
    assert (set(rows(site.database, apps, "drm_notice")), failing(site)) == ({None}, [])


@pytest.mark.exhaustive
def test_a_lone_change_is_stored_by_the_end_of_the_run(site):
    run(site)
    site.next_day()
    first, second, third, *_ = site.sandbox.products.values()
    first.drm, second.title = "", "Moss \ud83c Garden".encode(errors="replace").decode()
    third.fix_price(None)
    run(site)
    stored = rows(site.database, apps, "title", "drm_notice")
    assert (stored[0][1], stored[1][0]) == (None, second.title)
    assert rows(site.database, prices, "final", product_id=third.key.id, country="US")[-1] is None
    assert rows(site.database, held_values) == notices(site) == []


@sqlite_only
@pytest.mark.exhaustive
def test_a_sale_of_everything_is_no_trouble(site):
    for percent in (0, 75, 0):
        for product in site.sandbox.products.values():
            product.fix_price(2000, percent_off=percent)
        run(site)
        assert rows(site.database, prices, "final", product_id=10, country="US")[-1] == 20 * (100 - percent)
        site.next_day()
    assert notices(site) == []


@sqlite_only
@pytest.mark.exhaustive
def test_a_route_that_is_gone_is_one_trouble(site):
    site.sandbox.override("/api/appdetails", Reply(404))
    for _ in range(2):
        assert run(site).failure is None
        site.next_day()
    assert notices(site) == ["Steam's route for `appdetails` fails"]
    site.sandbox.clear_overrides()
    run(site)
    assert (failing(site), len(notices(site))) == ([], 2)


@sqlite_only
@pytest.mark.parametrize("change", ["renamed DRM notice", "no prices", "badges in titles"])
@pytest.mark.exhaustive
def test_a_replay_keeps_out_what_the_crawl_did(site, change):
    run(site, ARCHIVE=True)
    before = facts(site)
    site.next_day()
    site.sandbox.override(*faults.changed_format(change))
    run(site, ARCHIVE=True)
    replayed(site.database)
    assert facts(site) == before


@sqlite_only
@pytest.mark.parametrize("change", ["whole-units", "no-review-data", "renamed-tags"])
@pytest.mark.exhaustive
def test_the_models_changes_at_first_sight(site, model, change):
    store = model("--apps", 300, "--change", change)
    site.env |= {"STORE_URL": store.url, "API_URL": store.api_url, "TODAY": store.today.isoformat()}
    assert run(site, limit=240).failure is None
    assert len(failing(site)) == len(notices(site)) == 1
