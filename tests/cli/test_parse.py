import json
import subprocess
import sys

from typer.testing import CliRunner

from steamstore.cli.app import build
from steamstore.steam.document import MAX_PAGE_BYTES
from tests.steam.markup import app, block, page, tag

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


def test_every_expected_field_of_the_recorded_pages_is_right(shared):
    command = [sys.executable, shared / "tools/check_pages.py", sys.executable, "-m", "steamstore", "parse"]
    check = subprocess.run(command, capture_output=True, text=True)
    assert check.returncode == 0, check.stdout
