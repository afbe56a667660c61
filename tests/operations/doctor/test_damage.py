"""A damaged SQLite file is one line from every command, and `doctor` finds it."""

import sqlite3
from contextlib import closing

import pytest

from steamstore.config import Config
from steamstore.errors import DamagedDatabaseError
from steamstore.operations.doctor.checks import Health
from steamstore.operations.doctor.database import DatabaseCheck
from steamstore.storage.database import Database
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import apps
from tests.support.findings import product, rows, scanned, store

PAGE = 4096


@pytest.fixture
def file(tmp_path):
    with closing(Database.open(Config.load().database_url)) as database:
        store(database, *(scanned(product(number)) for number in range(10, 60, 10)))
    return database.file


def zero_page(file, name):
    with closing(sqlite3.connect(file)) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name]).fetchone()
    with file.open("r+b") as opened:
        opened.seek((page - 1) * PAGE)
        opened.write(bytes(PAGE))


DAMAGES = {
    "a zeroed page": lambda file: zero_page(file, "current_prices"),
    "a lost header": lambda file: file.write_bytes(bytes(100) + file.read_bytes()[100:]),
    "a lost end": lambda file: file.write_bytes(file.read_bytes()[: 3 * PAGE]),
    "another kind of file": lambda file: file.write_text("not a database\n" * 100),
    "overwritten text": lambda file: file.write_bytes(
        file.read_bytes().replace(b"game 10", b"\xffame 10", 1)
    ),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_doctor_finds_damage_and_names_the_cure(file, damage):
    DAMAGES[damage](file)
    ((health, detail, fix),) = DatabaseCheck(Config.load())()
    assert (health, "is damaged" in detail, "steamstore restore" in fix) == (Health.FAILED, True, True)


@pytest.mark.parametrize("damage", DAMAGES)
def test_reading_names_the_damage(file, damage):
    def read():
        with closing(Database.open(Config.load().database_url)) as database:
            return rows(database, apps), rows(database, current_prices)

    DAMAGES[damage](file)
    with pytest.raises(DamagedDatabaseError, match=r"steamstore\.db is damaged"):
        read()


def test_commands_end_with_one_line(file, steamstore, sandbox, redis_url):
    zero_page(file, "current_prices")
    for command in (["run"], ["search", "game"]):
        result = steamstore(*command, STORE_URL=sandbox.url, REDIS_URL=redis_url, RATE=0)
        assert result.returncode == 1
        assert "Traceback" not in result.stdout + result.stderr
        assert "is damaged" in result.stderr.splitlines()[-1]
