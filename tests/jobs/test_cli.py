import pytest

from tests.support.crawl_fixtures import sqlite_only

pytestmark = sqlite_only


@pytest.fixture
def jobs(bench, database_url, data_command, monkeypatch):
    for name, value in {
        "DATABASE_URL": database_url,
        "JOB_HOSTS": "a.test",
        "TODAY": "2026-03-02T12:00",
    }.items():
        monkeypatch.setenv(f"STEAMSTORE_{name}", value)
    return lambda line: data_command("jobs", *line.split())


def test_a_job_from_start_to_end(jobs, bench):
    assert (jobs("next").err, jobs("next --json").json) == ("No job is coming up.\n", None)
    assert jobs("add http://a.test --depth 2").out == "Job 1  NEW  http://a.test/\n"
    assert "--force" in jobs("add http://a.test --depth 2").err
    assert all("No worker is running" in jobs(line).err for line in ("add http://a.test --depth 2", "show 1"))
    assert jobs("next --json").json["id"] == 1
    worker = bench.worker()
    [seed] = worker.take(1)
    seed.title = "Home\x1b[2J"
    bench.finish(worker, seed, ["http://a.test/a"])
    bench.finish(worker, *worker.take(1), error="no room", is_unimported=True)
    assert jobs("show 1").out.splitlines()[1:] == [
        "1 of 2 pages done, 1 pending, 0 failed",
        "http://a.test/  Home [2J",
        "  http://a.test/a  [pending] no room",
    ]
    assert jobs("list --pending").out.splitlines()[1].startswith("1\tIN_PROGRESS\tnormal\t2\t1/2\t1\t")
    assert jobs("list --failed --json").json == []
    assert jobs("cancel 1").out == "Job 1  CANCELLED  http://a.test/\n"
    assert jobs("list --cancelled").out.splitlines()[1].startswith("1\tCANCELLED\t")
    assert jobs("list --failed --no-cancelled --json").json == []
    assert [len(jobs(f"list --{kind} --json").json) for kind in ("upcoming", "pending", "failed")] == [
        0,
        0,
        1,
    ]
    assert jobs("retry 1 --json").json["state"] == "NEW"


def test_classes_prerequisites_and_metadata(jobs):
    added = jobs("add / --class night --timezone asia/tokyo --meta a=b=c --meta d=")
    assert added.out.endswith("22:00-06:00 in Asia/Tokyo, from 2026-03-02 13:00 UTC\n")
    assert jobs("add /search --after 1").out.endswith("waits for job 1 to end\n")
    assert "cycle" in jobs("after 1 2").err
    assert jobs("after 2 --json").json["after"] is None
    assert jobs("meta 1 e=f --delete d").out == "a=b=c\ne=f\n"
    assert "night\tOnly at night\t0\t3\t3\t60\t22:00-06:00" in jobs("classes").out


def test_bad_input_gets_one_line(jobs):
    for line, message in {
        "add http://c.test/": "STEAMSTORE_JOB_HOSTS",
        "add / --timezone Moon": "time zone",
        "add / --meta oops": "KEY=VALUE",
        "show 9": "there is no job 9",
    }.items():
        ran = jobs(line)
        assert (ran.code, ran.err.count("\n"), message in ran.err) == (1, 1, True)
