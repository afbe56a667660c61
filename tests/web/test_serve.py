import re
import shutil
import signal
import socket
import subprocess
import sys

import httpx
import pytest

from steamstore.errors import InputError
from steamstore.web.access import is_loopback
from steamstore.web.app import listen
from tests.support.processes import CHECKOUT
from tests.support.waiting import wait_until


def test_the_command_serves_until_it_is_interrupted(steamstore, closed_url):
    # The demo never uses the real database, and this one would refuse.
    elsewhere = closed_url.replace("http", "postgresql")
    process = steamstore.start("serve", "--demo", "--port", 0, TOKEN="long-secret", DATABASE_URL=elsewhere)
    url = wait_until(lambda: re.search(r"http://127\.0\.0\.1:\d+", process.output()))[0]
    with httpx.Client(base_url=url, timeout=30) as client:
        head = client.head("/healthz")
        assert (head.status_code, head.content) == (200, b"")
        assert client.get("/?token=long-secret").status_code == 401
        client.headers["Authorization"] = "Bearer long-secret"
        assert "steamstore run --demo</code> in another terminal" in client.get("/").text
        unsized = (b" " * 1000 for _ in range(70))
        too_large = client.post("/api/watches", content=unsized, headers={"Content-Type": "application/json"})
        assert too_large.status_code == 413
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    assert process.output().splitlines() == [f"Serving on {url} (Ctrl+C stops it)"]


@pytest.mark.slow
def test_pages_and_styles_load_from_a_zip(tmp_path, database_url):
    zipped = shutil.make_archive(tmp_path / "egg", "zip", CHECKOUT, "steamstore")
    script = f"""
import sys
sys.path.insert(0, {zipped!r})
from fastapi.testclient import TestClient
from steamstore.web import app
served = app.create_app(app.Config.load(), app.Database.open({database_url!r}))
client = TestClient(served, base_url="http://localhost")
print(app.__file__, client.get("/").status_code, client.get("/static/app.js").status_code)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.startswith(zipped)
    assert output.endswith(" 200 200\n")


def test_a_port_in_use_is_one_line(steamstore):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = steamstore("serve", "--port", port)
    assert result.returncode == 1
    assert result.stderr == f"steamstore: port {port} is already in use; choose another with --port\n"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "shelf.invalid"])
def test_other_addresses_need_a_token(host, monkeypatch):
    opened = []
    monkeypatch.setattr(socket, "create_server", lambda address, family: opened.append(address))
    with pytest.raises(InputError, match="set STEAMSTORE_TOKEN"):
        listen(host, 8000, has_token=False)
    assert not opened
    listen(host, 8000, has_token=True)
    assert opened == [(host, 8000)]


def test_what_counts_as_loopback():
    assert all(map(is_loopback, ["localhost", "127.0.0.1", "127.8.9.1", "::1"]))
    assert not any(map(is_loopback, ["localhost.invalid", "127.0.0.1.invalid", "0", "::"]))
