from contextlib import closing

import pytest

from steamstore.items import Kind
from steamstore.spiders.sweeps.due_prices import DuePrices
from steamstore.storage.database import Database
from tests.support.findings import at, product, scanned, store, swept


def fill(database, count):
    """Apps with a bundle each, all swept on day 0. The first app's price changes on day 1."""
    apps = [product(each) for each in range(1, count + 1)]
    bundles = [product(each.id, kind=Kind.BUNDLE, app_ids=[each.id]) for each in apps]
    subs = [product(each.id + 1, kind=Kind.SUB, app_ids=[each.id]) for each in apps]
    store(database, *map(scanned, apps + bundles + subs))
    store(database, *(swept(apps + bundles + subs, at(0, 1), country) for country in ("US", "DE")))
    store(database, swept([product(1, 499)], at(1), "DE"), now=at(1))


def test_a_bundle_is_asked_about_when_one_of_its_apps_has_changed(database):
    fill(database, 3)
    assert database.read(DuePrices(Kind.BUNDLE, "DE", at(1).date(), "US").about_sales) == [1]
    assert database.read(DuePrices(Kind.BUNDLE, "US", at(1).date(), "US").about_sales) == []


@pytest.fixture(scope="module")
def small_and_fourfold(tmp_path_factory):
    urls = (f"sqlite:///{tmp_path_factory.mktemp('due')}/due.db" for _ in range(2))
    small, fourfold = map(Database.open, urls)
    with closing(small), closing(fourfold):
        fill(small, 50)
        fill(fourfold, 200)
        yield small, fourfold


@pytest.mark.parametrize("follows_first", [False, True])
@pytest.mark.parametrize("kind", Kind)
def test_the_work_of_finding_what_is_due_grows_as_the_catalogue_does(small_and_fourfold, kind, follows_first):
    due = DuePrices(kind, "DE", at(1).date(), "US", follows_first=follows_first)

    def sqlite_instructions(database):
        calls = []
        with database.connect() as connection:
            connection.connection.set_progress_handler(lambda: calls.append(1), 10)
            for query in (due.count_by_day, due.watched, due.about_sales, due.control):
                query(connection)
            due.stalest(connection, 10)
        return len(calls)

    small, fourfold = map(sqlite_instructions, small_and_fourfold)
    assert fourfold < 5 * small
