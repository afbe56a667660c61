import re
import subprocess
import sys

import pytest

from steamstore import __version__
from steamstore.cli.app import COMMANDS, build

SLOW_LIBRARIES = {"scrapy", "twisted", "sqlalchemy", "redis", "fastapi", "pyarrow", "selectolax"}


@pytest.mark.parametrize(
    ("argument", "code", "expected"),
    [("--version", 0, f"steamstore {__version__}"), ("--help", 0, "Find products"), ("serch", 2, "'search'")],
)
def test_version_help_and_a_misspelling_import_no_command(steamstore, argument, code, expected):
    ran = steamstore(argument, environ={"PYTHONVERBOSE": "1"})
    imported = set(re.findall(r"^import '([\w.]+)'", ran.stderr, re.MULTILINE))
    assert ran.returncode == code
    assert expected in ran.stdout + ran.stderr
    assert "steamstore.cli.app" in imported
    assert not imported & (SLOW_LIBRARIES | {f"steamstore.cli.{name}" for name in COMMANDS})


def test_every_listed_command_loads():
    app = build(list(COMMANDS))
    assert {each.name for each in (*app.registered_commands, *app.registered_groups)} == set(COMMANDS)


def test_a_command_may_follow_two_dashes(data_command):
    assert "There are no products" in data_command("--", "search").err


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_is_cut_short_is_a_failure(steamstore, tmp_path, unbuffered):
    resource = pytest.importorskip("resource")
    with (tmp_path / "output").open("wb") as output:
        ran = subprocess.run(
            [sys.executable, "-B", "-m", "steamstore", "--version"],
            env=steamstore.environment({"PYTHONUNBUFFERED": unbuffered}),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5, 5)),
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert (ran.returncode, ran.stderr) == (1, "steamstore: cannot write the output: File too large\n")
