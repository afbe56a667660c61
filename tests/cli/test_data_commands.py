import io
import sys

import pytest

from steamstore import config as demo_data
from steamstore.config import Config
from steamstore.items import Status
from steamstore.storage.schema.products import apps, subs
from tests.support.data_fixtures import AWKWARD_TITLE
from tests.support.findings import app, at, product, scanned, store

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def table(ran):
    return [line.split("\t") for line in ran.out.splitlines()]


def test_piped_results_are_plain_and_notes_stay_apart(small_catalogue, data_command):
    ran = data_command(
        "search", "portal", "--tag", "co-op", "--max-price", "9,99", "--sort", "price", "-n", 1
    )
    assert table(ran) == [
        ["Product", "Title", "Price", "Off", "Reviews", "Rating", "Released"],
        ["app/10", "Pórtal™ 2", "$4.99", "75%", "6,000", "98%", "2011-04-18"],
    ]
    assert ran.err == "1 to 1 of 2. Add --page 2 for more.\n"
    assert table(data_command("search", "悟空", "--country", "jp"))[1][2] == "¥1,980"
    assert table(data_command("deals"))[1][2:] == [
        "$4.99",
        "75%",
        "$19.99",
        "$4.99",
        "98%",
        "2026-03-10 12:00",
        "so far",
    ]
    assert [row[1:3] + row[5:] for row in table(data_command("changes", "--since", "2026-03-03"))[1:]] == [
        ["removed", "app/60", "", ""],
        ["repriced", "app/20", "$9.99", "$8.99"],
    ]


def test_an_old_price_and_an_ended_sale_say_so(small_catalogue, data_command):
    header, row = table(data_command("search", "script"))
    assert (row[2:4], header[-1], row[-1]) == (["$10.00 (sale ended)", ""], "Price seen", "3 days ago")
    rows = table(data_command("show", 50))
    assert {("Price (US)", "$10.00 (sale ended)"), ("Price seen", "3 days ago")} < set(map(tuple, rows))
    assert ["Compared", "its price now with its apps' prices now"] in table(data_command("show", "bundle/5"))


def test_only_tables_fold_dead_links_away(small_catalogue, data_command):
    store(small_catalogue, scanned(app(99), status=Status.REMOVED))
    assert "app/99" not in data_command("search").out
    assert "app/99" in data_command("search", "--show-dead-links").out
    assert 99 in [each["id"] for each in data_command("search", "--json").json]
    assert "app,99," in data_command("export").out
    assert "app,99," not in data_command("export", "--hide-dead-links").out


def test_only_tables_fold_own_subs_away(small_catalogue, data_command):
    # Only what is first seen after the first import is among the changes.
    own_and_new = subs.update().values(own_app_id=10, first_seen_at=at(2))
    small_catalogue.write(lambda connection: connection.execute(own_and_new))
    for command, option in [
        ("search", "--show-own-subs"),
        ("changes --since 9d", "--show-own-subs"),
        ("show 10", "--all"),
    ]:
        assert "Two Copies" not in data_command(*command.split()).out
        assert "Two Copies" in data_command(*command.split(), option).out
        assert "Two Copies" in data_command(*command.split(), "--json").out


def test_a_rating_of_nought_is_shown(database, data_config, data_command):
    store(database, scanned(product(10, 100, 1000, review_count=12, review_percent=0)))
    assert table(data_command("search"))[1][5] == table(data_command("deals"))[1][6] == "0%"


def test_every_command_prints_json(small_catalogue, data_command):
    assert [each["title"] for each in data_command("search", "script", "--json").json] == [AWKWARD_TITLE]
    assert [each["sale_ends_at"] for each in data_command("deals", "--json").json] == [
        "2026-03-10T12:00:00Z",
        None,
    ]
    changes = data_command("changes", "--since", "1w", "--only", "repriced", "--json").json
    assert [each["id"] for each in changes] == [20, 10]
    shown = data_command("show", "https://store.steampowered.com/app/10/Portal_2/", "--json").json
    assert (shown["price_lowest"], len(shown["history"]), shown["contained_in"][0]["saving"]) == (499, 2, 198)


def test_show_tells_of_history_and_bundles(small_catalogue, data_command):
    rows = table(data_command("show", 10))
    assert ["Lowest recorded", "$4.99 on 2026-03-02"] in rows
    assert ["2026-03-01 12:00", "$19.99", "", "$19.99"] in rows
    assert ["bundle/5", "Portal Bundle", "2", "$12.00", "$13.98", "$1.98 (14%)"] in rows
    assert ["Price (DE)", "19,50€"] in table(data_command("show", 10, "--country", "de"))
    assert ["Saving", "$1.98 (14%)"] in table(data_command("show", "bundle", 5))
    assert ["Status", "its page is not scanned yet"] in table(data_command("show", 80))


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_title_stays_plain_text(small_catalogue, data_command, monkeypatch, is_terminal):
    seen_lately = apps.update().filter_by(id=50).values(first_seen_at=at(2))
    small_catalogue.write(lambda connection: connection.execute(seen_lately))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    for name, value in {"COLUMNS": "200", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    for command in ("search script", "show 50", "changes --since 9d", "watch add 50", "watch list"):
        out = data_command(*command.split()).out
        assert "[bold]a_b[/]" in out
        assert not {"\x1b", "\x9b"} & set(out)
    assert ("\t" in out) is not is_terminal


def test_having_nothing_to_show_is_explained(data_config, data_command, request):
    for command in ("search", "deals", "changes", "show 10"):
        assert "steamstore run" in data_command(*command.split()).err
    assert data_command("search", "--json")[:2] == (0, "[]\n")
    request.getfixturevalue("small_catalogue")
    assert data_command("search", "zzz") == (0, "", "No product matches.\n")
    assert "no prices for GB, only for US, DE, JP" in data_command("deals", "--country", "GB").err
    assert "the last is 1" in data_command("search", "--page", 9).err


def test_bad_input_gets_one_line(small_catalogue, data_command):
    for command, reason in {
        "show portal": "not a product",
        "show 404": "app/404 is not in the database",
        "search --max-price 5€": "not an amount in USD",
        "search --released-from May": "not a date",
        "deals --country Germany": "did you mean DE",
        "changes --since never": "not a moment",
        "watch add 10 --lowest --below 5": "one rule",
        "watch remove 10": "not watched: app/10",
        "watch import missing.csv": "cannot read",
        "export --output apps.xlsx": "add --format",
        "watch test": "STEAMSTORE_NOTIFY_URLS is not set",
    }.items():
        ran = data_command(*command.split())
        assert (ran.code, ran.out, ran.err.count("\n"), reason in ran.err) == (1, "", 1, True), ran


def test_the_watch_list_is_kept_by_hand_or_imported(small_catalogue, data_command, tmp_path, monkeypatch):
    def rules():
        listed = data_command("watch", "list", "--json").json
        return {(each["id"], each["country"]): (each["rule"], each["threshold"]) for each in listed}

    added = data_command("watch", "add", 10, "bundle", 5, "--below", "5")
    assert (
        added.out.splitlines()[0]
        == "Watching Pórtal™ 2 (app/10) in US for $5.00 or less. It is $4.99 already."
    )
    assert "STEAMSTORE_NOTIFY_URLS" in added.err
    assert data_command("watch", "remove", 5, "--kind", "bundle").code == 0

    (tmp_path / "list.csv").write_text("id;country;below\n10;;\n20;DE;9,99\noops;;\n620;;\n")
    imported = data_command("watch", "import", tmp_path / "list.csv")
    assert (imported.code, imported.out) == (
        1,
        "Added 2 to the watch list; 1 already on it. "
        "Prices in Germany, United States: 1 on sale now, 2 with no price seen yet.\n",
    )
    assert "line 4: 'oops'" in imported.err
    assert rules() == {(10, "US"): ("below", 500), (20, "DE"): ("below", 999), (620, "US"): ("lowest", None)}

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"10")))
    assert data_command("watch", "import", "-", "--discount", "80").code == 0
    assert rules()[10, "US"] == ("discount", 80)


def test_targets_can_be_tried(database_url, data_command, json_webhook, monkeypatch):
    monkeypatch.setenv("STEAMSTORE_NOTIFY_URLS", f"{json_webhook.url} nonsense")
    ran = data_command("watch", "test")
    assert (ran.code, len(json_webhook.received)) == (1, 1)
    assert ran.out.startswith("notification target 1: delivered\nnotification target 2: Apprise does not")


def test_the_demo_is_kept_from_real_data(small_catalogue, data_command, monkeypatch, tmp_path):
    for name in ("DATA_DIR", "COUNTRIES"):
        monkeypatch.delenv(f"STEAMSTORE_{name}")
    for name, url in {"REDIS_URL": "redis", "RAVENDB_URL": "http", "NOTIFY_URLS": "json"}.items():
        monkeypatch.setenv(f"STEAMSTORE_{name}", f"{url}://127.0.0.1:1")
    monkeypatch.setattr(demo_data, "user_data_path", lambda name: tmp_path / name)
    config = Config.load(demo_data.demo_overrides())
    assert (config.data_dir, config.countries) == (tmp_path / "steamstore/demo", ("US", "GB", "DE", "JP"))
    assert (config.redis_url, config.ravendb_url, config.notify_urls) == ("", "", ())
    assert "The demo has no products" in data_command("search", "--demo").err
    assert str(config.data_dir) in data_command("reparse", "--demo").err
    assert data_command("archive", "prune", "--days", 0, "--demo").out.startswith("Zips removed: 0")


def test_its_own_files_can_be_imported(small_catalogue, data_command, tmp_path):
    data_command("watch", "add", 10, "--country", "DE", "--below", "1.234,99")
    data_command("watch", "add", 10, "bundle/5", "--discount", 50)
    data_command("watch", "add", 20)
    listed = data_command("watch", "list").out
    (tmp_path / "watches.tsv").write_text(listed)
    data_command("watch", "remove", 10, 20, "bundle/5")
    imported = data_command("watch", "import", tmp_path / "watches.tsv")
    assert imported.code == 0, imported.err
    assert data_command("watch", "list").out == listed

    data_command("watch", "remove", 10, 20, "bundle/5")
    data_command("export", "--kind", "bundle", "-o", tmp_path / "bundles.csv")
    assert data_command("watch", "import", tmp_path / "bundles.csv").code == 0
    assert [row[0] for row in table(data_command("watch", "list"))[1:]] == ["bundle/5"]


def test_of_several_countries_a_person_is_shown_the_first(small_catalogue, data_command, monkeypatch):
    for first in ("US", "DE"):
        monkeypatch.setenv("STEAMSTORE_COUNTRIES", f"{first},JP")
        assert data_command("search", "portal 2", "--json").json[0]["country"] == first
        assert f"Price ({first})" in data_command("show", 10).out
