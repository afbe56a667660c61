from datetime import date
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steamstore.items import Findings, Listing, Status
from steamstore.storage.corrections import Memory, Tally, correct_scans, correct_sweep
from steamstore.storage.database import Database
from steamstore.storage.progress import note_crawl
from steamstore.storage.schema.history import current_prices, events, prices, reviews
from steamstore.storage.schema.products import app_developers, app_genres, apps
from steamstore.storage.writes import register
from tests.support.contents import assert_same, contents
from tests.support.databases import declared_tables
from tests.support.findings import START, app, at, offer, product, rows, scanned, store, swept

GAME = app(10)


def crawl(database, *batch):
    for findings in batch:
        for sweep in findings.sweeps:
            database.write(note_crawl, "catalog", sweep.price_day, sweep.seen_at)
        store(database, findings)


def replay(database, *batch: Findings):
    memory, tally = Memory(), Tally()
    database.write(register, [GAME], START)
    for findings in batch:
        tally += database.write(correct_scans, findings.scans, memory)
        for sweep in findings.sweeps:
            database.write(note_crawl, "catalog", sweep.price_day, sweep.seen_at)
            tally += database.write(correct_sweep, sweep, memory)
        memory.note(findings)
    return tally


def pages(*finals):
    return [scanned(product(final=final), at(day)) for day, final in enumerate(finals)]


def history(database):
    return [((when - START).days, final) for when, final in rows(database, prices, "valid_from", "final")]


@pytest.mark.parametrize(
    ("misread", "true", "expected", "lowest"),
    [
        ((9, 1, 1, 9), (9, 5, 5, 9), [(0, 9), (1, 5), (3, 9)], (5, at(1))),
        ((9, 9, 9, 9), (9, 9, 5, 5), [(0, 9), (2, 5)], (5, at(2))),
        ((9, 1, 9, 2), (9, 9, 9, 9), [(0, 9)], (9, at(0))),
        ((9, 9, 5, 5), (9, 5, 5, 5), [(0, 9), (1, 5)], (5, at(1))),
        ((9, 9), (None, None), [], (None, None)),
    ],
    ids=["wrong", "missed", "false", "late", "never-priced"],
)
def test_prices_are_mended(database, misread, true, expected, lowest):
    crawl(database, *pages(*misread))
    assert replay(database, *pages(*true))["corrected"]
    assert history(database) == expected
    assert rows(database, current_prices, "final", "lowest", "lowest_at") == [(true[-1], *lowest)]
    assert not replay(database, *pages(*true))


def test_an_old_page_never_replaces_what_was_seen_since(database):
    crawl(database, *(scanned(product(final=9, title="New", review_count=70), at(day)) for day in (0, 5)))
    replay(database, scanned(product(final=4, title="Old", review_count=60), at(2)))
    assert history(database) == [(0, 9), (2, 4), (5, 9)]
    assert rows(database, current_prices, "final", "lowest", "valid_from") == [(9, 4, at(5))]
    replay(database, scanned(GAME, at(3), Status.REMOVED))
    assert rows(database, apps, "title", "review_count", "is_active", "status") == [("New", 70, True, "ok")]
    assert rows(database, reviews, "valid_from", "review_count") == [(at(0), 70), (at(2), 60), (at(5), 70)]
    assert rows(database, events, "happened_at", "event") == [(at(3), "removed"), (at(5), "returned")]


def test_a_page_does_not_undo_a_later_sweep(database):
    read = scanned(product(title="Working Title", developers=["Ann"], metacritic=1), at(0, 60))
    crawl(database, swept([product(title="Working Title")], at(0)), read)
    crawl(database, swept([product(final=500, title="Final Title", developers=["Bo"])], at(1)))
    read.scans[0].product.metacritic = 91
    replay(database, read)
    assert rows(database, apps, "title", "metacritic", "needs_scan") == [("Final Title", 91, True)]
    assert rows(database, app_developers, "name") == ["Bo"]
    assert history(database) == [(0, 999), (1, 500)]


def test_a_page_yields_to_the_sweep_that_covered_it(database):
    batch = [swept([product(final=900, review_count=50)], at(day)) for day in range(9)]
    crawl(database, *batch)
    replay(database, scanned(product(final=700, review_count=40), at(6, 60)))
    assert history(database) == [(0, 900)]
    assert rows(database, reviews, "review_count") == [50]


def test_what_should_be_empty_is_emptied_unless_a_sweep_stated_it(database):
    listed = swept([product(short_description="From the sweep")], at(0))
    wrong = product(metacritic=7, base_game_id=3, genres=["Footer"], release_date=date(1970, 1, 1))
    crawl(database, listed, scanned(wrong, at(0, 60)), scanned(product(), at(1)))
    database.write(lambda connection: connection.execute(apps.update().values(document_is_stale=False)))
    replay(database, listed, scanned(product(), at(0, 60)), scanned(product(), at(1)))
    names = "metacritic", "base_game_id", "release_date", "short_description", "document_is_stale"
    assert rows(database, apps, *names) == [(None, None, None, "From the sweep", True)]
    assert rows(database, app_genres) == []


def test_sweeps_follow_the_offer_that_the_page_should_have_chosen(database):
    base, edition = offer(11, 1000), offer(12, 3000)
    sweeps = [swept([product(offers=[base, edition])], at(day)) for day in (1, 2)]
    crawl(database, scanned(product(offers=[edition, base]), at(0)), *sweeps)
    assert history(database) == [(0, 3000)]
    replay(database, scanned(product(offers=[base, edition]), at(0)), *sweeps)
    assert history(database) == [(0, 1000)]
    assert rows(database, current_prices, "offer_id", "page_offer") == [(11, "sub/11")]


_figures = st.tuples(st.sampled_from([500, 900, 900, 0, None]), st.sampled_from([10, 10, 20]))
_statuses = st.sampled_from([Status.OK] * 4 + [Status.REMOVED, Status.LOGIN_REQUIRED])
_sightings = st.lists(
    st.tuples(st.sampled_from([0, 0, 1, 1, 4]), st.booleans(), _figures, _figures, _statuses, _statuses),
    max_size=7,
)


def _course(sightings, *, is_misread):
    """A first page, and then pages and daily sweeps."""
    day, swept_on, batch = 0, None, [scanned(product(final=900, review_count=10), at(0))]
    for step, (days, is_sweep, *readings) in enumerate(sightings, 1):
        day += days
        (final, review_count), status = readings[is_misread], readings[2 + is_misread]
        found = product(final=final, review_count=review_count, title=f"At {final}")
        if is_sweep and swept_on != day:
            # Always priced. Otherwise a misread sweep can let in a page's price, which is true and so stays.
            swept_on, found = day, product(final=700 if final is None else final, review_count=review_count)
            batch.append(swept([Listing(key=GAME, product=found)], at(day, step * 60)))
        else:
            batch.append(scanned(found if status is Status.OK else GAME, at(day, step * 60), status))
    return batch


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Gives two empty databases."""
    folder = tmp_path_factory.mktemp("corrections")
    databases = [Database.open(f"sqlite:///{folder / name}") for name in ("right", "wrong")]

    def emptied():
        for database in databases:
            with database.connect() as connection:
                connection.exec_driver_sql("PRAGMA synchronous = OFF")
            with database.transaction() as connection:
                for table in reversed(declared_tables()):
                    connection.execute(table.delete())
        return databases

    yield emptied
    for database in databases:
        database.close()


@pytest.mark.slow
@settings(max_examples=40)
@given(_sightings)
@pytest.mark.exhaustive
def test_a_replay_gives_the_history_that_a_right_crawl_would_have(pair, sightings):
    def story(database):
        return (
            rows(database, prices, "valid_from", "regular", "final", "source"),
            rows(database, current_prices, "final", "lowest", "lowest_at", "valid_from"),
            rows(database, reviews),
            rows(database, events),
            rows(database, apps, "status", "is_active", "review_count"),
        )

    true = _course(sightings, is_misread=False)
    right, wrong = pair()
    crawl(right, *true)
    crawl(wrong, *_course(sightings, is_misread=True))
    replay(wrong, *true)
    assert story(wrong) == story(right)
    before = contents(right)
    replay(right, *true)
    assert_same(contents(right), before)


@settings(max_examples=30)
@given(_sightings, st.randoms())
@pytest.mark.slow
def test_old_pages_in_any_order_leave_the_present_alone(pair, sightings, random):
    database, _ = pair()
    latest = scanned(product(final=900, review_count=20, title="Latest"), at(60))
    crawl(database, *_course(sightings, is_misread=True), latest)
    old = _course(sightings, is_misread=False)
    replay(database, *random.sample(old, random.randint(1, len(old))))
    assert rows(database, apps, "title", "is_active", "review_count") == [("Latest", True, 20)]
    assert rows(database, current_prices, "final") == [900]
    for table, name, last in (
        (prices, "final", 900),
        (reviews, "review_count", 20),
        (events, "event", "returned"),
    ):
        values = rows(database, table, name) or ["returned"]
        assert values[-1] == last
        assert all(earlier != later for earlier, later in pairwise(values))


def test_two_sources_that_listed_a_product_within_one_second_correct_nothing(database):
    batch = [swept([product()], source=source) for source in ("search", "items")]
    crawl(database, *batch)
    stored = rows(database, current_prices)
    assert replay(database, *batch)["corrected"] == 0
    assert rows(database, current_prices) == stored
