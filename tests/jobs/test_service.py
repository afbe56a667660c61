from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest

from steamstore.errors import InputError
from steamstore.jobs import Jobs, JobStateError, TooManyJobsError, UnknownJobError, lifecycle
from tests.jobs.support import notices
from tests.support.crawl_fixtures import sqlite_only


def together(*calls):
    gate = Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (gate.wait(), call())[1], calls))


def test_the_same_request_on_the_same_day_is_the_same_job(bench):
    first = bench.add("http://a.test/x", depth=2)
    assert bench.jobs.add("HTTP://A.test:80/x#top", depth=2) == (bench.jobs.get(first), False)
    others = [bench.add("http://a.test/X", depth=2), bench.add("http://a.test/x", depth=1)]
    forced = bench.add("http://a.test/x", depth=2, force=True)
    assert bench.add("http://a.test/x", depth=2) == forced
    bench.clock.advance(hours=12)
    assert len({first, *others, forced, bench.add("http://a.test/x", depth=2)}) == 5


def test_requests_that_race_make_one_job(bench):
    answers = together(*[lambda: bench.jobs.add("http://a.test/")] * 6)
    assert sum(answer.is_new for answer in answers) == len({answer.job.id for answer in answers}) == 1


def test_cycles_are_refused(bench):
    first = bench.add("http://a.test/1")
    last = bench.add("http://a.test/3", after=bench.add("http://a.test/2", after=first))
    for after in (first, last):
        with pytest.raises(InputError, match=f"cycle of prerequisites: job {first} after {after}"):
            bench.jobs.set_after(first, after)
    bench.jobs.set_after(last, None)
    assert bench.jobs.set_after(first, last).waiting_for == f"job {last} to end"


def test_changes_that_race_cannot_close_a_cycle(bench):
    def wait(job, after):
        with suppress(InputError):
            bench.jobs.set_after(job, after)

    one, two = bench.add("http://a.test/1"), bench.add("http://a.test/2")
    together(lambda: wait(one, two), lambda: wait(two, one))
    assert (bench.jobs.get(one).after, bench.jobs.get(two).after) in [(two, None), (None, one)]


def test_metadata_is_read_set_and_deleted(bench):
    job = bench.add(metadata={"team": "a", "Team": "灯\0🎮", "n": [1, {"x": None}]})
    together(*(lambda key=key: bench.jobs.set_metadata(job, {key: True}) for key in "pqr"))
    bench.jobs.delete_metadata(job, "team", "q", "absent")
    with pytest.raises(InputError, match="at most 16 KB"):
        bench.jobs.set_metadata(job, {"big": "x" * 16_350})
    assert bench.jobs.get(job).metadata == {"Team": "灯\0🎮", "n": [1, {"x": None}], "p": True, "r": True}


def test_a_cancelled_job_ends_once_and_can_be_retried(bench):
    job = bench.add()
    with pytest.raises(JobStateError, match="has not ended"):
        bench.jobs.retry(job)
    for _ in range(2):
        cancelled = bench.jobs.cancel(job)
        assert (cancelled.state, cancelled.reason, cancelled.is_cancelled) == ("FAILED", "cancelled", True)
    assert notices(bench.database) == [f"Job {job} cancelled"]
    assert (bench.jobs.retry(job).state, bench.jobs.get(job).reason) == ("NEW", None)
    worker = bench.worker()
    bench.finish(worker, *worker.take(1))
    assert notices(bench.database) == [f"Job {job} cancelled", f"Job {job} completed"]
    for change in (bench.jobs.cancel, bench.jobs.retry):
        with pytest.raises(JobStateError):
            change(job)


@sqlite_only
def test_limits(bench, monkeypatch):
    monkeypatch.setattr(lifecycle, "MAX_OPEN_JOBS", 1)
    job = bench.add()
    assert bench.add() == job
    with pytest.raises(TooManyJobsError):
        bench.add(force=True)
    for job_id in (0, job + 1, 10**30):
        with pytest.raises(UnknownJobError):
            bench.jobs.cancel(job_id)


def test_the_interface_takes_its_settings_from_the_environment(closed_url):
    with Jobs() as jobs:
        job = jobs.add("/app/10", depth=0).job
    with Jobs() as jobs:
        assert [(each.id, each.url) for each in jobs.list().items] == [(job.id, f"{closed_url}/app/10/")]
