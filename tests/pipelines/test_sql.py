"""What the SQL pipeline tells of a result that it cannot store."""

import pytest
from sqlalchemy import exc

from steamstore.pipelines import sql
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.products import apps
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows

pytestmark = sqlite_only


@pytest.fixture
def site(open_site):
    return open_site(apps=2, plain=True)


def tracebacks(caplog):
    return {record.exc_info[0] for record in caplog.records if record.exc_info}


@pytest.mark.parametrize(
    ("error", "reason", "logged"),
    [
        (TypeError("a bug"), "cannot be stored: unexpected TypeError: a bug", {TypeError}),
        (exc.DataError("INSERT", (), ValueError("too long")), "cannot be stored: too long", set()),
    ],
)
def test_only_a_bug_has_a_traceback_and_neither_sinks_the_batch(
    site, monkeypatch, caplog, error, reason, logged
):
    def spoil(connection, results, *others, commit=sql.commit):
        if any(scan.key.id == 10 for result in results for scan in result.scans):
            raise error
        return commit(connection, results, *others)

    monkeypatch.setattr(sql, "commit", spoil)
    site.crawl("apps", ids="10,20", MAX_ATTEMPTS=1)
    assert rows(site.database, apps, "id", status="ok") == [20]
    assert (rows(site.database, failures, "reason"), tracebacks(caplog)) == ([reason], logged)


def test_a_bug_in_every_commit_ends_the_crawl_and_is_not_blamed_on_the_database(site, monkeypatch, caplog):
    monkeypatch.setattr(sql, "commit", lambda *_: {}["a bug"])
    error = site.crawl("apps", ids=10, fails=True).error
    assert (str(error).startswith("unexpected KeyError"), tracebacks(caplog)) == (True, {KeyError})
