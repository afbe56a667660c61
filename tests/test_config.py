import re
from dataclasses import replace
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.clock import price_day_of
from steamstore.config import DEFAULTS, Config
from steamstore.errors import InputError
from steamstore.steam.countries import PRICE_REGIONS
from steamstore.storage.database import Database
from steamstore.text import fold, printable, redact
from tests.support.processes import CHECKOUT


def load(**settings):
    return Config.load({f"STEAMSTORE_{name}": value for name, value in settings.items()})


def test_the_api_follows_an_overridden_store_only():
    assert load(STORE_URL="").api_url == "https://api.steampowered.com"
    assert load(STORE_URL="http://127.0.0.1:9/").api_url == "http://127.0.0.1:9"
    assert load(API_URL="http://127.0.0.1:8").api_url == "http://127.0.0.1:8"


def test_lists_are_read_as_people_type_them():
    assert load(COUNTRIES=" us; de,JP ,us,").countries == ("US", "DE", "JP")


def test_all_countries_is_one_for_each_price_region_after_those_named():
    assert load(COUNTRIES="ALL").countries == PRICE_REGIONS
    assert load(COUNTRIES="FR,all").countries == ("FR", *(code for code in PRICE_REGIONS if code != "DE"))


@pytest.mark.parametrize("typed", ["25-45.5", "25,45.5", "25 to 45.5", " 25 – 45.5 ", (25, 45.5)])
def test_a_range_is_read_as_people_type_it(typed):
    assert load(COPIES_PER_REVIEW=typed).copies_per_review == (25, 45.5)


def test_each_default_means_the_same_when_it_is_typed():
    assert Config.load(DEFAULTS) == Config.load(dict.fromkeys(DEFAULTS, ""))


def test_a_program_may_build_and_change_a_config():
    assert replace(load(RATE="2"), lease_seconds=0.1) == Config(**vars(load(RATE=2)) | {"lease_seconds": 0.1})


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("RATE", "fast", "STEAMSTORE_RATE must be a number from 0 to 100000, not 'fast'"),
        ("ARCHIVE", "sure", "STEAMSTORE_ARCHIVE must be true or false, not 'sure'"),
        ("COUNTRIES", "UK", "STEAMSTORE_COUNTRIES: 'UK' is not a country code; did you mean GB?"),
    ],
)
def test_a_refusal_is_one_plain_sentence(name, value, message):
    with pytest.raises(InputError) as caught:
        load(**{name: value})
    assert str(caught.value) == message


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("RATE", value) for value in ("fast", "-1", "nan", "inf")),
        *(("TODAY", value) for value in ("02/03/2026", "2026-02-30", "1999-01-01")),
        *(
            ("STORE_URL", value)
            for value in ("store.invalid", "http://a/b", "http://a:port", "http://me:hunter2@a")
        ),
        *(("COPIES_PER_REVIEW", value) for value in ("30", "60-20", "0-5", "1-inf", "many")),
        ("USER_AGENT", "me\r\nCookie: a"),
        ("LEASE_SECONDS", "0"),
        ("COUNTRIES", ","),
        ("ARCHIVE", "sure"),
        ("REDIS_URL", "me:hunter2@host"),
    ],
)
def test_a_bad_setting_is_named_without_its_password(name, value):
    with pytest.raises(InputError, match=f"STEAMSTORE_{name}") as caught:
        load(**{name: value})
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        *("hunter2", "oracle://me:hunter2@host", "sqlite://", "postgresql+nothing://a"),
        *(f"mssql+{driver}://me:hunter2@host/name" for driver in ("mssqlpython", "pymssql", "aioodbc")),
        "postgresql+psycopg_async://me:hunter2@host/name",
    ],
)
def test_a_bad_database_url_is_named(url):
    with pytest.raises(InputError, match="STEAMSTORE_DATABASE_URL") as caught:
        Database(url)
    assert "hunter2" not in str(caught.value)


def test_every_setting_is_documented():
    documented = set(re.findall(r"^\| `(STEAMSTORE_\w+)`", (CHECKOUT / "docs/settings.md").read_text(), re.M))
    assert documented == DEFAULTS.keys()


@pytest.mark.parametrize(
    ("moment", "day"),
    [
        ("01-15T17:59", "01-14"),
        ("01-15T18:00", "01-15"),
        ("07-15T16:59", "07-14"),
        ("07-15T17:00", "07-15"),
        ("03-08T17:00", "03-08"),
    ],
)
def test_the_price_day_turns_at_ten_in_los_angeles(moment, day):
    assert price_day_of(datetime.fromisoformat(f"2026-{moment}")) == date.fromisoformat(f"2026-{day}")


@pytest.mark.parametrize(
    ("today", "began"),
    [("03-08T16:00", "03-07T18:00"), ("03-08T17:30", "03-08T17:00"), ("03-08", "03-08T00:00")],
)
def test_when_the_price_day_began(today, began):
    assert load(TODAY=f"2026-{today}").clock.price_day_began() == datetime.fromisoformat(f"2026-{began}")


def test_a_pinned_date_is_both_days():
    clock = load(TODAY="2026-03-02").clock
    assert clock.today() == clock.price_day() == date(2026, 3, 2)


def test_folding_ignores_case_accents_and_marks_and_keeps_other_scripts():
    assert fold("  POKÉ™  Straße’s Ｘ ") == "poke strasses x"
    assert fold("赛博朋克 ガ 한글") == "赛博朋克 ガ 한글"


@given(st.text())
def test_printable_text_is_one_line_without_escapes(text):
    assert len(printable(text).splitlines()) <= 1
    assert "\x1b" not in printable(text)


@pytest.mark.parametrize(
    "text",
    ["redis://:hun@ter2@h/0", "mssql+pyodbc:///?odbc_connect=PWD%3Dhunter2", "unix:///r?password=hunter2"],
)
def test_credentials_are_redacted(text):
    assert "ter2" not in redact(f"cannot use {text}: refused")
