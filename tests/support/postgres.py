"""A real PostgreSQL server on loopback, with its data in a temporary folder."""

import shutil
import signal
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from tests.support import install
from tests.support.network import reserve_port
from tests.support.processes import Process
from tests.support.waiting import wait_until

USER = "steamstore"
SETTINGS = (
    *("fsync=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0"),
    *("max_connections=200", "unix_socket_directories="),
)


class PostgresServer:
    def __init__(self):
        self.port = reserve_port()
        self.url = self.url_of("postgres")
        self._programs = install.postgresql()
        self._numbers = count()
        self._process = None
        # Not under pytest's folder, which only its owner may enter.
        self._folder = Path(tempfile.mkdtemp(prefix="steamstore-postgres-"))
        self._options = {"cwd": self._folder}
        if install.IS_ROOT:
            shutil.chown(self._folder, "nobody")
            self._options |= {"user": "nobody", "group": 65534, "extra_groups": []}
        command = [self._programs / "initdb", "data", "-U", USER, "-A", "trust", "-E", "UTF8"]
        made = subprocess.run([*command, "--no-locale", "--no-sync"], capture_output=True, **self._options)
        assert made.returncode == 0, made.stderr

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    @property
    def pid(self):
        return self._process.pid

    def url_of(self, database):
        return f"postgresql+psycopg://{USER}@127.0.0.1:{self.port}/{database}"

    def start(self):
        """Starts the server on its own port, with the data that it had."""
        if self._process and self._process.poll() is None:
            return
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
        command += [f"--{setting}" for setting in SETTINGS]
        self._process = Process(command, self._folder / "postgres.log", **self._options)
        wait_until(self._is_ready)

    def stop(self):
        """Cuts every connection, as `pg_ctl stop` does."""
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def create_database(self, template="template1"):
        name = f"test_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def replace_database(self, name, template):
        self.drop_database(name)
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template}")

    def drop_database(self, name):
        self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self.url.replace("+psycopg", ""), autocommit=True) as connection:
            connection.execute(statement)

    def _is_ready(self):
        import psycopg

        assert self._process.poll() is None, self._process.output()
        try:
            self._execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True
