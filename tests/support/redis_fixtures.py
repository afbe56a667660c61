"""Real Redis servers on loopback."""

import socket

import pytest

from steamstore.frontier.embedded_redis import find_redis_server
from tests.support.network import reserve_port
from tests.support.processes import Process
from tests.support.waiting import wait_until


class RedisServer:
    def __init__(self, folder, *, persistent):
        self._folder = folder
        self._persistent = persistent
        self._process = None
        self.port = reserve_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        """Starts the server on its own port, with the data that it had."""
        if self._process and self._process.poll() is None:
            return
        command = [find_redis_server(), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        command += ["--appendonly", "yes" if self._persistent else "no", "--appendfsync", "no"]
        self._process = Process(command, self._folder / "redis.log", cwd=self._folder)
        wait_until(self._is_ready, interval=0.005)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def wipe(self):
        """Forgets everything, as a server does that comes back empty: scripts too."""
        assert self._ask(b"FLUSHALL") == self._ask(b"SCRIPT FLUSH") == b"+OK"

    def _is_ready(self):
        assert self._process.poll() is None, self._process.output()
        try:
            return self._ask(b"PING") == b"+PONG"
        except ConnectionError:
            return False

    def _ask(self, command):
        with socket.create_connection(("127.0.0.1", self.port), timeout=30) as connection:
            connection.sendall(command + b"\r\n")
            return connection.recv(256).strip()


def _running_server(tmp_path_factory, *, persistent):
    server = RedisServer(tmp_path_factory.mktemp("redis"), persistent=persistent)
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def _common_redis(tmp_path_factory):
    yield from _running_server(tmp_path_factory, persistent=False)


@pytest.fixture
def redis_url(_common_redis):
    """An empty Redis. The server is shared by the tests of one process."""
    _common_redis.wipe()
    return _common_redis.url


@pytest.fixture
def own_redis(tmp_path_factory):
    """A server that the test may `stop()`, `start()` and `wipe()`."""
    yield from _running_server(tmp_path_factory, persistent=True)
