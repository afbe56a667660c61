"""Promise 1: a program written against the released commit keeps working."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.compat import interface
from tests.support.crawl_fixtures import DAY, sqlite_only
from tests.support.processes import CHECKOUT

PROGRAMS = Path(__file__).parent / "programs"
PAGES = ("app/10", "app/20")


@pytest.mark.slow
def test_every_released_name_attribute_parameter_and_flag_is_still_there(released):
    command = [sys.executable, interface.__file__]
    description = subprocess.check_output([*command, "describe"], cwd=released)
    names, flags = json.loads(description).values()
    assert {"steamstore.worker.shift:Shift.is_over", "steamstore.jobs:Jobs"} <= names.keys()
    assert "steamstore watch add --below" in flags
    breaks = json.loads(subprocess.check_output([*command, "check"], cwd=CHECKOUT, input=description))
    assert not breaks, "Add what has moved to steamstore/compat/moved.txt:\n" + "\n".join(breaks)


def test_the_check_notices_what_is_missing():
    paths = [
        "steamstore.gone",
        "steamstore.items:Gone",
        "steamstore.items:Kind.GONE",
        "steamstore.items:Kind.APP",
    ]
    assert [line.split()[0] for line in interface.name_breaks(dict.fromkeys(paths))] == paths[:3]


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (lambda a, b=1, added=2, *, c=3: None, []),
        (lambda *args, **kwargs: None, []),
        (lambda a, b=1: None, ["no longer takes c"]),
        (lambda a, added=2, b=1, c=3: None, ["no longer takes b as argument 2"]),
        (lambda a, b, *, c=3, added: None, ["now requires b", "now requires added"]),
    ],
)
def test_the_check_notices_a_call_that_would_fail(new, expected):
    old, new = (interface.parameters(each, ours_only=False) for each in (lambda a, b=1, *, c=3: None, new))
    assert list(interface.signature_breaks(old, new, renamed={})) == expected


@sqlite_only
@pytest.mark.parametrize("version", ["released", "today's"])
def test_a_queue_spider_a_scanner_and_a_pipeline_still_run(
    version, released, steamstore, open_site, tmp_path
):
    """The released commit runs them too, to show that they are true to it."""
    site = open_site(apps=2, plain=True)
    path = [os.environ["PYTHONPATH"], PROGRAMS, released if version == "released" else CHECKOUT]
    environ = {"PYTHONPATH": os.pathsep.join(map(str, path)), "SCRAPY_SETTINGS_MODULE": "settings_of_0_1"}
    # Each version migrates a database of its own.
    steamstore.env.update(site.env, DATABASE_URL=f"sqlite:///{tmp_path / 'own.db'}")
    for spider in ("chain", "shouting"):
        steamstore.scrapy("crawl", spider, cwd=tmp_path, environ=environ, check=True)

    titles = {key.id: each.title.upper() for key, each in site.sandbox.products.items() if str(key) in PAGES}
    expected = [
        {"prepared": DAY.isoformat()},
        {"gave_up": "/missing/", "reason": "HTTP 404"},
        {"piped": [], "error": "HTTP 404", "is_result": True},
        *({"acknowledged": path} for path in ("/app/10/", "/app/20/", "/missing/")),
        *[{"piped": [], "error": None, "is_result": True}] * 2,
        *({"read": app_id, "was_finished": False, "is_over": False} for app_id in titles),
        *({"piped": [title], "error": None, "is_result": True} for title in titles.values()),
    ]
    assert sorted((tmp_path / "notes.jsonl").read_text().splitlines()) == sorted(map(json.dumps, expected))
    assert sum(request.headers.get("X-Mine") == "1" for request in site.sandbox.requests) == 2
    with closing(sqlite3.connect(tmp_path / "own.db")) as connection:
        assert dict(connection.execute("SELECT id, title FROM apps WHERE status = 'ok'")) == titles
