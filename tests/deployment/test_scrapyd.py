"""A real scrapyd, with the shipped docker/scrapyd.conf."""

import os
import shutil
import subprocess
import sys
import zipfile
from configparser import ConfigParser
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import redis
import requests
from apscheduler.triggers.cron import CronTrigger

from steamstore.clock import price_day_of
from steamstore.items import Findings, Kind
from steamstore.sandbox import faults
from steamstore.storage.database import Database
from steamstore.storage.migrations import head, revision_of
from steamstore.storage.schema.products import apps
from tests.support.findings import rows, store
from tests.support.network import reserve_port
from tests.support.processes import CHECKOUT, Process
from tests.support.waiting import wait_until

PASSWORD = "hunter2"
BUILD_FILES = {"pyproject.toml", "setup.py", "scrapy.cfg", "README.md"}
CONFIGURATION = ConfigParser()
CONFIGURATION.read(CHECKOUT / "docker" / "scrapyd.conf")
SCHEDULE = {entry["spider"]: entry for entry in CONFIGURATION.values() if "spider" in entry}


def firing_after(moment, spider):
    return CronTrigger.from_crontab(SCHEDULE[spider]["cron"], UTC).get_next_fire_time(None, moment)


@pytest.mark.parametrize("month", [1, 7])
def test_both_sweeps_follow_the_price_change_in_winter_and_summer(month):
    change = datetime(2027, month, 15, 10, tzinfo=ZoneInfo("America/Los_Angeles")).astimezone(UTC)
    catalog, prices = (firing_after(change, spider) for spider in ("catalog", "prices"))
    assert change < catalog < prices < change + timedelta(minutes=30)
    assert price_day_of(catalog.replace(tzinfo=None)) == change.date()


def test_the_page_budget_is_divided_whole_and_each_spider_has_a_slot():
    arguments = {
        name: dict(word.split("=") for word in each.get("args", "").split())
        for name, each in SCHEDULE.items()
    }
    shares = {name: float(given["share"]) for name, given in arguments.items() if "share" in given}
    assert shares.keys() == {"store", "apps", "bundles", "subs", "jobs", "demand"}
    assert sum(shares.values()) == pytest.approx(1)
    assert (
        arguments["store"]["scan"]
        == arguments["catalog"]["planned"]
        == arguments["prices"]["planned"]
        == "true"
    )
    assert CONFIGURATION.getint("scrapyd", "max_proc") > len(SCHEDULE)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the checkout, with marks in its code, Lua and migrations that the installed package lacks."""
    folder = tmp_path_factory.mktemp("project")
    package = shutil.copytree(
        CHECKOUT / "steamstore", folder / "steamstore", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in BUILD_FILES:
        shutil.copy(CHECKOUT / name, folder)
    migration = f"revision, down_revision = '9999', '{head()}'\ndef upgrade(): pass"
    for name, addition in {
        "settings.py": "USER_AGENT = 'from-the-egg'",
        "frontier/lua/prelude.lua": "redis.call('SET', 'from-the-egg', 1)",
        "storage/migrations/versions/9999_egg.py": migration,
    }.items():
        with (package / name).open("a") as file:
            file.write(f"\n{addition}\n")
    return folder


class Scrapyd:
    def __init__(self, folder, environment):
        self.folder = folder
        port = reserve_port()
        self._url = f"http://127.0.0.1:{port}/"
        self._environment = {
            **environment,
            "HOME": str(folder),
            # As where steamstore is installed too: the egg must come first.
            "PYTHONPATH": os.pathsep.join([environment["PYTHONPATH"], str(CHECKOUT)]),
            "SCRAPYD_HTTP_PORT": str(port),
            "SCRAPYD_USERNAME": "steamstore",
            "SCRAPYD_PASSWORD": PASSWORD,
        }
        (folder / ".scrapy.cfg").write_text(f"[deploy:test]\nurl = {self._url}\n")
        self.process = None

    def start(self, *spiders, addition=""):
        """With the shipped configuration, but the schedule of only those spiders."""
        configuration = ConfigParser()
        configuration.read_dict(
            {each.name: each for each in (CONFIGURATION["scrapyd"], *map(SCHEDULE.get, spiders))}
        )
        configuration.read_string(addition)
        with (self.folder / "scrapyd.conf").open("w") as file:
            configuration.write(file)
        command = [sys.executable, "-m", "scrapyd", "--pidfile="]
        (log := self.folder / "scrapyd.log").unlink(missing_ok=True)
        self.process = Process(command, log, cwd=self.folder, env=self._environment)
        wait_until(lambda: "Site starting on" in self.process.output() or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.output()

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def deploy(self, project):
        command = [sys.executable, "-m", "scrapyd_client.deploy", "test"]
        result = subprocess.run(command, cwd=project, env=self._environment, capture_output=True, text=True)
        assert '"status": "ok"' in result.stdout, result.stdout + result.stderr

    def post(self, action, **fields):
        return self._ask("POST", action, data={"project": "steamstore", **fields})

    def jobs(self, state):
        return self._ask("GET", "listjobs")[state]

    def logs(self):
        return "\n".join(path.read_text() for path in self.folder.glob("logs/*/*/*.log"))

    def _ask(self, method, action, **options):
        reply = requests.request(
            method, f"{self._url}{action}.json", auth=("steamstore", PASSWORD), timeout=60, **options
        ).json()
        assert reply["status"] == "ok", reply
        return reply


@pytest.fixture
def scrapyd(steamstore, sandbox, redis_url, tmp_path, project):
    """Running, with the project deployed and no schedule."""
    with redis.from_url(redis_url) as client:
        client.execute_command("ACL", "SETUSER", "worker", "on", f">{PASSWORD}", "~*", "+@all")
    url = redis_url.replace("//", f"//worker:{PASSWORD}@")
    server = Scrapyd(tmp_path, steamstore.environment(STORE_URL=sandbox.url, REDIS_URL=url, RATE=0))
    try:
        server.start()
        server.deploy(project)
        yield server
    finally:
        server.process.end()


@pytest.fixture
def registered(sandbox, tmp_path):
    """A database that knows the sandbox's apps. An egg may upgrade it past this checkout."""
    with closing(Database.open(f"sqlite:///{tmp_path}/steamstore.db")) as database:
        store(database, Findings(discovered=sandbox.readable(Kind.APP)))
        yield database


def reservations(redis_url):
    with redis.from_url(redis_url) as client:
        return client.keys("steamstore:reserved:*")


@pytest.mark.services
@pytest.mark.exhaustive
def test_a_deployed_egg_is_cancelled_and_then_completes_a_scan(
    scrapyd, project, sandbox, redis_url, registered
):
    (egg,) = scrapyd.folder.glob("eggs/steamstore/*.egg")
    sources = {path.relative_to(project).as_posix() for path in project.rglob("*") if path.is_file()}
    # Every file of the package is in the egg, and building it left nothing behind.
    assert sources - set(zipfile.ZipFile(egg).namelist()) == BUILD_FILES

    sandbox.override("/app/", held := faults.Held())
    job = scrapyd.post("schedule", spider="apps")["jobid"]
    wait_until(lambda: held.requests)
    assert reservations(redis_url)
    scrapyd.post("cancel", job=job, signal="TERM")
    wait_until(lambda: scrapyd.jobs("finished"), interval=0.2)
    assert reservations(redis_url) == []

    sandbox.clear_overrides()
    scrapyd.post("schedule", spider="apps")
    wait_until(lambda: len(scrapyd.jobs("finished")) == 2, interval=0.2)
    for key in sandbox.readable(Kind.APP):
        assert rows(registered, apps, "title", id=key.id) == [sandbox.products[key].title], scrapyd.logs()
    assert {request.headers["user-agent"] for request in sandbox.requests} == {"from-the-egg"}
    assert registered.read(revision_of) == "9999"
    with redis.from_url(redis_url) as client:
        assert client.exists("from-the-egg")
    assert PASSWORD not in scrapyd.process.output() + scrapyd.logs()


@pytest.mark.services
def test_the_shipped_schedule_fires_and_never_doubles_a_job(scrapyd, sandbox, redis_url, registered):
    scrapyd.stop()
    sandbox.override("/app/", held := faults.Held())
    # Two entries fire every second rather than every hour: one that ends at once, and one that cannot end.
    hurried = "".join(
        f"[scheduler.hurried-{spider}]\ninterval = seconds=1\nproject = steamstore\nspider = {spider}\n"
        for spider in ("apps", "prices")
    )
    scrapyd.start(*SCHEDULE, addition=hurried)

    def spiders(*states):
        return [job["spider"] for state in states for job in scrapyd.jobs(state)]

    def have_ended():
        ended = spiders("finished")
        return ended.count("prices") > 1 and "catalog" in ended and held.requests

    wait_until(have_ended, timeout=400, interval=0.5)
    # Demand waits for its hour, as it needs a catalogue.
    assert {*spiders("running", "finished"), "demand"} == set(SCHEDULE)
    assert spiders("pending", "running", "finished").count("apps") == 1
    assert rows(registered, apps, "id", listed_on=price_day_of(datetime.now(UTC).replace(tzinfo=None)))
    assert reservations(redis_url)
    scrapyd.stop()
    assert reservations(redis_url) == []
    assert "exitstatus=1" not in scrapyd.process.output(), scrapyd.logs()
