"""Real RavenDB servers on loopback."""

import os
import socket
from contextlib import closing
from uuid import uuid4

import pytest

from steamstore.config import Config
from tests.support import install
from tests.support.network import reserve_port
from tests.support.processes import Process
from tests.support.waiting import wait_until

# The last four keep the server from calling its makers.
OPTIONS = (
    *("--non-interactive", "--Setup.Mode=None", "--License.Eula.Accepted=true"),
    "--Logs.Mode=None",
    *("--License.DisableAutoUpdate=true", "--License.DisableAutoUpdateFromApi=true"),
    *("--License.DisableLicenseSupportCheck=true", "--Updates.BackgroundChecks.Disable=true"),
)


class RavenServer:
    def __init__(self, folder, *options, origin="http://127.0.0.1"):
        self._folder = folder
        self._port = reserve_port()
        self.url = f"{origin}:{self._port}"
        self._options = [*options, f"--ServerUrl={self.url}", f"--DataDir={folder}/data"]
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Starts the server on its own port, with the data that it had."""
        if self._process and self._process.poll() is None:
            return
        command = [install.dotnet() / "dotnet", install.ravendb(), *OPTIONS, *self._options]
        command.append(f"--Logs.Path={self._folder}/logs")
        environment = {**os.environ, "DOTNET_TieredPGO": "0", "DOTNET_EnableDiagnostics": "0"}
        log = self._folder / f"{uuid4().hex}.log"
        self._process = Process(command, log, cwd=self._folder, env=environment)
        wait_until(self._is_ready, timeout=120, interval=0.1)

    def stop(self):
        """Kills the server, as a power cut would."""
        self._process.end()

    def settings(self):
        """The settings for a database that does not exist yet."""
        return {"STEAMSTORE_RAVENDB_URL": self.url, "STEAMSTORE_RAVENDB_DATABASE": f"test-{uuid4().hex}"}

    def _is_ready(self):
        assert self._process.poll() is None, self._process.output()
        with socket.socket() as probe:
            return "Server started" in self._process.output() and not probe.connect_ex(
                ("127.0.0.1", self._port)
            )


@pytest.fixture(scope="session")
def raven_server(tmp_path_factory):
    """Shared by the tests of one process. A test may `stop()` it."""
    with RavenServer(tmp_path_factory.mktemp("ravendb")) as server:
        yield server


@pytest.fixture
def ravendb_settings(raven_server):
    raven_server.start()
    return raven_server.settings()


@pytest.fixture
def ravendb(ravendb_settings):
    from steamstore.storage.ravendb import RavenDB

    with closing(RavenDB(Config.load(ravendb_settings))) as client:
        yield client
