"""Checks the settings and each configured service. No table or document is written."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from difflib import get_close_matches
from tempfile import TemporaryFile

from steamstore.config import DEFAULTS, PREFIX, Config
from steamstore.errors import InputError
from steamstore.frontier.connection import redis_for
from steamstore.frontier.throttle import Throttle
from steamstore.operations.doctor.checks import Diagnosis, Finding, Health, run_check
from steamstore.operations.doctor.database import DatabaseCheck
from steamstore.operations.doctor.store import check_store
from steamstore.operations.runs.trouble import LEAST_FREE_BYTES
from steamstore.storage.ravendb import MissingDatabaseError, RavenDB
from steamstore.watching.notifier import targets_of
from steamstore.worker.priority import Classes

OLDEST_REDIS = 5
MOST_CLOCK_SKEW_SECONDS = 5


def diagnose(environment: dict[str, str]) -> list[Diagnosis]:
    # An empty variable leaves the setting to the file, which an empty override would not.
    environment = {name: text for name, text in environment.items() if text.strip()}
    try:
        config = Config.load(environment)
    except InputError as error:
        return [
            Diagnosis("settings", Health.FAILED, str(error), "Correct it; the other checks depend on it.")
        ]
    doctor = _Doctor(config, environment)
    local = (
        ("settings", doctor.settings, "See docs/settings.md."),
        ("data folder", doctor.data_folder, "Set STEAMSTORE_DATA_DIR to a folder that you may write to."),
        ("database", doctor.database, "Check STEAMSTORE_DATABASE_URL, its driver, and that the server runs."),
        ("redis", doctor.redis, "Check STEAMSTORE_REDIS_URL and its password, and that the server runs."),
        ("ravendb", doctor.ravendb, "Check the STEAMSTORE_RAVENDB_ settings, and that the server runs."),
        ("notifications", doctor.notifications, "Check STEAMSTORE_NOTIFY_URLS."),
    )
    # Side by side, so that silent servers cost one time-out between them.
    with ThreadPoolExecutor(len(local)) as pool:
        checks = [check for found in pool.map(lambda entry: run_check(*entry), local) for check in found]
    failed = {check.name for check in checks if check.status is Health.FAILED}
    settings = {name: text for name, text in environment.items() if name in DEFAULTS}
    if "redis" in failed:
        # The request budget lives in Redis, so these few requests use the embedded one.
        settings[f"{PREFIX}REDIS_URL"] = ""
    return checks + check_store(settings, doctor.paused_seconds, reads_database="database" not in failed)


class _Doctor:
    def __init__(self, config: Config, environment: dict[str, str]) -> None:
        self._config = config
        self._environment = environment
        self.database = DatabaseCheck(config)
        self.paused_seconds = 0.0

    def settings(self) -> Iterator[Finding]:
        config = self._config
        Classes.load(config)
        yield (
            Health.OK,
            f"{','.join(config.countries)} in {config.language}, {config.rate:g} requests a second",
        )
        for name in sorted(self._environment.keys() - DEFAULTS.keys()):
            if name.startswith(PREFIX) and not name.startswith((f"{PREFIX}TEST_", f"{PREFIX}SHARED")):
                (nearest,) = get_close_matches(name, DEFAULTS, 1, 0)
                yield Health.WARNING, f"{name} is not a setting", f"Did you mean {nearest}?"
        if config.store_url == Config.store_url and not 0 < config.rate <= 1:
            yield Health.WARNING, "Steam is likely to block this rate", "Unset STEAMSTORE_RATE."
        if config.clock.offset:
            yield Health.WARNING, f"acting as on {config.clock.today()}", "Unset STEAMSTORE_TODAY."

    def data_folder(self) -> Iterator[Finding]:
        folder = self._config.data_dir
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
        free = shutil.disk_usage(folder).free
        detail = f"{folder}, {free / 2**30:.1f} GB free"
        yield (Health.OK, detail) if free >= LEAST_FREE_BYTES else (Health.WARNING, detail, "Make room.")

    def redis(self) -> Iterator[Finding]:
        with closing(redis_for(self._config)) as server:
            server.open()
            facts = server.info()
            place = server.address if self._config.redis_url else "embedded, for this machine's workers"
            found = f"Redis {facts['redis_version']}, {place}"
            if int(str(facts["redis_version"]).partition(".")[0]) < OLDEST_REDIS:
                yield Health.FAILED, found, f"Upgrade to Redis {OLDEST_REDIS} or later."
                return
            # This runs a script, as all of the crawl's calls do.
            self.paused_seconds = Throttle(server, self._config).look().paused
            skew = abs(server.time()[0] - time.time())
        yield Health.OK, found
        if not facts.get("aof_enabled"):
            yield Health.WARNING, "a restart may repeat the day's downloads", "Set `appendonly yes` in Redis."
        if facts.get("maxmemory") and (policy := facts.get("maxmemory_policy")) != "noeviction":
            fix = "Set `maxmemory-policy noeviction` in Redis."
            yield Health.WARNING, f"the policy {policy} may evict queues and leases", fix
        if skew > MOST_CLOCK_SKEW_SECONDS:
            yield (
                Health.WARNING,
                f"its clock and this one differ by {skew:.0f} s",
                "Run NTP on every machine.",
            )

    def ravendb(self) -> Iterator[Finding]:
        if not self._config.ravendb_url:
            yield Health.OFF, "STEAMSTORE_RAVENDB_URL is not set"
            return

        with closing(RavenDB(self._config, seconds=5)) as ravendb:
            try:
                yield Health.OK, f"{ravendb.name} holds {ravendb.count():,} documents"
            except MissingDatabaseError:
                yield Health.OK, f"{ravendb.name} will be created by the next run"

    def notifications(self) -> Iterator[Finding]:
        targets = targets_of(self._config)
        if not targets:
            yield Health.OFF, "STEAMSTORE_NOTIFY_URLS is not set"
        # A URL is a credential, so a target is named by its number.
        for number, target in enumerate(targets, 1):
            if target.is_understood:
                yield Health.OK, f"URL {number} is well formed; nothing was sent"
            else:
                fix = "Correct that entry of STEAMSTORE_NOTIFY_URLS."
                yield Health.FAILED, f"Apprise does not understand URL {number}", fix
