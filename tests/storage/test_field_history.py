"""The history of fields, the further fields of a page, and that a replay agrees with a crawl about them."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steamstore.items import Findings, Kind, Language, Listing, PriceClaim
from steamstore.storage.documents import build_documents
from steamstore.storage.field_history import changed_since, known_since, timeline, values_as_of
from steamstore.storage.fields import FIELDS, load_fields, to_json
from steamstore.storage.schema.history import field_history
from steamstore.storage.schema.products import app_details, app_tags, apps
from tests.storage.test_corrections import crawl, pair, replay  # noqa: F401
from tests.support.contents import assert_same, contents
from tests.support.findings import app, at, offer, product, row, rows, scanned, store, swept

only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
WITH_HISTORY = [name for name, field in FIELDS[Kind.APP].items() if field.has_history]
PAGE_FIELDS = {
    "description": "Solve 🚀 puzzles.\nTogether.",
    "requirements": {"windows": {"minimum": "4 GB"}},
    "tag_votes": {"パズル": 812},
    "similar_app_ids": [30, 20],
    "trailers": ["https://video.invalid/1.mp4"],
    "review_negative": 0,
    "deck_status": "verified",
    "drm_notice": "Denuvo",
    "anti_cheat_notice": "BattlEye",
}


def story(database):
    return [
        (each.change, each.happened_at, each.before, each.after) for each in database.read(timeline, app(10))
    ]


def stored(database, names):
    return database.read(load_fields, Kind.APP, [10], names)[10]


def test_a_pages_further_fields_reach_sql_and_documents_and_notices_can_end(database):
    store(database, scanned(product(short_description="Café", **PAGE_FIELDS)))
    assert stored(database, PAGE_FIELDS) == PAGE_FIELDS
    assert database.read(build_documents, Kind.APP, [10])[10].document.items() >= PAGE_FIELDS.items()
    assert rows(database, app_details, "search_description") == [" cafe solve puzzles together"]
    store(database, scanned(product(tag_votes={"a": 1}), at(1)))
    ended = {"drm_notice": None, "anti_cheat_notice": None, "tag_votes": {"a": 1}}
    assert stored(database, PAGE_FIELDS) == PAGE_FIELDS | ended
    assert story(database) == [("changed", at(1), "Denuvo", None)]


@only_sqlite
def test_a_replay_fills_in_what_an_earlier_parser_did_not_read(database):
    crawl(database, scanned(product(), at(0)), scanned(product(), at(1)))
    full = [scanned(product(**PAGE_FIELDS), at(day)) for day in (0, 1)]
    replay(database, *full)
    assert stored(database, PAGE_FIELDS) == PAGE_FIELDS
    assert story(database) == []
    assert not replay(database, *full)


def test_renames_delays_and_releases_are_told_once_whoever_sees_them(database):
    days = [
        {"title": "Alpha", "release_text": "Q3 2026", "is_coming_soon": True},
        {"title": "Beta", "release_text": "Q1 2027", "is_coming_soon": True},
        {
            "title": "Beta",
            "release_text": "2 Feb, 2027",
            "release_date": date(2027, 2, 2),
            "is_coming_soon": True,
        },
        {
            "title": "Beta",
            "release_text": "2 Feb, 2027",
            "release_date": date(2027, 2, 2),
            "is_coming_soon": False,
        },
    ]
    for day, facts in enumerate(days):
        store(database, swept([product(**facts)], at(day), source="search"))
        store(database, scanned(product(**facts), at(day, 60)))
    assert story(database) == [
        ("delayed", at(1), "Q3 2026", "Q1 2027"),
        ("renamed", at(1), "Alpha", "Beta"),
        ("changed", at(2), "Q1 2027", "2 Feb, 2027"),
        ("released", at(3), True, False),
    ]
    assert database.read(known_since, Kind.APP, 10)["release_date"] == at(0)
    with database.connect() as connection:
        assert [set(connection.scalars(changed_since(Kind.APP, at(day, 60)))) for day in (2, 3)] == [
            {10},
            set(),
        ]


@only_sqlite
def test_another_language_or_order_is_stored_but_is_no_change(database):
    def page(day, title, tags, language="english", platforms=("windows",)):
        findings = scanned(product(title=title, tags=tags, platforms=list(platforms)), at(day))
        findings.scans[0].language = language
        store(database, findings)

    page(0, "Dog", ["A", "B"])
    page(1, "Dog", ["B", "A"])
    page(2, "Hund", ["Be", "Ah"], "german", ("windows", "mac"))
    before = rows(database, field_history)
    page(3, "Hund", ["Be", "Ah"], "german", ("windows", "mac"))
    assert rows(database, field_history) == before
    assert story(database) == [("changed", at(2), ["windows"], ["windows", "mac"])]
    then = [database.read(values_as_of, Kind.APP, [10], at(day))[10] for day in (-1, 0, 1, 2)]
    assert [(each["title"], each["tags"]) for each in then] == [
        ("Unknown", []),
        ("Dog", ["A", "B"]),
        ("Dog", ["B", "A"]),
        ("Hund", ["Be", "Ah"]),
    ]


@only_sqlite
def test_a_late_page_takes_its_place_in_the_history_and_leaves_the_present(database):
    for day, title in ((0, "A"), (5, "A"), (2, "B")):
        store(database, scanned(product(title=title), at(day)))
    assert story(database) == [("renamed", at(2), "A", "B"), ("renamed", at(5), "B", "A")]
    assert rows(database, apps, "title") == ["A"]


def test_values_stored_before_there_was_a_history_begin_it(database):
    languages = [Language(name="English", audio=True)]
    store(database, scanned(product(title="Old", tags=["A", "B"], languages=languages)))
    database.write(lambda connection: connection.execute(field_history.delete()))
    then = [database.read(values_as_of, Kind.APP, [10], at(day))[10]["title"] for day in (-1, 0)]
    assert then == ["Unknown", "Old"]
    store(
        database,
        Findings(tag_names={1: "B"}),
        swept([product(title="Old", tag_ids=[1])], at(1), source="search"),
    )
    assert rows(database, app_tags, "name") == ["A", "B"]
    store(database, scanned(product(title="New", tags=["A", "B"], languages=languages), at(2)))
    assert story(database) == [("renamed", at(2), "Old", "New")]


@only_sqlite
def test_a_replay_corrects_what_was_misread_before_there_was_a_history(database):
    crawl(database, *(swept([product(title="Misread", developers=["N/A"])], at(day)) for day in (0, 3)))
    database.write(lambda connection: connection.execute(field_history.delete()))
    database.write(lambda connection: connection.execute(apps.update().values(api_listed_at=None)))
    replay(database, *(swept([product(title="Right")], at(day)) for day in (0, 3)))
    assert stored(database, ["title", "developers"]) == {"title": "Right", "developers": []}
    assert story(database) == []


@only_sqlite
def test_rows_of_one_second_that_state_different_things_are_replayed_as_they_were(database):
    batch = [
        swept([product(**facts)], source="search") for facts in ({"platforms": ["mac"]}, {"type": "music"})
    ]
    crawl(database, *batch)
    before = contents(database)
    assert not replay(database, *batch)
    assert_same(contents(database), before)


_TAGS = Findings(tag_names={1: "A", 2: "B", 3: "C"})
_facts = st.tuples(
    st.sampled_from(["One", "One", "Two"]),
    st.sampled_from([(1, 2, 3), (1, 2, 3), (3, 1)]),
    st.sampled_from([None, date(2026, 9, 1), date(2027, 1, 1)]),
    st.sampled_from([(900, 900), (900, 900), (500, 900), (1200, 1200), (0, 0)]),
)
_sources = st.sampled_from(["page", "page", "search", "search", "doubtful", "appdetails", "items"])
_sightings = st.lists(
    st.tuples(st.sampled_from([0, 0, 1, 1, 4]), _sources, _facts, _facts), min_size=1, max_size=8
)


def _course(sightings, *, is_misread=False):
    day = 0
    for step, (days, source, *readings) in enumerate(sightings):
        day += days
        when, (title, tag_ids, released, _) = at(day, step * 60), readings[is_misread]
        final, regular = readings[0][3]
        found = product(
            offers=[offer(11, final, regular, sale_ends_at=at(60) if final < regular else None)],
            title=title,
            release_date=released,
            release_text=None
            if source == "items"
            else f"{released or 'Soon'} on a {'page' if source == 'page' else 'row'}",
            review_count=10 * day,
        )
        if source == "page":
            found.tags, found.drm_notice = (
                [_TAGS.tag_names[each] for each in tag_ids],
                title if released else None,
            )
            yield scanned(found, when)
        elif source == "items":
            yield swept([Listing(key=found.key, product=found)], when)
        elif source == "appdetails":
            claim = PriceClaim.STATED if final else PriceClaim.UNPAID
            yield swept([row(product(10, final or None, regular, title=""), claim)], when, source=source)
        else:
            found.tag_ids = list(tag_ids[:2])
            claim = PriceClaim.DOUBTFUL if source == "doubtful" else PriceClaim.STATED
            listing = row(found, claim)
            listing.has_partial_reviews = source == "doubtful"
            yield swept([listing], when, source="search")


@settings(max_examples=25)
@given(_sightings)
def test_the_values_as_of_each_moment_are_those_that_were_stored_then(pair, sightings):  # noqa: F811
    database, _ = pair()
    store(database, _TAGS)
    seen = {}
    for findings in _course(sightings):
        crawl(database, findings)
        seen[(findings.scans or findings.sweeps)[0].seen_at] = stored(database, WITH_HISTORY)
    for moment, values in seen.items():
        then = database.read(values_as_of, Kind.APP, [10], moment)[10]
        assert to_json(sorted(then.items())) == to_json(sorted(values.items()))


@pytest.mark.slow
@settings(max_examples=25)
@given(_sightings)
@pytest.mark.exhaustive
def test_a_replay_of_every_source_gives_what_a_right_crawl_would_have(pair, sightings):  # noqa: F811
    true = list(_course(sightings))
    right, other = pair()
    for database in (right, other):
        store(database, _TAGS)
    crawl(right, *true)
    expected = contents(right)
    replay(right, *true)
    assert_same(contents(right), expected)
    replay(other, *true)
    assert_same(contents(other), expected)
    _, other = pair()
    store(other, _TAGS)
    crawl(other, *_course(sightings, is_misread=True))
    replay(other, *true)
    assert_same(contents(other), expected)
