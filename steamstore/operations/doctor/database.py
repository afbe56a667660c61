"""Checks the database: its driver, connection, files, schema and dates. Nothing is written."""

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from importlib import import_module
from pathlib import Path
from textwrap import shorten

from sqlalchemy import URL, Connection, exc, func, literal_column, select, text

from steamstore.config import Config
from steamstore.errors import DamagedDatabaseError, UnreachableError
from steamstore.operations.doctor.checks import Finding, Health
from steamstore.operations.runs.data_origin import is_demo_database
from steamstore.operations.runs.future_dates import future_dates, is_clock_slow
from steamstore.storage.database import Database
from steamstore.storage.migrations import head, revision_of
from steamstore.text import cause
from steamstore.watching.troubles import present_troubles

_SNAPSHOT_READS = text(
    "SELECT is_read_committed_snapshot_on, snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()"
)


class DatabaseCheck:
    def __init__(self, config: Config) -> None:
        self._config = config

    def __call__(self) -> Iterator[Finding]:
        with closing(Database(self._config.database_url)) as database:
            if database.file and not database.file.exists():
                yield Health.OK, f"{database.name} will be created by the first run"
            elif missing := _missing_odbc_driver(database.engine.url):
                yield missing
            else:
                try:
                    yield from self._look_inside(database)
                except DamagedDatabaseError as error:
                    yield Health.FAILED, error.finding, error.advice
                except UnreachableError as error:
                    if not (fix := certificate_advice(database.engine.name, error)):
                        raise
                    yield Health.FAILED, str(error), fix

    def _look_inside(self, database: Database) -> Iterator[Finding]:
        database.check_integrity()
        revision, dialect = database.read(revision_of), database.engine.dialect
        version = ".".join(map(str, (dialect.server_version_info or ())[:2]))
        found = f"{database.name} ({dialect.name} {version} through {dialect.driver})"
        if revision == head():
            yield Health.OK, f"{found} at revision {revision}"
            yield from self._contents(database)
        elif revision and revision > head():
            yield Health.FAILED, f"{found} is at revision {revision}, past {head()}", "Upgrade steamstore."
        else:
            yield Health.OK, f"{found}: the next run will {'upgrade' if revision else 'create'} the tables"
        if dialect.name == "mssql":
            yield from database.read(version_findings)
            yield from database.read(snapshot_findings)

    def _contents(self, database: Database) -> Iterator[Finding]:
        if database.read(is_demo_database) and not self._config.is_demo:
            fix = "For real data, set STEAMSTORE_DATA_DIR to another folder."
            yield Health.WARNING, "it holds the demo's invented products", fix
        yield from database.read(_future_date_findings, self._config.clock.now())
        for trouble in database.read(present_troubles):
            yield (
                Health.WARNING,
                f"{trouble['summary']}, since {trouble['began_at']}",
                "See `steamstore status`.",
            )


def certificate_advice(backend: str, error: BaseException) -> str | None:
    # The message is cut short, and the driver names the certificate last.
    if backend != "mssql" or "certificate" not in f"{error} {error.__cause__}".lower():
        return None
    return "Trust the server's certificate or, if self-signed, add TrustServerCertificate=yes to the URL."


def version_findings(connection: Connection) -> list[Finding]:
    """The function is tried, as Azure SQL and Babelfish have it although they call themselves version 12."""
    try:
        connection.execute(select(func.aggregate_strings(literal_column("'a'"), ",")))
    except exc.ProgrammingError as error:
        return [
            (Health.FAILED, f"this server lacks STRING_AGG: {cause(error)}", "Use SQL Server 2017 or later.")
        ]
    return []


def snapshot_findings(connection: Connection) -> list[Finding]:
    states = connection.execute(_SNAPSHOT_READS).one()
    harms = {
        "READ_COMMITTED_SNAPSHOT": "snapshot reads are off, so searches wait for the crawl",
        "ALLOW_SNAPSHOT_ISOLATION": "snapshot isolation is off, so the crawl waits for a backup",
    }
    return [
        (Health.WARNING, harm, f"Run `ALTER DATABASE CURRENT SET {option} ON`.")
        for (option, harm), state in zip(harms.items(), states, strict=True)
        if state != 1
    ]


def _future_date_findings(connection: Connection, now: datetime) -> list[Finding]:
    if not (found := future_dates(connection, now)):
        return []
    detail = f"{sum(found.values()):,} dates are in the future, in {shorten(', '.join(found), 100)}"
    if not is_clock_slow(connection, now):
        return [(Health.WARNING, detail, "A clock ran ahead. The next crawl moves these dates back.")]
    fix = (
        "Set this machine's clock, or unset STEAMSTORE_TODAY. "
        "If it is the stored dates that are wrong, run `steamstore doctor --repair-dates`."
    )
    return [(Health.FAILED, detail, fix)]


def _missing_odbc_driver(url: URL) -> Finding | None:
    wanted = url.query.get("driver")
    if url.get_driver_name() != "pyodbc" or not isinstance(wanted, str) or Path(wanted).is_file():
        return None
    installed = import_module("pyodbc").drivers()
    if wanted.lower() in map(str.lower, installed):
        return None
    detail = f"the ODBC driver {wanted!r} is not among those installed ({', '.join(installed) or 'none'})"
    return Health.FAILED, detail, "Install Microsoft's msodbcsql18, or name another as `driver=` in the URL."
