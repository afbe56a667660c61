"""Documents as users get them: from a crawl, and from `steamstore sync`."""

import pytest

from steamstore.items import Findings, Kind
from steamstore.sandbox import Sandbox, faults
from steamstore.storage.database import Database
from steamstore.storage.documents import count_stale
from steamstore.storage.schema.products import apps
from tests.support.documents import assert_documents_match
from tests.support.findings import product, rows, scanned, store
from tests.support.waiting import wait_until

TITLE = "Snail Mail 🐌💌 𠮷"


@pytest.mark.services
@pytest.mark.slow
def test_after_an_outage_in_mid_scan_every_document_matches_sql(
    steamstore, database, database_url, redis_url, raven_server, ravendb, ravendb_settings
):
    with Sandbox(apps=30, plain=True) as sandbox:
        keys = sandbox.readable(Kind.APP)
        store(database, Findings(discovered=keys))
        sandbox.products[keys[10]].title = TITLE
        in_outage, last = faults.Held(), faults.Held()
        for key in keys[10:20]:
            sandbox.override(f"/{key}/", in_outage)
        sandbox.override(f"/{keys[20]}/", last)
        settings = {"STORE_URL": sandbox.url, "DATABASE_URL": database_url, "REDIS_URL": redis_url, "RATE": 0}
        worker = steamstore.start("crawl", "apps", **settings, **ravendb_settings)
        wait_until(lambda: rows(database, apps, "id", status="ok", document_is_stale=False))
        raven_server.stop()
        in_outage.release()
        wait_until(lambda: rows(database, apps, "id", title=TITLE))
        wait_until(lambda: "will catch up later" in worker.output())
        assert rows(database, apps, "document_is_stale", title=TITLE) == [True]
        raven_server.start()
        last.release()
        assert worker.wait(120) == 0, worker.output()
    documents = assert_documents_match(database, ravendb)
    assert documents[f"apps/{keys[10].id}"]["title"] == TITLE
    assert {documents[f"apps/{key.id}"]["status"] for key in keys} == {"ok"}


def test_a_crawl_ends_well_while_ravendb_is_away(steamstore, sandbox, redis_url, closed_url, tmp_path):
    key = sandbox.readable(Kind.APP)[0]
    settings = {"STORE_URL": sandbox.url, "REDIS_URL": redis_url, "RAVENDB_URL": closed_url, "RATE": 0}
    result = steamstore.scrapy("crawl", "apps", "-a", f"ids={key.id}", check=True, **settings)
    assert "will catch up later: cannot reach RavenDB" in result.stderr
    assert "Traceback" not in result.stderr
    database = Database(f"sqlite:///{tmp_path}/steamstore.db")
    assert rows(database, apps, "status", "document_is_stale", id=key.id) == [("ok", True)]


@pytest.mark.services
def test_sync_rebuilds_all_or_only_the_missed(steamstore, database, database_url, ravendb, ravendb_settings):
    steamstore.env = {"DATABASE_URL": database_url, **ravendb_settings}
    store(database, *(scanned(product(10, kind=kind, title=TITLE)) for kind in Kind))
    assert steamstore("sync", "--missed", check=True).stdout.endswith(": 3\n")
    ravendb.put("Apps", {"apps/10": {"title": "Edited"}}, ravendb.versions(["apps/10"]))
    ravendb.put("Others", {"apps/20": {}}, {})
    store(database, scanned(product(20)))
    result = steamstore("sync")
    assert (result.returncode, database.read(count_stale)) == (1, 1)
    assert result.stdout.endswith(": 3\n")
    assert "refused 1 of the documents, such as apps/20" in result.stderr
    assert ravendb.load(["apps/10"])["apps/10"]["title"] == TITLE


@pytest.mark.parametrize("is_set", [False, True])
def test_sync_without_a_server_says_so_in_one_line(steamstore, closed_url, is_set):
    result = steamstore("sync", RAVENDB_URL=closed_url if is_set else None)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert ("cannot reach RavenDB" if is_set else "set STEAMSTORE_RAVENDB_URL") in line
