import os

import pytest

from steamstore.config import Config, demo_overrides
from steamstore.errors import InputError
from steamstore.operations.settings import LiveConfig, save_settings


@pytest.fixture
def file(tmp_path):
    return tmp_path / "settings.toml"


def test_the_file_is_under_the_environment_and_overrides(file, monkeypatch):
    file.write_text("rate = 0.1\negress = 'file'\nlanguage = 'german'\ndigest = true\nbackup_dir = 'kept'")
    for name, value in {"RATE": "0.2", "EGRESS": "environment", "LANGUAGE": ""}.items():
        monkeypatch.setenv(f"STEAMSTORE_{name}", value)
    config = Config.load({"STEAMSTORE_RATE": 0.3, "STEAMSTORE_DIGEST": ""})
    assert (config.rate, config.egress, config.language, config.digest) == (
        0.3,
        "environment",
        "german",
        False,
    )
    assert config.backup_dir == file.parent / "kept"


@pytest.mark.parametrize(
    "text",
    [
        'countries = ["DE", "US"]\nnotify_urls = ["json://a/?to=1,2", "json://b"]',
        '\ufeffCountries = "de, us"\r\nNotify-URLs = "json://a/?to=1,2, json://b"\r\n',
        'STEAMSTORE_COUNTRIES="DE;US"\nsteamstore_notify_urls = """\njson://a/?to=1,2\njson://b\n"""',
    ],
)
def test_a_file_is_read_as_people_type_it(file, text):
    file.write_bytes(text.encode())
    config = Config.load()
    assert (config.countries, config.notify_urls) == (("DE", "US"), ("json://a/?to=1,2", "json://b"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"country = 'DE'", "did you mean countries"),
        (b"countries = 'UK'", "did you mean GB"),
        (b"language = 'Deutsch'", "one of Steam's names"),
        (b"token = hunter2", "line 1"),
        (b"[steamstore]\nrate = 1", "under no heading"),
        (b"rate = 1\nRATE = 2", "set twice"),
        (b"token = ['hunter2', 'b']", "not a list"),
        (rb'backup_dir = "D:\backups"', "single quotes"),
        (b"data_dir = '/elsewhere'", "cannot be stored"),
        ("rate = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(file, content, message):
    file.write_bytes(content)
    with pytest.raises(InputError, match=f"settings.toml.*{message}") as caught:
        Config.load()
    assert "hunter2" not in str(caught.value)


def test_the_demo_takes_nothing_from_the_file(file, monkeypatch):
    expected = Config.load(demo_overrides())
    file.write_text("notify_urls = 'json://a'\nredis_url = 'redis://a'\napi_url = 'http://a'")
    assert Config.load(demo_overrides()) == expected
    # `up --demo` gives its children these through the environment.
    for name, value in demo_overrides().items():
        monkeypatch.setenv(name, value)
    assert Config.load() == expected


def test_set_show_and_unset(data_command, file):
    data_command("config", "set", "notify_urls", "json://me:hunter2@a", "json://b")
    data_command("config", "set", "Keep-Backups", "3")
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600
    shown = {line.split()[0]: line.split()[1:] for line in data_command("config", "show").out.splitlines()}
    assert (shown["notify_urls"], shown["keep_backups"]) == (["file", "(hidden)"], ["file", "3"])
    assert (shown["store_url"][0], shown["digest"]) == ("environment", ["default", "false"])
    data_command("config", "unset", "keep_backups")
    assert (Config.load().keep_backups, len(Config.load().notify_urls)) == (7, 2)


@pytest.mark.parametrize(
    ("name", "value"),
    [("RATE", "fast"), ("LANGUAGE", "de"), ("NOTIFY_URLS", "typo://a"), ("CLASSES_FILE", "/missing.toml")],
)
def test_a_bad_value_changes_nothing_even_where_the_environment_hides_it(file, name, value, monkeypatch):
    monkeypatch.setenv("STEAMSTORE_RATE", "1")
    file.write_text("digest = true")
    with pytest.raises(InputError):
        save_settings(file.parent, {"STEAMSTORE_EGRESS": "home", f"STEAMSTORE_{name}": value})
    assert file.read_text() == "digest = true"


def test_a_server_follows_the_file_and_outlasts_a_bad_one(file):
    live = LiveConfig(Config.load())
    file.write_text("countries = 'DE'\ntoken = 'new'")
    changed = live.current()
    assert (changed.countries, changed.token) == (("DE",), "")
    file.write_text("countries = 'nowhere'")
    assert live.current() is changed
    assert "not a country code" in live.problem
    save_settings(file.parent, {"STEAMSTORE_COUNTRIES": "FR"})
    assert (live.current().countries, live.problem) == (("FR",), None)
