"""What is learnt late: a price's offer or end, a correction, or a tag's name."""

import pytest

from steamstore.catalogue.exports.streaming import Period, stream_history
from steamstore.catalogue.search import Filters
from steamstore.config import Config
from steamstore.items import Findings, Kind
from steamstore.storage.corrections import Memory, correct_scans
from steamstore.storage.schema.history import field_history
from steamstore.storage.schema.products import app_tags, unnamed_tags
from steamstore.storage.writes.revisions import recording_revisions
from tests.support.findings import at, offer, product, row, rows, scanned, store, swept


def history(database, since=None):
    batches = stream_history(database, Config(), Filters(kind=Kind.APP), Period(since=since))
    return [point for points in batches for point in points]


def synced(copy, news):
    """As the manual says: each series is replaced from its first exported row on."""
    first = {(each["product_id"], each["country"]): each["valid_from"] for each in reversed(news)}
    kept = [
        each for each in copy if each["valid_from"] < first.get((each["product_id"], each["country"]), at(99))
    ]
    news = [each for each in news if each["source"] != "deleted"]
    return sorted(kept + news, key=lambda each: (each["product_id"], each["country"], each["valid_from"]))


def test_since_gives_the_rows_that_gained_an_offer_or_an_end(database):
    for country in ("DE", "US"):
        store(
            database,
            swept([row(product(each, 500, 1000)) for each in (10, 20)], at(0), country, source="search"),
        )
    copy = history(database)
    page = product(offers=[offer(11, 500, 1000, sale_ends_at=at(7))])
    store(database, scanned(page, at(1)), now=at(1))
    news = history(database, at(1))
    assert [(each["country"], each["offer_id"], each["sale_ends_at"]) for each in news] == [
        ("DE", None, at(7)),
        ("US", 11, at(7)),
    ]
    assert synced(copy, news) == history(database)
    assert history(database, at(2)) == []


@pytest.mark.parametrize(("day", "final"), [(1, 800), (1, 1000), (-1, 700)])
def test_since_gives_what_a_correction_rewrote_deleted_or_added(database, day, final):
    for each, price in enumerate((1000, 900, 1000)):
        store(database, scanned(product(10, price), at(each)), now=at(each))
    copy = history(database)

    def correct(connection):
        with recording_revisions(connection, at(9)):
            correct_scans(connection, scanned(product(10, final), at(day)).scans, Memory())

    database.write(correct)
    assert synced(copy, history(database, at(9))) == history(database) != copy


def test_since_gives_a_price_that_was_stored_late(database):
    store(database, scanned(product()), now=at(5))
    assert [each["valid_from"] for each in history(database, at(5))] == [at(0)]


@pytest.mark.parametrize("together", [False, True])
def test_a_row_gets_its_tag_once_a_page_names_it(database, together):
    store(database, Findings(tag_names={1: "Indie", 3: "RPG"}))
    listed = swept([row(product(10, tag_ids=[1, 2, 3])), row(product(30, tag_ids=[2]))], source="search")
    page = scanned(product(20, tags=["Hidden"], tag_ids=[2]), at(0, 60))
    for batch in [[listed, page]] if together else [[listed], [page]]:
        store(database, *batch)
    assert rows(database, app_tags, "name", app_id=10) == ["Indie", "Hidden", "RPG"]
    assert rows(database, app_tags, "name", app_id=30) == ["Hidden"]
    assert not any(rows(database, field_history, "change"))
    assert rows(database, unnamed_tags) == []
