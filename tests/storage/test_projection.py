from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

import pytest

from steamstore.config import Config
from steamstore.errors import UnreachableError
from steamstore.items import Findings, Kind
from steamstore.storage import documents as projection
from steamstore.storage.documents import Projection, count_stale
from steamstore.storage.ravendb import RavenDB
from tests.support.documents import assert_documents_match
from tests.support.findings import app, at, product, scanned, store

pytestmark = pytest.mark.services


def drain(database, ravendb):
    writer = Projection(database, ravendb)
    while writer.write_some():
        pass
    return writer


def test_only_what_changed_is_written_again(database, ravendb):
    store(database, *(scanned(product(number, kind=kind)) for kind in Kind for number in (10, 20)))
    assert drain(database, ravendb).written == 6
    store(database, scanned(product(10, 499, 999), at(1)))
    assert drain(database, ravendb).written == 1
    assert assert_documents_match(database, ravendb)["apps/10"]["prices"]["US"]["lowest"] == 499


def test_a_lost_database_is_created_and_filled_again(database, ravendb, raven_server):
    store(database, scanned(product(10)), scanned(product(20)))
    drain(database, ravendb)
    store(database, scanned(product(30)))
    with closing(RavenDB(Config.load(raven_server.settings()))) as empty:
        drain(database, empty)
        assert len(assert_documents_match(database, empty)) == 3


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_a_change_during_a_write_is_not_lost(database, ravendb, is_overtaken):
    ravendb.create_database()
    store(database, scanned(product(10, title="Old")))

    def slow_put(*arguments):
        store(database, scanned(product(10, title="New"), at(1)))
        if is_overtaken:
            drain(database, ravendb)
        ravendb.put(*arguments)

    Projection(database, mock.Mock(wraps=ravendb, put=slow_put)).write_some()
    assert drain(database, ravendb).written == (0 if is_overtaken else 1)
    assert assert_documents_match(database, ravendb)["apps/10"]["title"] == "New"


def test_a_refused_document_holds_up_no_other_and_is_tried_later(database, ravendb, caplog):
    ravendb.create_database()
    # RavenDB never lets a document change its collection.
    ravendb.put("Others", {"apps/7": {}}, {})
    store(database, Findings(discovered=[app(number) for number in range(1, 21)]))
    writer = drain(database, ravendb)
    assert (writer.written, writer.refused, database.read(count_stale)) == (19, ["apps/7"], 1)
    assert "apps/7" in caplog.text
    with mock.patch.object(projection.time, "monotonic", return_value=float("inf")):
        assert writer.write_some()


def test_documents_stay_stale_while_ravendb_is_away(database, closed_url):
    store(database, scanned(product()))
    with pytest.raises(UnreachableError):
        drain(database, RavenDB(Config.load({"STEAMSTORE_RAVENDB_URL": closed_url})))
    assert database.read(count_stale) == 1


def test_workers_share_a_backlog(database, ravendb, ravendb_settings):
    store(database, Findings(discovered=[app(number) for number in range(1, 1501)]))
    ravendb.create_database()
    clients = [RavenDB(Config.load(ravendb_settings)) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        written = [writer.written for writer in pool.map(drain, [database] * 3, clients)]
    assert 1500 <= sum(written) < 3000
    assert_documents_match(database, ravendb)
