"""Scheduling on real Redis and SQL, by a clock that the tests move."""

from datetime import datetime
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from steamstore.frontier.throttle import Throttle
from tests.jobs.support import depths, notices
from tests.support.crawl_fixtures import sqlite_only

_serial = count()


def urls(works):
    return [work.url for work in works]


def test_the_oldest_ready_job_goes_first(bench):
    bench.add("http://a.test/night", priority_class="night")
    oldest = bench.add("http://a.test/1/")
    bench.add("http://a.test/2/")
    assert bench.jobs.next().id == oldest
    worker = bench.worker()
    bench.finish(worker, *worker.take(1), links=["http://a.test/1/a", "http://a.test/1/b"])
    assert urls(worker.take(9)) == ["http://a.test/1/a", "http://a.test/1/b", "http://a.test/2/"]


@sqlite_only
def test_a_delay_holds_for_all_workers_and_holds_up_no_other_host(bench):
    for url in ("http://a.test/1", "http://a.test/2", "http://b.test/1"):
        bench.add(url, priority_class="slow")
    one, two = bench.worker(), bench.worker("two")
    works = one.take(9)
    assert urls(works) == ["http://a.test/1", "http://b.test/1"]
    mine, theirs = (works[0].rules.pace(bench.server, "a.test", name) for name in ("one", "two"))
    assert mine.enter() == 0
    bench.clock.advance(seconds=40)
    assert theirs.enter() > 0
    mine.leave()
    for work in works:
        bench.finish(one, work)
    bench.add("http://b.test/2", priority_class="slow")
    bench.clock.advance(seconds=28)
    assert (urls(two.take(9)), theirs.enter()) == (["http://b.test/2"], 2)
    bench.clock.advance(seconds=2)
    assert (urls(two.take(9)), theirs.enter()) == (["http://a.test/2"], 0)
    # Its worker dies in the lane.
    bench.clock.advance(seconds=89)
    assert mine.enter() == 1


@sqlite_only
def test_a_retry_is_taken_although_its_last_attempt_was_held_a_moment_ago(bench):
    bench.add()
    worker = bench.worker()
    held = worker.take(9)
    bench.clock.advance(seconds=bench.config.lease_seconds + 1)
    assert worker.take(9, held) == []
    bench.finish(worker, *held, error="HTTP 500")
    bench.clock.advance(hours=1)
    assert [work.fetches for work in worker.take(9, held)] == [1]


@sqlite_only
def test_a_paused_host_holds_up_no_other(bench):
    bench.add("/app/10")
    bench.add("http://a.test/")
    bench.add("http://b.test/")
    throttle, worker = Throttle(bench.server, bench.config), bench.worker()
    throttle.pause(3600)
    throttle.of_host("a.test").pause(20)
    for seconds, url in ((0, "http://b.test/"), (20, "http://a.test/")):
        bench.clock.advance(seconds=seconds)
        [work] = worker.take(9)
        assert work.url == url
        bench.finish(worker, work)
    assert (worker.take(9), worker.is_waiting) == ([], False)


@sqlite_only
def test_working_hours_are_those_of_the_jobs_zone(bench):
    job = bench.add(priority_class="night", timezone="Asia/Tokyo")
    worker = bench.worker()
    assert (worker.take(9), worker.is_waiting) == ([], False)
    assert (bench.jobs.next().state, bench.jobs.next().opens_at) == ("NEW", datetime(2026, 3, 2, 13))
    bench.clock.advance(minutes=59)
    assert (worker.take(9), worker.is_waiting) == ([], True)
    bench.clock.advance(minutes=1)
    bench.finish(worker, *worker.take(9), links=["http://a.test/a"])
    bench.clock.advance(hours=8)
    assert worker.take(9) == []
    assert bench.jobs.get(job).waiting_for == "its working hours, 22:00-06:00 in Asia/Tokyo"
    bench.clock.advance(hours=16)
    assert urls(worker.take(9)) == ["http://a.test/a"]


def test_a_job_starts_when_its_prerequisite_has_completed_or_failed(bench):
    first = bench.add("http://a.test/1")
    second = bench.add("http://a.test/2", after=first)
    third = bench.add("http://a.test/3", after=second)
    worker = bench.worker()
    for job, outcome in ((first, {}), (second, {"error": "HTTP 404", "is_final": True}), (third, {})):
        assert (bench.jobs.next().id, bench.jobs.get(third).state) == (job, "NEW")
        [work] = worker.take(9)
        assert (work.job.id, worker.take(9), bench.jobs.get(job).state) == (job, [], "IN_PROGRESS")
        bench.finish(worker, work, **outcome)
    assert [job.state for job in bench.jobs.list().items] == ["COMPLETED", "FAILED", "COMPLETED"]
    assert bench.jobs.next() is None


def test_a_page_is_fetched_up_to_max_fetches_with_growing_waits(bench):
    job, worker = bench.add(priority_class="stubborn"), bench.worker()
    bench.finish(worker, *worker.take(9), error="HTTP 500")
    for wait in (2, 10, 50):
        bench.clock.advance(seconds=wait - 1)
        assert worker.take(9) == []
        bench.clock.advance(seconds=1)
        bench.finish(worker, *worker.take(9), error="HTTP 500")
    report = bench.jobs.report(job)
    assert (report.state, report.reason) == ("FAILED", "the seed failed: HTTP 500")
    assert [(page.fetches, page.imports) for page in report.failures] == [(4, 0)]


def test_a_page_is_pending_up_to_max_imports(bench):
    def listed(**kind):
        return [each.id for each in bench.jobs.list(**kind).items]

    job, worker = bench.add(priority_class="stubborn"), bench.worker()
    later = bench.add("http://b.test/", after=job)
    bench.finish(worker, *worker.take(9), links=["http://a.test/a"])
    bench.finish(worker, *worker.take(9), error="no room", is_unimported=True)
    assert (listed(pending=True), listed(failed=True), listed(upcoming=True)) == ([job], [], [job, later])
    bench.clock.advance(seconds=2)
    [work] = worker.take(9)
    work.was_kept = True
    bench.finish(worker, work, error="no room", is_unimported=True)
    assert (listed(pending=True), listed(failed=True), listed(upcoming=True)) == ([], [job], [later])
    report = bench.jobs.report(job)
    assert (report.state, report.failures[0].fetches, report.failures[0].imports) == ("COMPLETED", 1, 2)


def test_a_dead_workers_page_is_unlocked_after_its_classs_time(bench):
    job = bench.add(priority_class="stubborn")
    one, two = bench.worker(), bench.worker("two")
    held = one.take(9)
    bench.clock.advance(minutes=9)
    one.renew(held)
    bench.clock.advance(minutes=9, seconds=59)
    assert (two.take(9), two.is_waiting) == ([], True)
    bench.clock.advance(seconds=1)
    bench.finish(two, *two.take(9))
    # It was only slow after all.
    bench.finish(one, *held, error="HTTP 500", is_final=True)
    assert (bench.jobs.get(job).state, notices(bench.database)) == ("COMPLETED", [f"Job {job} completed"])


@sqlite_only
def test_a_page_that_kills_its_workers_fails(bench):
    job = bench.add()
    for name in "abcd":
        assert len(bench.worker(name).take(9)) == (name != "d")
        bench.clock.advance(minutes=1)
    assert bench.jobs.get(job).reason == "the seed failed: its worker died 3 times"


def test_a_retried_page_brings_pages_nearer(bench):
    graph = {"": "ab", "a": "x", "b": "c", "c": "x", "x": "y", "y": ""}
    job, worker = bench.add(depth=3), bench.worker()

    def work_off(failing):
        while works := worker.take(9):
            for work in works:
                name = work.url.removeprefix("http://a.test/")
                outcome = {"error": "HTTP 404", "is_final": True} if name == failing else {}
                bench.finish(worker, work, [f"http://a.test/{link}" for link in graph[name]], **outcome)
        return depths(bench.jobs.report(job), "http://a.test/")

    assert work_off("a") == {"": 0, "a": 1, "b": 1, "c": 2, "x": 3}
    bench.jobs.retry(job)
    assert work_off(None) == {"": 0, "a": 1, "b": 1, "c": 2, "x": 2, "y": 3}


@sqlite_only
@settings(max_examples=25)
@given(
    st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=4), min_size=10, max_size=10),
    st.integers(1, 4),
    st.integers(2, 12),
    st.randoms(),
)
def test_depths_are_shortest_paths_in_any_order_and_through_wipes(bench, graph, depth, most, random):
    root = f"http://a.test/{next(_serial)}/"
    job = bench.add(f"{root}0", depth=depth, max_pages=most)
    workers, held = [bench.worker(name) for name in "ab"], []
    while not bench.jobs.get(job).is_finished:
        worker = random.choice(workers)
        held += [(worker, work) for work in worker.take(random.randint(1, 3))]
        if random.random() > 0.85:
            bench.server.flushall()
        if held:
            worker, work = held.pop(random.randrange(len(held)))
            bench.finish(worker, work, [f"{root}{link}" for link in graph[int(work.url[-1])]])

    shortest = {0: 0}
    for level in range(depth):
        for page in [page for page in shortest if shortest[page] == level]:
            shortest |= {link: level + 1 for link in graph[page] if link not in shortest}
    report = bench.jobs.report(job)
    found = {int(page): level for page, level in depths(report, root).items()}
    assert found.items() <= shortest.items()
    assert sorted(found.values()) == sorted(shortest.values())[:most]
    assert (report.progress.done, report.is_truncated) == (len(found), len(shortest) > most)
    for page in report.tree.walk():
        assert all(int(child.url[-1]) in graph[int(page.url[-1])] for child in page.children)
