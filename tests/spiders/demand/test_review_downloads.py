import json
from datetime import datetime
from itertools import count

import pytest
from sqlalchemy import func, select

from steamstore.catalogue.review_texts import find_reviews
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.storage.schema.demand import review_texts
from steamstore.storage.schema.products import apps
from steamstore.storage.writes.demand import Download, downloads, note_download
from tests.spiders.demand.support import (
    ENDLESS,
    GAME,
    REVIEWS_PATH,
    cursors,
    stored_ids,
    true_ids,
    with_reviews,
)
from tests.support.crawl_fixtures import sqlite_only
from tests.support.waiting import wait_until


def download(site, app_id=GAME, **options):
    site.sandbox.requests.clear()
    return site.crawl("demand", ids=app_id, skip="search,histogram,players", **options)


def edited(change):
    def handle(request):
        reply = json.loads(request.usual_reply().content)
        change(reply)
        return Reply.json(reply)

    return handle


@sqlite_only
def test_a_killed_download_resumes_and_a_rerun_fetches_only_what_is_new(site, steamstore):
    product = with_reviews(site, ENDLESS, 600)
    held, asked = faults.Held(), count()
    site.sandbox.override(REVIEWS_PATH, lambda request: held(request) if next(asked) == 3 else None)
    steamstore.env = dict(site.env)
    process = steamstore.start("demand", ENDLESS, "--reviews")
    wait_until(lambda: held.requests, timeout=90)
    process.end()
    held.release()
    assert 0 < len(stored_ids(site, ENDLESS)) <= 300
    *done, unanswered = cursors(site)

    # Reviews that are written in between must not be missed either.
    product.rhythm.reviews_per_day = 0.11
    site.next_day()
    site.sandbox.requests.clear()
    steamstore.env["TODAY"] = site.env["TODAY"]
    [shown] = json.loads(steamstore("demand", ENDLESS, "--reviews", "--json", check=True).stdout)["items"]
    assert stored_ids(site, ENDLESS) == true_ids(site, ENDLESS)
    assert shown["review_text_count"] == len(true_ids(site, ENDLESS))
    assert cursors(site)[0] == unanswered
    assert set(done).intersection(cursors(site)) == {"*"}

    for _ in range(20):
        site.next_day()
    download(site, ENDLESS)
    assert cursors(site) == ["*"]
    assert stored_ids(site, ENDLESS) == true_ids(site, ENDLESS)
    assert len(true_ids(site, ENDLESS)) > shown["review_text_count"]


@pytest.mark.parametrize(
    "reply",
    [Reply(400), Reply(500), Reply.json({"response": {}}), faults.truncated()],
    ids=["expired cursor", "error", "empty", "cut short"],
)
def test_a_fault_in_the_middle_is_not_taken_for_the_end(site, reply):
    with_reviews(site, GAME, 250)
    download(site, limit=1)
    site.sandbox.override(REVIEWS_PATH, reply)
    assert "reviews" in download(site).faults
    site.sandbox.clear_overrides()
    assert download(site).faults == {}
    assert stored_ids(site, GAME) == true_ids(site, GAME)


@sqlite_only
def test_a_list_of_endless_empty_pages_ends(site):
    numbers = count()
    site.sandbox.override(
        REVIEWS_PATH, lambda _: Reply.json({"success": 1, "reviews": [], "cursor": str(next(numbers))})
    )
    download(site)
    assert cursors(site) == ["*", "0", "1"]


def is_complete(site):
    return bool(site.database.read(downloads)[GAME].complete_until)


@pytest.mark.parametrize(
    "ending",
    [
        lambda request: Reply.json({"success": 1, "reviews": [], "cursor": request.query["cursor"]}),
        lambda request: Reply.json({"success": 1, "reviews": [], "cursor": request.query["cursor"] + "x"}),
        lambda _: Reply.json({"success": 1, "reviews": []}),
    ],
    ids=["repeated cursor", "empty pages", "no cursor"],
)
def test_a_list_that_ends_far_short_of_the_total_is_not_complete(site, ending):
    with_reviews(site, GAME, 250)
    site.sandbox.override(REVIEWS_PATH, lambda asked: None if asked.query["cursor"] == "*" else ending(asked))
    assert download(site).faults == {
        "reviews": f"the list for app {GAME} ends after 100 of {len(true_ids(site, GAME))} reviews"
    }
    assert not is_complete(site)
    site.sandbox.clear_overrides()
    assert download(site).faults == {}
    assert is_complete(site)
    assert stored_ids(site, GAME) == true_ids(site, GAME)


@sqlite_only
def test_many_empty_pages_are_passed_while_the_total_promises_more(site):
    with_reviews(site, GAME, 500)
    site.sandbox.override(REVIEWS_PATH, lambda asked: hidden_pages(asked.query["cursor"]))
    asked = []

    def hidden_pages(cursor):
        asked.append(cursor)
        if 2 <= len(asked) <= 5:
            onward = f"hidden {len(asked)}" if len(asked) < 5 else "Ao/" + asked[1]
            return Reply.json({"success": 1, "reviews": [], "cursor": onward})
        return None

    assert download(site).faults == {}
    assert stored_ids(site, GAME) == true_ids(site, GAME)


@sqlite_only
@pytest.mark.parametrize(
    "stored",
    [Download("AoMFQFWRGI=="), Download(None, datetime(2026, 3, 1), datetime(2026, 3, 1))],
    ids=["another route's cursor", "taken for complete"],
)
def test_a_download_in_a_wrong_state_mends_itself(site, stored):
    with_reviews(site, GAME, 250)
    site.database.write(note_download, GAME, stored)
    assert download(site).faults == {}
    assert stored_ids(site, GAME) == true_ids(site, GAME)


@sqlite_only
def test_an_app_that_is_removed_in_mid_download_is_no_fault(site):
    with_reviews(site, GAME, 250)
    download(site, limit=1)
    site.sandbox.override(f"{REVIEWS_PATH}{GAME}", Reply.json({"success": 2}))
    spider = download(site)
    assert (spider.faults, spider.unknown_apps) == ({}, {("reviews", GAME)})
    assert not is_complete(site)


def test_an_edited_review_replaces_its_earlier_text(site):
    with_reviews(site, GAME, 20)
    download(site)
    edit = {"review": "Changed my mind \0\ud83d 🐈", "timestamp_updated": 1_772_500_000}
    site.sandbox.override(REVIEWS_PATH, edited(lambda response: response["reviews"][0].update(edit)), times=1)
    download(site)
    assert site.database.read(find_reviews, GAME).items[0].text == "Changed my mind ? 🐈"
    assert stored_ids(site, GAME) == true_ids(site, GAME)


@sqlite_only
def test_on_the_model_of_the_store_a_killed_download_ends_with_each_review_once(site, model, steamstore):
    store = model("--apps", 300)
    site.env |= {"STORE_URL": store.url, "API_URL": store.api_url, "TODAY": store.today.isoformat()}
    site.crawl("catalog", part="main")
    candidates = select(apps.c.id, apps.c.review_count).where(apps.c.review_count > 800)
    app_id, total = site.database.read(lambda db: db.execute(candidates.order_by("review_count")).first())

    def count_stored():
        return site.database.read(lambda db: db.scalar(select(func.count()).select_from(review_texts)))

    steamstore.env = site.env | {"API_OBEY_ROBOTS": "false"}
    process = steamstore.start("demand", app_id, "--reviews", RATE=3)
    wait_until(count_stored, timeout=90)
    process.end()
    assert count_stored() < total
    steamstore("demand", app_id, "--reviews", check=True)
    assert count_stored() == total
    before = store.hits()
    [shown] = json.loads(steamstore("demand", app_id, "--reviews", "--json", check=True).stdout)["items"]
    assert sum(n for path, n in (store.hits() - before).items() if REVIEWS_PATH[:-1] in path) == 1
    assert shown["review_text_count"] == total
    assert shown["players"]
    assert shown["review_months"]
