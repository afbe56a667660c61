import pytest

from steamstore.items import NEVER, Findings
from steamstore.storage.schema.history import prices
from steamstore.storage.schema.products import apps
from tests.support.findings import rows, store
from tests.support.waiting import wait_until

SCAN = ("apps",)
EXPLORE = ("store", "-a", "scan=true")


class Fleet:
    """Real worker processes on one site."""

    def __init__(self, site, steamstore, command):
        self.site, self.sandbox = site, site.sandbox
        self._steamstore, self._command = steamstore, command
        self.workers = []
        if command == SCAN:
            store(site.database, Findings(discovered=list(site.sandbox.products)))

    def start(self, count=1, **settings):
        for _ in range(count):
            self.workers.append(self._steamstore.start("crawl", *self._command, **self.site.env | settings))
        return self.workers[-1]

    def wait_for_pages(self, count):
        wait_until(lambda: len(self.site.page_hits()) >= count, timeout=120)

    def finish(self, *killed):
        for worker in self.workers:
            if worker not in killed:
                assert worker.wait(timeout=180) == 0, worker.output()
                assert "Traceback" not in worker.output(), worker.output()

    def repeats(self):
        return {path for path, count in self.site.page_hits().items() if count > 1}

    def assert_complete(self):
        ids = sorted(key.id for key in self.sandbox.products)
        found = rows(self.site.database, apps, "id", "status", "is_active", "last_scanned_on")
        assert [row[:3] for row in found] == [(each, "ok", True) for each in ids]
        assert NEVER not in {row[3] for row in found}
        assert rows(self.site.database, prices, "product_id") == ids


@pytest.fixture(params=[SCAN, EXPLORE], ids=["apps", "store"])
def command(request):
    return request.param


@pytest.fixture
def open_fleet(open_site, steamstore, command):
    return lambda apps, **options: Fleet(open_site(apps=apps, plain=True, **options), steamstore, command)
