import json
import re
import sqlite3
from contextlib import closing

import pytest
import redis
from sqlalchemy import create_engine, event

from steamstore.config import Config
from steamstore.errors import UnreachableError
from steamstore.frontier.connection import Server
from steamstore.frontier.throttle import Throttle
from steamstore.operations.doctor.database import certificate_advice, snapshot_findings, version_findings
from steamstore.operations.doctor.installation import diagnose
from steamstore.sandbox import Reply, Sandbox, faults
from steamstore.storage.database import Database
from steamstore.storage.progress import note_crawl
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import at, product, scanned, store


@pytest.fixture
def doctor(sandbox, redis_url):
    """Returns each name's findings as lines of text."""

    def run(**settings):
        settings = {"STORE_URL": sandbox.url, "REDIS_URL": redis_url, "RATE": 0, **settings}
        found = {}
        for check in diagnose(
            {f"STEAMSTORE_{name.removeprefix('STEAMSTORE_')}": str(value) for name, value in settings.items()}
        ):
            assert check.fix or check.status in {"ok", "off"}
            found[check.name] = found.get(check.name, "") + f"{check.status}: {check.detail} | {check.fix}\n"
        return found

    return run


def test_a_new_laptop_is_healthy_and_gains_no_database(steamstore, sandbox, tmp_path):
    report = json.loads(steamstore("doctor", "--json", STORE_URL=sandbox.url, RATE=0, check=True).stdout)
    assert report["ok"] is True
    assert [(check["name"], check["status"]) for check in report["checks"]] == [
        *((name, "ok") for name in ("settings", "data folder", "database", "redis")),
        *((name, "off") for name in ("ravendb", "notifications")),
        *((name, "ok") for name in ("store", "batch endpoints")),
    ]
    assert not (tmp_path / "steamstore.db").exists()


def test_every_dead_service_is_named_with_a_fix_and_no_password(steamstore, closed_url):
    place = closed_url.replace("http://", "user:hunter2@")
    result = steamstore(
        "doctor",
        DATABASE_URL=f"postgresql://{place}/name",
        REDIS_URL=f"redis://{place}",
        RAVENDB_URL=f"http://{place}",
        NOTIFY_URLS=f"json://{place} nonsense://{place}",
    )
    lines = result.stdout.splitlines()
    failed = {line[8:25].strip(): lines[at + 1] for at, line in enumerate(lines) if line.startswith("failed")}
    assert list(failed) == ["database", "redis", "ravendb", "notifications", "store", "batch endpoints"]
    assert all("STEAMSTORE_" in fix for fix in failed.values())
    assert (result.returncode, result.stderr) == (1, "")
    assert "hunter2" not in result.stdout


def test_a_few_products_are_asked_for_as_a_spider_would(doctor, sandbox, database, database_url):
    found = doctor(DATABASE_URL=database_url, COUNTRIES="DE")
    assert "at revision" in found["database"]
    assert found["store"].startswith(f"ok: {sandbox.url} shows app/")
    robots, *others = sandbox.requests
    assert (robots.path, len(others) <= 10) == ("/robots.txt", True)
    page = next(request for request in others if request.path.startswith("/app/"))
    assert (page.query["cc"], page.query["l"], page.cookies["wants_mature_content"]) == ("DE", "english", "1")
    assert page.headers["user-agent"].startswith("steamstore/")


def test_the_store_is_checked_although_redis_and_the_database_are_down(doctor, closed_url):
    place = closed_url.removeprefix("http://")
    found = doctor(DATABASE_URL=f"postgresql://{place}/name", REDIS_URL=f"redis://{place}")
    statuses = [found[name].partition(":")[0] for name in ("database", "redis", "store", "batch endpoints")]
    assert statuses == ["failed", "failed", "ok", "ok"]


def test_a_recorded_page_is_read(doctor, replay):
    assert doctor(STORE_URL=replay().url)["store"].startswith("ok")


@pytest.mark.parametrize(
    ("prefix", "answer", "name", "words"),
    [
        ("/app", Reply(body="<html><body>A new look</body></html>"), "store", "upgrade steamstore"),
        ("/app", faults.redirect_loop(), "store", "redirect loop"),
        ("/app", Reply(503), "store", "HTTP 503"),
        ("/app", Reply.redirect("/"), "store", "shows no product"),
        ("/robots.txt", Reply(body="User-agent: *\nDisallow: /app/"), "store", "forbids /app/"),
        ("/IStore", Reply(body="{}"), "batch endpoints", "no response object"),
    ],
)
def test_a_fault_of_the_store_is_explained(doctor, sandbox, prefix, answer, name, words):
    sandbox.override(prefix, answer)
    found = doctor()[name]
    assert found.startswith("failed")
    assert words in found


def test_where_the_api_is_forbidden_the_stores_own_routes_are_checked(doctor):
    with Sandbox(apps=30, two_hosts=True) as sandbox:
        hosts = {"STORE_URL": sandbox.url, "API_URL": sandbox.api_url}
        off, routes = doctor(**hosts)["batch endpoints"].splitlines()
        assert (off[:4], "OBEY_ROBOTS" in off, sandbox.api_hits.keys()) == ("off:", True, {"/robots.txt"})
        assert routes.startswith("ok: these pass the audit's checks: search, appdetails, bundles")
        sandbox.override("/api/appdetails", Reply(404))
        assert doctor(**hosts)["batch endpoints"].splitlines()[-1].startswith("failed")


def test_a_refusal_ends_the_visit(doctor, sandbox):
    sandbox.override("/app", faults.too_many_requests())
    assert "HTTP 429 or 403 | Stop every crawl" in doctor()["store"]
    assert [each for each in sandbox.requests if each.path.startswith("/app/")] == sandbox.requests[-1:]


def test_a_paused_egress_sends_nothing(doctor, sandbox, redis_url):
    with closing(Server.at(redis_url)) as server:
        Throttle(server, Config.load()).pause(30)
    assert doctor()["store"].startswith("warning: not asked")
    assert sandbox.requests == []


def test_a_redis_that_forgets_is_warned_of(doctor, own_redis):
    assert "appendonly" in doctor()["redis"]
    assert "warning" not in doctor(REDIS_URL=own_redis.url)["redis"]
    with redis.from_url(own_redis.url) as client:
        client.config_set("maxmemory", "1gb", "maxmemory-policy", "volatile-lru")
    assert "warning: the policy volatile-lru" in doctor(REDIS_URL=own_redis.url)["redis"]


def test_mistakes_in_the_settings(doctor, tmp_path):
    assert list(doctor(RATE="fast")) == ["settings"]
    assert "Did you mean STEAMSTORE_COUNTRIES?" in doctor(COUNTRY="DE")["settings"]
    (tmp_path / "file").touch()
    assert doctor(DATA_DIR=tmp_path / "file")["data folder"].startswith("failed")


@pytest.mark.parametrize(("revision", "words"), [("0001", "will upgrade"), ("9999", "Upgrade steamstore")])
def test_a_database_of_another_release_is_left_as_it_is(doctor, tmp_path, revision, words):
    Database.open(Config.load().database_url).close()
    with closing(sqlite3.connect(tmp_path / "steamstore.db", isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = ?", [revision])
        assert words in doctor()["database"]
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [(revision,)]


@sqlite_only
def test_dates_from_the_future_are_reported_and_repaired(
    doctor, database, database_url, data_command, monkeypatch
):
    monkeypatch.setenv("STEAMSTORE_DATABASE_URL", database_url)
    store(database, scanned(product(), at(400)), now=at(400))
    assert re.search(r"warning: \d+ dates are in the future, .* next crawl", doctor(TODAY=at())["database"])
    for day in (400, 401):
        database.write(note_crawl, "catalog", at(day).date(), at(day))
    assert re.search(r"failed: \d+ dates are .* --repair-dates", doctor(TODAY=at())["database"])
    monkeypatch.setenv("STEAMSTORE_TODAY", at().isoformat())
    monkeypatch.setattr("steamstore.operations.doctor.installation.diagnose", lambda _: [])
    data_command("doctor", "--repair-dates")
    assert "in the future" not in doctor(TODAY=at())["database"]


@sqlite_only
def test_a_server_without_string_agg_is_too_old(database):
    assert database.read(version_findings) == []

    @event.listens_for(database.engine, "do_execute")
    def refuse(*_):
        raise database.engine.dialect.loaded_dbapi.ProgrammingError("not a recognized built-in function name")

    [(status, _, fix)] = database.read(version_findings)
    assert (status, fix) == ("failed", "Use SQL Server 2017 or later.")


def test_sql_servers_certificate_error_names_the_way_out():
    error = UnreachableError("cannot use the database")
    error.__cause__ = Exception("[08001] SSL Provider: certificate verify failed:self-signed certificate")
    assert "TrustServerCertificate=yes" in certificate_advice("mssql", error)
    assert certificate_advice("postgresql", error) is None
    assert certificate_advice("mssql", UnreachableError("Login timeout expired")) is None


@pytest.mark.parametrize("is_on", [False, True])
def test_sql_server_without_snapshot_reads_is_warned_of(is_on):
    """On SQLite, given the one system table and function that the check reads."""
    with create_engine("sqlite://").connect() as connection:
        connection.connection.create_function("DB_NAME", 0, lambda: "ours")
        connection.exec_driver_sql("ATTACH ':memory:' AS sys")
        columns = "name, is_read_committed_snapshot_on, snapshot_isolation_state"
        connection.exec_driver_sql(f"CREATE TABLE sys.databases ({columns})")
        connection.exec_driver_sql(f"INSERT INTO sys.databases VALUES ('master', 0, 0), ('ours', {is_on}, 1)")
        found = [
            (health, "READ_COMMITTED_SNAPSHOT" in fix) for health, _, fix in snapshot_findings(connection)
        ]
    assert found == ([] if is_on else [("warning", True)])


@pytest.mark.services
def test_a_missing_odbc_driver_is_named(doctor, closed_url):
    url = closed_url.replace("http://", "mssql+pyodbc://user:hunter2@") + "/name?driver=No+Such+Driver"
    assert "failed: the ODBC driver 'No Such Driver'" in doctor(DATABASE_URL=url)["database"]


@pytest.mark.services
def test_ravendb_before_and_after_its_database_exists(doctor, ravendb, ravendb_settings):
    assert "will be created" in doctor(**ravendb_settings)["ravendb"]
    ravendb.create_database()
    assert "holds 0 documents" in doctor(**ravendb_settings)["ravendb"]
