import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from steamstore.cli.app import build
from steamstore.steam.document import MAX_PAGE_BYTES
from tests.steam.markup import app, block, page, row, sale, sale_icon, tag

GAME = app(
    block("Buy it", tag("$5.00"), sub=1),
    title="苔\u2028庭",
    glance='<div class="release_date"><div class="date">3 May, 2021</div></div>',
)


def run(*paths):
    result = CliRunner().invoke(build(["parse"]), ["parse", *map(str, paths)])
    return result, [json.loads(line) for line in result.stdout.splitlines()]


def test_one_record_of_one_shape_for_each_file_in_order(tmp_path):
    (tmp_path / "game.html").write_bytes(GAME.encode())
    (tmp_path / "gate.html").write_bytes(page('<div id="app_agegate"></div>', address="/app/7/").encode())
    result, (gate, game) = run(tmp_path / "gate.html", tmp_path / "game.html")
    assert result.exit_code == 0
    assert (gate["outcome"], gate["kind"], gate["id"], gate["title"]) == ("age_gate", "app", 7, None)
    assert (game["outcome"], game["title"], game["release_date"]) == ("ok", "苔 庭", "2021-05-03")
    assert (game["price_final"], game["offers"][0]["id"]) == (500, 1)
    assert list(gate) == list(game)


def test_a_bad_file_is_named_and_loses_no_other_record(tmp_path):
    (tmp_path / "game.html").write_bytes(GAME.encode())
    (tmp_path / "huge.html").write_bytes(b" " * (MAX_PAGE_BYTES + 1))
    result, records = run(tmp_path / "absent.html", tmp_path / "huge.html", tmp_path, tmp_path / "game.html")
    assert result.exit_code == 1
    assert [record["outcome"] for record in records] == ["unrecognized"] * 3 + ["ok"]
    absent, huge, folder = result.stderr.splitlines()
    assert "absent.html: the file cannot be read" in absent
    assert "huge.html: the file is larger than 10 MB" in huge
    assert "cannot be read" in folder


def test_rows_of_a_page_and_of_a_reply(tmp_path):
    rows = row(sale("8,--€", "4,--€"), attributes='data-ds-tagids="[7]"') + row(sale_icon("5,99€", 70))
    (tmp_path / "page.html").write_bytes(page(rows, country="DE").encode())
    (tmp_path / "reply.json").write_text(json.dumps({"results_html": rows, "total_count": 2}), "utf-8-sig")
    (tmp_path / "game.html").write_bytes(GAME.encode())
    result, records = run("--rows", *(tmp_path / name for name in ("page.html", "game.html", "reply.json")))
    fields = ("price_final", "price_regular", "currency", "price_claim", "tag_ids")
    assert [[record[name] for name in fields] for record in records] == 2 * [
        [400, 800, "EUR", "stated", [7]],
        [599, None, "EUR", "doubtful", []],
    ]
    assert result.exit_code == 1
    assert "game.html: the file is not a search page or reply" in result.stderr


def test_the_country_and_the_fetch_time_can_be_given(tmp_path):
    ends = '<p class="game_purchase_discount_countdown">Offer ends January 15</p>'
    path = tmp_path / "sale.html"
    path.write_bytes(app(block("Buy it", sale("¥ 58", "¥ 29"), sub=1, extra=ends), country="").encode())
    _, (record,) = run("--country", "cn", "--fetched-at", "2030-12-30", path)
    assert (record["currency"], record["offers"][0]["sale_ends_at"]) == ("CNY", "2031-01-15T18:00:00Z")


@pytest.mark.parametrize("check", ["check_pages.py", "check_details.py details"])
def test_every_expected_field_of_the_recorded_pages_is_right(shared, check):
    tool, *part = check.split()
    command = [sys.executable, shared / "tools" / tool, *part, sys.executable, "-m", "steamstore", "parse"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_every_expected_field_of_the_recorded_rows_is_right(shared):
    for line in (shared / "steam-pages/expected-rows.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        _, records = run("--rows", shared / "steam-pages" / case["file"])
        for record, expected in zip(records, case["rows"], strict=True):
            assert record["price_final"] != expected.pop("not_price_final", -1)
            assert {name: record[name] for name in expected} == expected
