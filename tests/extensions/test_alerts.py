from datetime import date

import pytest

from steamstore.storage.schema.watching import deliveries
from steamstore.watching import watches
from tests.support.findings import at, rows


@pytest.fixture
def crawl(steamstore, sandbox, database, database_url, redis_url, json_webhook):
    """Runs so many workers at once on a day in March 2026."""
    steamstore.env |= {
        "STORE_URL": sandbox.url,
        "DATABASE_URL": database_url,
        "REDIS_URL": redis_url,
        "RATE": 0,
    }

    def run(spider, day, workers):
        sandbox.today = date(2026, 3, day)
        settings = {"TODAY": sandbox.today, "NOTIFY_URLS": json_webhook.url, "RETRY_SECONDS": 1}
        started = [steamstore.start("crawl", spider, "-L", "DEBUG", **settings) for _ in range(workers)]
        assert [each.wait(120) for each in started] == [0] * workers, [each.output() for each in started]
        return "".join(each.output() for each in started)

    return run


def test_a_price_drop_notifies_once_with_three_workers(crawl, sandbox, database, json_webhook):
    game = sandbox.products[sandbox.cases["ordinary"]]
    game.fix_price(2000)
    database.write(watches.add_watch, game.key, "US", watches.Rule(), at())
    crawl("catalog", 2, workers=1)
    assert json_webhook.received == []

    game.fix_price(2000, percent_off=50)
    sandbox.delay = 0.1
    json_webhook.failures = 1
    log = crawl("apps", 3, workers=3)
    assert [message["title"] for message in json_webhook.received] == [f"{game.title} is $10.00 (50% off)"]
    assert rows(database, deliveries, "attempts", "error") == [(2, None)]
    assert "hunter2" not in log
    assert "secret-path" not in log
