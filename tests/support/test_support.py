"""The test base itself. No test here opens a connection to the outside, even with the guard broken."""

import os
import socket
import subprocess
import sys
from urllib.error import URLError
from urllib.request import urlopen

import pytest
import redis

from steamstore.config import Config
from tests.support.guard import loopback_guard
from tests.support.network import package_installs, reserve_port
from tests.support.waiting import wait_until

OUTSIDE = ("192.0.2.1", 80)


@pytest.mark.parametrize(
    "event",
    [
        ("socket.connect", None, OUTSIDE),
        ("socket.connect", None, ("2001:db8::1", 80, 0, 0)),
        ("socket.sendto", None, OUTSIDE),
        ("socket.getnameinfo", OUTSIDE),
        ("socket.gethostbyaddr", OUTSIDE[0]),
        ("socket.gethostbyname", "localhost.invalid"),
        ("socket.getaddrinfo", b"store.invalid", 443, 0, 0, 0),
    ],
)
def test_the_outside_is_refused_except_for_package_installs(event):
    with package_installs():
        sys.audit(*event)
    with pytest.raises(PermissionError, match="only loopback"):
        sys.audit(*event)


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.8.8", "::1", "::ffff:127.0.0.1", b"LocalHost", None])
def test_loopback_is_local(host):
    assert loopback_guard.is_local(host)


def test_subprocesses_are_guarded():
    script = f"""
import socket, sys
for attempt in (
    lambda: sys.audit("socket.connect", None, {OUTSIDE}),
    lambda: socket.socket.connect.loopback_check({OUTSIDE}),
):
    try:
        attempt()
    except PermissionError:
        print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["refused"] * 2


def test_a_refused_method_never_runs():
    class Dialler:
        def dial(self, host):
            return f"dialled {host}"

    loopback_guard.check_before(Dialler, "dial", loopback_guard.check_host)
    assert Dialler().dial("::1") == "dialled ::1"
    with pytest.raises(PermissionError):
        Dialler().dial("store.invalid")


def test_the_default_store_is_a_closed_port(tmp_path, closed_url):
    config = Config.load()
    assert (config.data_dir, config.store_url, config.api_url) == (tmp_path, closed_url, closed_url)
    with pytest.raises(URLError):
        urlopen(closed_url, timeout=2)


def test_a_reserved_port_is_handed_to_no_other_server():
    reserved, handed_out = {reserve_port() for _ in range(50)}, set()
    for _ in range(5000):
        with socket.create_server(("127.0.0.1", 0)) as other:
            handed_out.add(other.getsockname()[1])
    assert len(reserved) == 50
    assert not reserved & handed_out


def test_own_redis_keeps_its_data_until_wiped(own_redis):
    redis.from_url(own_redis.url).set("kept", 1)
    own_redis.stop()
    own_redis.start()
    assert redis.from_url(own_redis.url).get("kept") == b"1"
    own_redis.wipe()
    assert redis.from_url(own_redis.url).dbsize() == 0


@pytest.mark.parametrize("turn", [1, 2])
def test_each_test_gets_an_empty_redis(redis_url, turn):
    assert redis.from_url(redis_url).incr("visits") == 1


def test_a_call_s_settings_win_over_the_test_s(steamstore):
    steamstore.env.update(RATE=1, STEAMSTORE_EGRESS="home")
    env = steamstore.environment(RATE=0, DATA_DIR=None)
    assert (env["STEAMSTORE_RATE"], env["STEAMSTORE_EGRESS"]) == ("0", "home")
    assert "STEAMSTORE_DATA_DIR" in os.environ.keys() - env.keys()


def test_a_started_command_s_output_can_be_read(steamstore):
    process = steamstore.start_scrapy("version")
    assert process.wait(60) == 0
    assert "Scrapy" in process.output()


def test_replay_counts_requests(replay):
    store = replay("--apps", 5, "--bundles", 1)
    urlopen(store.url + "/app/10/").close()
    assert (store.hits(), store.refused()) == ({"/app/10/": 1}, 0)


def test_waiting_gives_the_value_or_fails():
    assert wait_until(iter([0, 0, 7]).__next__, interval=0) == 7
    with pytest.raises(AssertionError, match="still gave"):
        wait_until(list, timeout=0)
