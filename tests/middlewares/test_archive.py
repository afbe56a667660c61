import subprocess
import sys

import pytest

from steamstore.archive.folders import Folders
from steamstore.archive.writer import recover
from steamstore.clock import Clock
from steamstore.pipelines import sql
from steamstore.sandbox import faults
from steamstore.spiders.apps import AppsSpider
from steamstore.steam import interpreter
from steamstore.steam.response import Purpose
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.products import apps
from tests.archive.keeping import archived
from tests.support.crawl_fixtures import DAY, sqlite_only
from tests.support.findings import rows
from tests.support.waiting import wait_until

pytestmark = sqlite_only


@pytest.fixture
def game(site):
    site.env["ARCHIVE"] = True
    return site.sandbox.cases["ordinary"]


def break_parser(monkeypatch, times):
    calls, read_page = [], interpreter.read_page

    def flaky(document, *args, **options):
        calls.append(document)
        if len(calls) <= times:
            raise KeyError("a parser's bug")
        return read_page(document, *args, **options)

    monkeypatch.setattr(interpreter, "read_page", flaky)
    return calls


def kept(tmp_path):
    return list(Folders(tmp_path).unimported.glob("*/*"))


def test_pages_redirects_and_batch_replies_are_kept_but_not_refusals(site, game, tmp_path):
    removed = site.sandbox.cases["removed"]
    site.sandbox.override(f"/{game}/", faults.too_many_requests(retry_after=0), times=1)
    site.crawl("apps", ids=f"{game.id},{removed.id}")
    site.crawl("catalog", API_OBEY_ROBOTS=False)
    found = {(page.purpose, *page.asked, page.status): page for page in archived(tmp_path)}
    assert found.keys() == {(Purpose.SCAN, game, 200), (Purpose.SCAN, removed, 302), (Purpose.QUERY, 200)}
    page = found[Purpose.SCAN, game, 200]
    assert page.url == f"{site.sandbox.url}/{game}/?cc=US&l=english"
    assert (page.day, page.price_day) == (DAY, DAY)
    assert rows(site.database, apps, "scanned_at", id=game.id) == [page.fetched_at]
    assert found[Purpose.SCAN, removed, 302].location.endswith("/")


def test_with_the_archive_off_nothing_is_written(site, steamstore, tmp_path):
    command = [sys.executable, "-m", "steamstore", "crawl", "apps", "-a", "ids=10"]
    done = subprocess.run(command, env=steamstore.environment(**site.env), capture_output=True)
    assert done.returncode == 0, done.stderr
    assert site.page_hits()
    assert not Folders(tmp_path).zips.exists()


def test_a_killed_worker_has_archived_all_that_it_committed(open_site, steamstore, tmp_path):
    site = open_site(apps=20, plain=True)
    site.sandbox.override("/app/200/", held := faults.Held())
    ids = ",".join(map(str, range(10, 201, 10)))
    worker = steamstore.start("crawl", "apps", "-a", f"ids={ids}", ARCHIVE=True, **site.env)
    wait_until(lambda: len(rows(site.database, apps, "id", status="ok")) == 19)
    worker.end()
    held.release()
    assert archived(tmp_path) == []
    assert recover(Folders(tmp_path), Clock()) == 19
    assert sorted(page.asked[0].id for page in archived(tmp_path)) == list(range(10, 200, 10))


def test_a_folder_that_cannot_be_written_stops_the_crawl(site, game, tmp_path):
    Folders(tmp_path).zips.write_text("in the way")
    spider = site.crawl("apps", ids=str(game.id), fails=True)
    assert "cannot write in" in str(spider.error)
    assert rows(site.database, apps, "status", id=game.id) == ["new"]


def test_a_failed_import_is_retried_without_a_download(site, game, tmp_path, monkeypatch):
    calls = break_parser(monkeypatch, times=2)
    site.crawl("apps", ids=str(game.id), MAX_ATTEMPTS=1)
    assert (len(calls), site.page_hits()) == (3, {f"/{game}/": 1})
    (page,) = archived(tmp_path)
    assert rows(site.database, apps, "status", "scanned_at", id=game.id) == [("ok", page.fetched_at)]
    assert rows(site.database, failures) == kept(tmp_path) == []


def test_imports_end_at_the_limit_even_over_several_runs(site, game, tmp_path, monkeypatch):
    monkeypatch.setattr("steamstore.worker.spider.MAX_IMPORTS", 5)
    calls = break_parser(monkeypatch, times=99)
    site.crawl("apps", ids=str(game.id), limit=2)
    assert (len(calls), len(kept(tmp_path))) == (2, 1)
    site.crawl("apps", ids=str(game.id))
    assert (len(calls), site.page_hits()) == (5, {f"/{game}/": 1})
    assert rows(site.database, failures, "attempts", "retry_at") == [(5, None)]
    assert kept(tmp_path) == []


def test_a_result_that_the_database_refuses_is_retried_without_a_download(site, game, monkeypatch):
    commit, refused = sql.commit, []

    def refuse_twice(connection, results, *others):
        if results[0].sweeps and len(refused) < 2:
            refused.append(results)
            raise ValueError("no")
        return commit(connection, results, *others)

    monkeypatch.setattr(sql, "commit", refuse_twice)
    site.crawl("catalog", MAX_ATTEMPTS=1, API_OBEY_ROBOTS=False)
    assert (len(refused), site.sandbox.hits["/IStoreQueryService/Query/v1/"]) == (2, 1)
    assert rows(site.database, apps, "listed_on", id=game.id) == [DAY]


@pytest.mark.parametrize(
    ("fault", "parser_faults"),
    [(faults.site_error(), 0), (faults.truncated(0.5), 0), (faults.truncated(0.5), 1)],
)
def test_a_bad_page_is_downloaded_again(site, game, monkeypatch, fault, parser_faults):
    break_parser(monkeypatch, parser_faults)
    site.sandbox.override(f"/{game}/", fault, times=1)
    site.crawl("apps", ids=str(game.id))
    assert site.page_hits() == {f"/{game}/": 2}
    assert rows(site.database, apps, "status", id=game.id) == ["ok"]


def test_a_spider_may_keep_unimported_pages_with_the_archive_off(site, game, tmp_path, monkeypatch):
    monkeypatch.setattr(AppsSpider, "keeps_unimported", True)
    break_parser(monkeypatch, times=1)
    site.crawl("apps", ids=str(game.id), ARCHIVE=False)
    assert site.page_hits() == {f"/{game}/": 1}
    assert rows(site.database, apps, "status", id=game.id) == ["ok"]
    assert archived(tmp_path) == []
