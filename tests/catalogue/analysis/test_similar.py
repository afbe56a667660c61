"""The nearest games."""

import sys
from datetime import date
from random import Random

import pytest

from steamstore.catalogue.analysis import similar
from steamstore.catalogue.analysis import similar as candidates
from steamstore.catalogue.analysis.similar import TagProfile, load_strengths
from steamstore.catalogue.search import Filters
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey, Status
from steamstore.storage.schema.products import app_details
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, at, product, row, rows, scanned, store, swept


def game(app_id, *tags, **fields):
    return scanned(product(app_id, **{"type": "game", "tags": list(tags)} | fields))


@pytest.fixture
def nearest(database, data_config):
    def find(app_id, limit=10, **filters):
        return database.read(similar.similar_games, data_config, app(app_id), Filters(**filters), limit).items

    return find


@pytest.fixture
def like(database, data_config):
    def find(*tags, limit=10, **filters):
        return database.read(similar.games_like, data_config, tags, Filters(**filters), limit)

    return find


def ids(games):
    return [each.id for each in games]


def test_a_rare_tag_counts_for_more_than_a_common_one(database, nearest):
    common = [game(100 + n, "Indie", "Cozy") for n in range(8)]
    store(database, game(1, "Indie", "Mahjong"), game(2, "Mahjong", "Chess"), game(3, "Chess"), *common)
    found = nearest(1, limit=20)
    assert ids(found) == [2, *range(100, 108)]
    assert [each.reason for each in found[:2]] == ["Shares Mahjong", "Shares Indie"]


@pytest.mark.parametrize(("votes", "order"), [((900, 30), [2, 3]), ((30, 900), [3, 2])])
def test_votes_decide_between_tags_that_are_equally_rare(database, nearest, votes, order):
    voted = dict(zip(("Chess", "Golf"), votes, strict=True))
    store(database, game(1, *voted, tag_votes=voted), game(2, "Chess"), game(3, "Golf"))
    assert ids(nearest(1)) == order


def test_the_same_tags_score_one_and_ties_go_to_the_most_reviewed(database, nearest):
    tags = list("ABCDEF")
    store(database, game(1, *tags), game(2, *tags), game(3, *tags, review_count=7), game(4, *tags, "G"))
    found = nearest(1)
    assert (ids(found), [each.score == 1 for each in found]) == ([3, 2, 4], [True, True, False])
    assert found[0].reason == "Shares A, B, C, D and 2 more"


def test_steams_suggestions_lift_a_game_and_need_no_shared_tag(database, nearest):
    store(
        database,
        game(1, "Chess", "Golf", similar_app_ids=[1, 3, 4, 999]),
        *(game(2, "Chess"), game(3, "Chess"), game(4, "Darts")),
    )
    assert [(each.id, each.reason) for each in nearest(1)] == [
        (3, "Shares Chess; suggested by Steam"),
        (2, "Shares Chess"),
        (4, "Suggested by Steam"),
    ]
    assert ids(nearest(1, tags=("Chess",))) == [3, 2]


def test_only_games_on_the_store_are_listed_unless_the_filters_ask_for_others(database, nearest):
    store(database, game(1, "Chess"), game(2, "Chess", type="music"), game(3, "Chess"), game(4, "Chess"))
    store(database, scanned(app(3), at(1), Status.REMOVED), swept([row(product(5, 300, tags=["Chess"]))]))
    assert ids(nearest(1)) == [4, 5]
    assert ids(nearest(5)) == [1, 4]
    assert ids(nearest(1, type="music")) == [2]
    assert ids(nearest(1, active=False)) == [3]
    assert ids(nearest(1, max_price=500)) == [5]
    assert ids(nearest(1, limit=1)) == [4]


def test_what_cannot_be_answered_is_explained(database, data_config, nearest):
    store(database, game(1), game(2, "Chess"))
    assert nearest(1) == []
    with pytest.raises(InputError, match="app/9 is not in the database"):
        nearest(9)
    with pytest.raises(InputError, match="only apps"):
        database.read(similar.similar_games, data_config, ProductKey(Kind.SUB, 1), Filters())


def test_a_game_that_does_not_exist_is_described_by_its_tags_in_order(database, like):
    store(database, game(1, "Café"), game(2, "Golf"), game(3, "Café", "Golf"), game(4, "Golf", type="music"))
    store(database, game(5, "Café", type="dlc"))
    found = like("CAFE", " golf", "café")
    assert (found.id, [tag.name for tag in found.tags]) == (None, ["Café", "Golf"])
    assert [(each.id, each.score == 1) for each in found.items] == [(3, True), (1, False), (2, False)]
    assert ids(like("Golf", "Café").items) == [3, 2, 1]
    assert ids(like("Golf", type="music").items) == [4]


def test_tags_that_describe_no_game_are_explained(database, like):
    with pytest.raises(InputError, match="no tags are stored yet"):
        like("Chess")
    store(database, game(1, "Roguelike"))
    for tags, words in [
        (["roguelike", "Rogue-like"], r"the tag 'Rogue-like' \(did you mean Roguelike\?\)$"),
        (["%"], "the tag '%'$"),
        (["\udcff\0\x1b"], "no app has the tag"),
        ([" "], "at least one tag"),
        (map(str, range(21)), "at most 20 tags, not 21"),
    ]:
        with pytest.raises(InputError, match=words):
            like(*tags)


@sqlite_only
def test_an_order_rearranges_the_nearest_and_puts_what_is_not_known_last(database, like):
    store(
        database,
        game(1, "Chess", title="b", review_count=5, release_date=date(2030, 11, 1)),
        game(2, "Chess", "Golf", title="C", release_text="Q4 2030"),
        game(3, "Golf", "Chess", title="Á", review_count=9),
        game(4, "Golf", "Darts", "Chess", review_count=99),
    )
    found = like("Chess", limit=3)
    for sort, usual, turned in [
        ("match", [1, 2, 3], [3, 2, 1]),
        ("release", [2, 1, 3], [1, 2, 3]),
        ("reviews", [3, 1, 2], [1, 3, 2]),
        ("title", [3, 1, 2], [2, 1, 3]),
    ]:
        orders = (similar.in_order(found, similar.SimilarSort(sort), reverse=each) for each in (False, True))
        assert [ids(each.items) for each in orders] == [usual, turned], sort


def test_the_shortlist_finds_what_scoring_every_game_would(database, nearest, monkeypatch):
    monkeypatch.setattr(candidates, "ROW_BUDGET", 150)
    monkeypatch.setattr(candidates, "SPARE", 2)
    monkeypatch.setattr(similar, "SHORTLIST_SIZE", 30)
    chance, names = Random(1), [f"Tag {n}" for n in range(40)]
    weights = [1 / rank for rank in range(1, 41)]
    tags = {n: dict.fromkeys(chance.choices(names, weights, k=8)) for n in range(1, 301)}
    store(database, *(game(n, *tags[n], review_count=n) for n in tags))
    strengths, found, wanted = database.read(load_strengths, tags), 0, 0
    for subject in range(1, 11):
        profile = database.read(TagProfile.load, subject)
        best = sorted(tags.keys() - {subject}, key=lambda n: (-round(profile.match(strengths[n])[0], 3), -n))
        found += len(set(ids(nearest(subject, limit=5))) & set(best[:5]))
        wanted += 5
        # A narrow filter leaves none of the first pass's best, and must still fill the list.
        assert ids(nearest(subject, limit=3, min_reviews=285)) == [n for n in best if n >= 285][:3]
    assert found >= 0.9 * wanted


@pytest.mark.slow
@sqlite_only
@pytest.mark.exhaustive
def test_on_the_model_store_games_known_from_search_rows_find_their_niche(
    site, model, shared, database, nearest, like, monkeypatch
):
    monkeypatch.setattr(sys, "path", [str(shared / "tools"), *sys.path])
    from model_catalogue import Catalogue

    served, truth = model("--apps", 1000), Catalogue(1000)
    site.crawl("catalog", STORE_URL=served.url, API_URL=served.api_url, TODAY=served.today.isoformat())
    assert rows(database, app_details) == []
    niches = {each: truth.roll(each, "niche") % 20 for each in truth.apps}
    for subject in sorted(niches)[::10]:
        assert sum(niches[each.id] == niches[subject] for each in nearest(subject)) >= 8, subject
    for niche in range(20):
        found = like(*(f"Tag {1000 + 6 * niche + place}" for place in (1, 3, 5))).items
        assert sum(niches[each.id] == niche for each in found) >= 8, niche
