"""The embedded Redis: a real server on a Unix socket in the data folder, shared by local workers.

Two locks, which the kernel releases however a process ends, stand in for any bookkeeping:

- `users.lock` is held, shared, by every process that uses the server. The supervisor stops the server
  only while it holds this lock exclusively.
- `server.lock` is held by the server. Whoever can take it knows that none runs, and starts one.
"""

import hashlib
import logging
import os
import re
import shutil
import socket
import stat
import subprocess
import sys
import threading
import time
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

from steamstore.errors import SteamstoreError, UnreachableError
from steamstore.text import cause, printable

_PROGRAMS = ("redis-server", "valkey-server")
_PACKAGE = "redis-server >=7"
_CHANNEL = "conda-forge"
_FETCH_SECONDS = 300
_ADVICE = "install redis-server or valkey-server, or set STEAMSTORE_REDIS_URL"


def require_unix() -> None:
    if sys.platform == "win32":
        raise SteamstoreError(
            "Redis has no Windows build to embed: set STEAMSTORE_REDIS_URL to a server, or use WSL"
        )


def find_redis_server() -> Path:
    require_unix()
    for name in _PROGRAMS:
        if found := shutil.which(name):
            return Path(found).absolute()
    return _fetched(user_cache_path("steamstore") / "redis")


def _fetched(folder: Path) -> Path:
    from filelock import FileLock

    program = folder / "prefix" / "bin" / "redis-server"
    # Packages are linked to their final path, so a mark, not a rename, tells a whole install from a cut one.
    mark = folder / "complete"
    if mark.exists() and program.exists():
        return program
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "fetch.lock"):
            if not (mark.exists() and program.exists()):
                print(f"No Redis is installed: fetching {_CHANNEL}'s, once, into {folder}", file=sys.stderr)
                mark.unlink(missing_ok=True)
                shutil.rmtree(folder / "prefix", ignore_errors=True)
                _install(folder / "prefix")
                mark.touch()
    except Exception as error:  # rattler's errors share no base class
        raise SteamstoreError(f"cannot fetch Redis from {_CHANNEL} ({cause(error)}): {_ADVICE}") from error
    return program


def _install(prefix: Path) -> None:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor
    from tempfile import TemporaryDirectory

    import rattler

    async def install(downloads: Path) -> None:
        records = await rattler.solve(
            [_CHANNEL],
            [_PACKAGE],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    # In a thread of its own, because the caller's may already run an event loop.
    with TemporaryDirectory(dir=prefix.parent) as downloads, ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, asyncio.wait_for(install(Path(downloads)), _FETCH_SECONDS)).result()


if sys.platform != "win32":
    import fcntl

logger = logging.getLogger(__name__)

_SOCKET = "redis.sock"
_MAX_SOCKET_PATH = 100
# Not TMPDIR, which is often long itself.
_SHORTCUTS = Path("/tmp")
_START_SECONDS = 360
_OPTIONS = (
    *("--port", "0", "--unixsocket", _SOCKET, "--unixsocketperm", "600"),
    *("--appendonly", "yes", "--save", ""),
    # Plain commands can be read back by any version of Redis or Valkey; a snapshot cannot.
    *("--aof-use-rdb-preamble", "no"),
)
_DAMAGED_STATE = re.compile(r"check-aof|AOF manifest|reading the (append only|RDB base) file")

_held_user_locks: dict[Path, int] = {}
_joining = threading.Lock()


class EmbeddedRedis:
    def __init__(self, data_dir: Path | str, *, linger_seconds: float = 5) -> None:
        self._folder = Path(data_dir).absolute() / "redis"
        self._log = self._folder / "redis.log"
        self._linger_seconds = linger_seconds
        self._shortcut = _shortcut_to(self._folder)
        self._socket = (self._shortcut or self._folder) / _SOCKET

    @property
    def url(self) -> str:
        return "unix://" + quote(str(self._socket))

    def ensure_running(self) -> str:
        """Returns the URL of a server that answers, and that stays for as long as this process lives."""
        require_unix()
        try:
            self._join()
            self._link_shortcut()
            self._wait_for_server()
        except (OSError, subprocess.CalledProcessError) as error:
            raise SteamstoreError(f"cannot run Redis in {self._folder}: {cause(error)}") from error
        return self.url

    def is_running(self) -> bool:
        """Starts nothing, and does not keep the server alive."""
        if sys.platform == "win32":
            return False
        try:
            if not (self._folder / _SOCKET).exists():
                return False
            self._link_shortcut()
        except OSError:
            return False
        return bool(self._ping())

    def release(self) -> None:
        """Stops counting this process as a user before it exits."""
        with _joining:
            if self._folder in _held_user_locks:
                os.close(_held_user_locks.pop(self._folder))

    def _join(self) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Locking anew covers a folder that was deleted and made again.
        lock = os.open(self._folder / "users.lock", os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(lock, fcntl.LOCK_SH)
        with _joining:
            if self._folder in _held_user_locks:
                os.close(_held_user_locks[self._folder])
            _held_user_locks[self._folder] = lock

    def _link_shortcut(self) -> None:
        if not self._shortcut:
            return
        parent = self._shortcut.parent
        parent.mkdir(mode=0o700, exist_ok=True)
        found = parent.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(f"{parent} must be a folder that only you can open")
        try:
            self._shortcut.symlink_to(self._folder)
        except FileExistsError:
            return

    def _ping(self) -> bytes:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(2)
                connection.connect(str(self._socket))
                connection.sendall(b"PING\r\n")
                return connection.recv(256)
        except OSError:
            return b""

    def _wait_for_server(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        starts = 0
        pause = 0.004
        while (answer := self._ping()) == b"" or answer.startswith(b"-LOADING"):
            with (self._folder / "server.lock").open("a") as lock:
                if _try_lock(lock.fileno()):
                    if starts and not (starts == 1 and self._set_aside_damaged_state()):
                        raise self._failure("did not start")
                    self._start(lock.fileno())
                    starts += 1
            if time.monotonic() > deadline:
                raise self._failure(f"did not answer within {_START_SECONDS} s")
            time.sleep(pause := min(pause * 1.2, 0.1))

    def _start(self, server_lock: int) -> None:
        arguments = [self._folder / "users.lock", server_lock, self._linger_seconds, self._shortcut or ""]
        command = [sys.executable, "-I", "-S", "-", *map(str, arguments), str(find_redis_server()), *_OPTIONS]
        with self._log.open("wb") as log:
            subprocess.run(
                command,
                input=files("steamstore.frontier").joinpath("redis_supervisor.py").read_bytes(),
                stdout=log,
                stderr=log,
                # Every path that Redis uses is relative, so neither length nor spelling matters.
                cwd=self._folder,
                # Redis exits on a locale that the machine lacks.
                env={**os.environ, "LC_ALL": "C"},
                pass_fds=[server_lock],
                start_new_session=True,
                umask=0o077,
                check=True,
            )

    def _set_aside_damaged_state(self) -> bool:
        if not _DAMAGED_STATE.search(self._log.read_text(errors="replace")):
            return False
        aside = self._folder / f"damaged-{time.time_ns()}"
        aside.mkdir()
        for path in list(self._folder.glob("appendonly*")):
            path.rename(aside / path.name)
        logger.warning("Redis could not read its saved state, now kept in %s; it starts empty", aside)
        return True

    def _failure(self, what: str) -> UnreachableError:
        lines = self._log.read_text(errors="replace").strip().splitlines() or ["it said nothing"]
        return UnreachableError(f"the embedded Redis {what}: {printable(lines[-1])[:300]} (see {self._log})")


def _shortcut_to(folder: Path) -> Path | None:
    """Where to put a link to a folder whose own path does not fit a socket's address."""
    path = os.fsencode(folder / _SOCKET)
    if sys.platform == "win32" or (len(path) <= _MAX_SOCKET_PATH and str(folder).isprintable()):
        return None
    return _SHORTCUTS / f"steamstore-{os.getuid()}" / hashlib.sha256(path).hexdigest()[:24]


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
