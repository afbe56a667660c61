import os
import shutil
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.config import Config
from steamstore.operations.backup.daily import DailyBackups, days_to_keep
from steamstore.operations.backup.file import back_up, identity_of
from steamstore.operations.backup.restoring import restore
from steamstore.operations.runs.data_origin import claim_database
from steamstore.operations.runs.recording import recorded_run
from steamstore.storage.schema.operating import troubles
from steamstore.storage.schema.watching import notifications
from tests.support.databases import open_migrated
from tests.support.findings import at, rows

WITHOUT_IDENTITY = Path(__file__).with_name("format-1.zip")


def config_on(day, **settings):
    return replace(Config.load({"STEAMSTORE_TODAY": day}), **settings)


@pytest.fixture
def ours(tmp_path):
    with closing(open_migrated(f"sqlite:///{tmp_path}/steamstore.db")) as database:
        yield database


def test_only_the_databases_own_backups_count_or_are_pruned(ours, tmp_path):
    config = config_on("2026-03-20", keep_backups=2, keep_weekly_backups=0, keep_monthly_backups=0)
    ours.write(claim_database, config)
    backups, folder = DailyBackups(config, identity_of(ours)), tmp_path / "backups"
    ours.close()
    shutil.copy(ours.file, tmp_path / "copy.db")
    with closing(open_migrated(f"sqlite:///{tmp_path}/copy.db")) as copy:
        back_up(copy, folder / "steamstore-2026-03-20.zip", at())
    back_up(ours, today := backups.missing(date(2026, 3, 20)), at())
    assert backups.missing(date(2026, 3, 20)) is None
    shutil.copy(folder / "steamstore-2026-03-20.zip", folder / "steamstore-2026-03-01.zip")
    shutil.copy(WITHOUT_IDENTITY, folder / "steamstore-2026-03-02.zip")
    for name in ("steamstore-2026-03-03.zip", ".steamstore-2026-03-20.zip.0a.partial"):
        (folder / name).touch()
    for ending in ("03-04-mine", "03-19", "03-31", "13-45"):
        shutil.copy(today, folder / f"steamstore-2026-{ending}.zip")
    kept = set(folder.iterdir())
    shutil.copy(today, folder / "steamstore-2026-03-18.zip")
    os.utime(shutil.copy(today, folder / ".steamstore-2026-03-05.zip.0b.partial"), (0, 0))
    backups.prune()
    assert (set(folder.iterdir()), len(kept)) == (kept, 10)


def test_a_restored_database_does_not_own_the_backups_of_what_it_replaced(ours, tmp_path):
    ours.write(claim_database, Config.load())
    before = back_up(ours, tmp_path / "backup.zip", at()).database
    ours.write(claim_database, Config.load())
    assert identity_of(ours) == before
    restore(Config.load(), tmp_path / "backup.zip")
    ours.write(claim_database, Config.load())
    assert identity_of(ours) not in {before, None}
    assert rows(ours, troubles) == []


def test_a_year_of_daily_pruning_leaves_days_weeks_and_months():
    config, kept = Config.load(), set()
    for day in range(365):
        kept = days_to_keep([*kept, date(2026, 1, 1) + timedelta(day)], config)
    assert kept == {
        *(date(2026, month, 1) for month in range(7, 13)),
        *(date(2026, 12, day) for day in (7, 14, 21, *range(25, 32))),
    }


@given(st.lists(st.dates(date(2026, 1, 1), date(2027, 2, 1)), unique=True))
def test_pruning_keeps_the_latest_and_a_second_time_removes_nothing(days):
    config = Config.load()
    kept = days_to_keep(days, config)
    assert set(sorted(days)[-7:]) <= kept == days_to_keep(list(kept), config)


@pytest.mark.parametrize("sign", ["a crawl", "a backup", None])
def test_an_empty_database_in_place_of_an_earlier_one_is_told_once(ours, tmp_path, sign, caplog):
    config = config_on("2026-03-02", backup_dir=tmp_path)
    if sign == "a crawl":
        with recorded_run(replace(config, database_url=f"sqlite:///{tmp_path}/lost.db"), "apps"):
            pass
    elif sign:
        shutil.copy(WITHOUT_IDENTITY, tmp_path / "steamstore-2026-03-01.zip")
    for _ in range(2):
        ours.write(claim_database, config)
    assert rows(ours, troubles, "name") == ["loss"] * bool(sign)
    assert caplog.text.count("steamstore restore") == bool(sign)
    ours.write(claim_database, config_on("2026-03-10"))
    assert (rows(ours, troubles), len(rows(ours, notifications))) == ([], bool(sign))
