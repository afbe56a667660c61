"""Three processes against a store that enforces a limit."""

import pytest

from steamstore.items import Findings
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.products import apps
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, rows, store

LIMIT = 20


@pytest.mark.slow
@sqlite_only
@pytest.mark.parametrize("share", [0.9, 2])
def test_the_workers_share_one_budget_and_slow_down_when_refused(site, replay, steamstore, share):
    limited = replay("--apps", "180", "--limit", f"{3 * LIMIT}/3")
    store(site.database, Findings(discovered=[app(10 * rank) for rank in range(1, 181)]))
    settings = site.env | {"STORE_URL": limited.url, "RATE": share * LIMIT, "PAUSE_SECONDS": 2}
    workers = [steamstore.start("crawl", "apps", **settings) for _ in range(3)]
    assert [worker.wait(timeout=180) for worker in workers] == [0, 0, 0]
    assert set(rows(site.database, apps, "status", "is_active")) == {("ok", True)}
    assert rows(site.database, failures) == []
    assert limited.refused() == 0 if share < 1 else 0 < limited.refused() < 30
