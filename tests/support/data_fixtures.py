"""A small catalogue with every awkward case, the data commands run in this process, and a webhook."""

import json
import sys
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from steamstore.config import Config
from steamstore.items import Findings, Kind, Language, Offer, Status
from tests.support.findings import app, at, offer, product, scanned, store

AWKWARD_TITLE = '=1+1 <script>"q" 100% [bold]a_b[/] \x1b[2J\x9b\n次'


@pytest.fixture
def data_config(database_url, monkeypatch):
    """Three days after `START`, for US, DE and JP. Commands see the same settings."""
    settings = {"DATABASE_URL": database_url, "COUNTRIES": "US,DE,JP", "TODAY": at(3).isoformat()}
    for name, value in settings.items():
        monkeypatch.setenv(f"STEAMSTORE_{name}", value)
    return Config.load()


@pytest.fixture
def small_catalogue(database, data_config):
    portal = {
        "title": "Pórtal™ 2",
        "type": "game",
        "tags": ["Puzzle", "Co-op"],
        "genres": ["Action"],
        "developers": ["Valve"],
        "publishers": ["Valve"],
        "platforms": ["windows", "linux"],
        "languages": [Language(name="English", interface=True)],
        "release_text": "Apr 18, 2011",
        "release_date": date(2011, 4, 18),
        "review_count": 5000,
        "review_percent": 98,
        "dlc_ids": [30, 999],
    }
    knights = {
        "title": "Knights of the Portal",
        "type": "game",
        "tags": ["Co-op"],
        "genres": ["RPG"],
        "developers": ["Valve Works"],
        "platforms": ["windows", "mac"],
        "release_date": date(2020, 5, 31),
        "review_count": 9000,
        "review_percent": 70,
    }
    on_sale = [offer(11, 499, 1999, sale_ends_at=at(9)), Offer(kind=Kind.BUNDLE, id=5, name="Both")]
    store(
        database,
        scanned(product(10, 1999, **portal)),
        scanned(product(10, 1950, currency="EUR", **portal), country="DE"),
        scanned(product(20, 999, **knights)),
        scanned(product(30, 0, title="Portal", type="dlc", base_game_id=10)),
        scanned(product(40, 198000, currency="JPY", title="黑神话：悟空"), country="JP"),
        scanned(product(50, offers=[offer(51, 100, 1000, sale_ends_at=at(1))], title=AWKWARD_TITLE)),
        scanned(product(60, 200, 1000, title="Gone")),
        scanned(product(70, 300, 1000, title="NA")),
        scanned(product(5, 1200, kind=Kind.BUNDLE, title="Portal Bundle", app_ids=[10, 20])),
        scanned(product(11, 499, kind=Kind.SUB, title="Two Copies", app_ids=[10])),
        Findings(discovered=[app(80)]),
    )
    store(
        database,
        scanned(product(10, offers=on_sale, **portal | {"review_count": 6000}), at(1)),
        scanned(product(20, 899, 999, **knights), at(2)),
        scanned(app(60), at(2), Status.REMOVED),
        scanned(app(70), at(2), Status.REGION_LOCKED),
    )
    return database


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def data_command(monkeypatch, capsys):
    """`data_command("search", "portal")` is the real entry point, without the cost of a process."""
    from steamstore.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["steamstore", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        code = stopped.value.code
        return Ran(1, out, f"{err}{code}\n") if isinstance(code, str) else Ran(code, out, err)

    return run


class Webhook(ThreadingHTTPServer):
    """`received` holds what it accepted. It refuses the next `failures` messages."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _WebhookHandler)
        self.url = f"json://user:hunter2@127.0.0.1:{self.server_port}/secret-path"
        self.received, self.refused, self.failures = [], 0, 0


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fails = self.server.failures > 0
        if fails:
            self.server.failures -= 1
            self.server.refused += 1
        else:
            self.server.received.append(message)
        self.send_response(500 if fails else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def json_webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
