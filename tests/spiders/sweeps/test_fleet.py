"""Several real workers on the model of the live store, which refuses those who hurry."""

import pytest

from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import apps
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows
from tests.support.waiting import wait_until

APPS = 3000


@sqlite_only
@pytest.mark.slow
def test_three_workers_are_never_refused_and_a_killed_one_loses_nothing(site, model, steamstore):
    # The limit and the rate are those of the real store and of the default, both 50 times as fast.
    store = model("--apps", APPS, "--limit", "200/6")
    steamstore.env = site.env | {
        "STORE_URL": store.url,
        "API_URL": store.api_url,
        "TODAY": store.today,
        "COUNTRIES": "US,DE",
        "RATE": 30,
        "LEASE_SECONDS": 2,
    }
    for spider, is_in_mid_sweep in [
        ("catalog", lambda: store.routes()["search"] > 25),
        ("prices", lambda: True),
    ]:
        workers = [steamstore.start("crawl", spider) for _ in range(3)]
        wait_until(is_in_mid_sweep, timeout=120)
        workers.pop().end()
        assert [worker.wait(timeout=120) for worker in workers] == [0, 0], workers[0].output()
    assert (store.refused(), store.api_hits(), len(rows(site.database, apps))) == (0, {}, APPS)
    unsure = rows(site.database, current_prices, kind="app", needs_check=True)
    swept = rows(site.database, current_prices, "swept_on", kind="app", country="US")
    assert (unsure, swept) == ([], [store.today] * APPS)
