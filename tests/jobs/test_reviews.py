"""Jobs that fetch a review history or review texts, with the real spider."""

import pytest

from steamstore.archive.folders import Folders
from steamstore.archive.reader import pages_in_order
from steamstore.jobs import JobState
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.storage.writes.demand import checks_of
from tests.jobs.support import notices
from tests.spiders.demand.support import (
    ENDLESS,
    GAME,
    REVIEWS_PATH,
    cursors,
    stored,
    stored_ids,
    true_ids,
    with_reviews,
)
from tests.support.crawl_fixtures import DAY, sqlite_only


def test_a_history_and_whole_lists_are_fetched_without_a_notification(site, service):
    for app_id in (GAME, ENDLESS):
        with_reviews(site, app_id, 350)
    added = [
        service.fetch_review_history(GAME),
        *(service.fetch_review_texts(each, 10_000) for each in (GAME, ENDLESS)),
    ]
    assert service.fetch_review_texts(GAME, 100) == (added[1].job, False)
    site.crawl("jobs")
    for job, _ in added:
        report = service.report(job.id)
        assert (report.state, report.failures, report.notice) == (JobState.COMPLETED, [], None)
    for app_id in (GAME, ENDLESS):
        assert stored_ids(site, app_id) == true_ids(site, app_id)
    demand = stored(site, GAME)
    assert sum(each.up + each.down for each in demand.review_months) == demand.review_text_count
    assert demand.history_fetched_at.date() == demand.texts_fetched_at.date() == DAY
    assert site.database.read(checks_of, "histogram", [GAME])[GAME].answered_on == DAY
    assert notices(site.database) == []
    assert service.fetch_review_history(GAME).is_new


@sqlite_only
def test_texts_keep_to_the_count_and_the_rate_and_no_author_is_archived(site, service, tmp_path):
    with_reviews(site, GAME, 2000)
    service.fetch_review_texts(GAME, 400)
    site.crawl("jobs", RATE=5, ARCHIVE=True, DATA_DIR=str(tmp_path))
    times = [each.time for each in site.sandbox.requests if each.path.startswith(REVIEWS_PATH)]
    assert len(times) == 4
    assert times[-1] - times[0] > 0.5
    assert stored_ids(site, GAME)[-100:] == true_ids(site, GAME)[-100:]
    pages = list(pages_in_order(Folders(tmp_path).zips, pytest.fail))
    assert [(page.purpose, b"7656120" in page.body) for page in pages] == [("reviews", False)] * 4


@sqlite_only
@pytest.mark.parametrize(
    ("path", "reply", "error"),
    [
        ("/robots.txt", Reply(body="User-agent: *\nDisallow: /a"), "forbidden by robots.txt"),
        ("/a", Reply.json({"success": 2}), f"Steam does not know app {GAME}"),
        ("/a", Reply(500), "HTTP 500"),
        ("/a", faults.maintenance(), "the reply has no"),
    ],
)
def test_a_fetch_that_fails_says_why(site, service, path, reply, error):
    site.sandbox.override(path, reply)
    added = [service.fetch_review_history(GAME), service.fetch_review_texts(GAME, 1000)]
    site.crawl("jobs")
    for job, _ in added:
        ended = service.get(job.id)
        assert (ended.state, error in ended.reason) == (JobState.FAILED, True), ended.reason
    assert stored(site, GAME).is_empty
    if path == "/robots.txt":
        assert set(site.sandbox.hits) == {path}


@sqlite_only
def test_a_list_that_broke_off_keeps_its_texts_and_a_retry_goes_on(site, service):
    with_reviews(site, GAME, 250)
    site.sandbox.override(REVIEWS_PATH, lambda asked: None if asked.query["cursor"] == "*" else Reply(400))
    job, _ = service.fetch_review_texts(GAME, 1000)
    site.crawl("jobs")
    assert [page.error for page in service.report(job.id).failures] == ["HTTP 400"]
    assert stored(site, GAME).review_text_count == 100
    site.sandbox.clear_overrides()
    service.retry(job.id)
    site.crawl("jobs")
    assert stored_ids(site, GAME) == true_ids(site, GAME)
    assert cursors(site).count("*") == 1


@sqlite_only
def test_the_demo_fetches_from_its_present_store(site, service, open_site):
    """Its address changes each time that it starts."""
    job, _ = service.fetch_review_history(GAME)
    restarted = open_site()
    restarted.crawl("jobs", DEMO="true")
    assert (service.get(job.id).state, site.sandbox.hits) == (JobState.COMPLETED, {})
