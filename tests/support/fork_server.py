"""Starts `python -m MODULE` by forking a process that has imported the slow libraries already.

That saves up to two seconds each time. The fork is a real process with its own id, session, environment,
folder, streams and exit code. One server has imported this checkout's steamstore too; another has not,
for commands that would find a different one. This file is both the client and, run as a script, the server.
"""

import atexit
import functools
import gc
import io
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

# Not pyravendb or pyarrow, whose imports have side effects that a fork must not share.
LIBRARIES = (
    *("aiohttp", "alembic.command", "fastapi", "filelock", "jinja2", "platformdirs", "protego"),
    *("pydantic.main", "redis.asyncio", "rich.progress", "scrapy.cmdline", "scrapy_redis.scheduler"),
    *("scrapy.commands.genspider", "scrapy.commands.check", "scrapy.commands.shell", "scrapy.commands.parse"),
    *("scrapy.core.downloader.handlers._aiohttp", "selectolax.lexbor", "sqlalchemy.dialects.mssql"),
    *("sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "typer", "uvicorn", "warcio"),
    # The retry middleware imports the first, which takes a second in a deep call stack.
    *("scrapy.core.downloader.handlers.http11", "scrapy.pqueues", "scrapy.squeues", "rich._emoji_codes"),
)
OWN_MODULES = (
    *("cli.crawl", "cli.run", "cli.progress", "commands.crawl", "operations.daily.*"),
    *("spiders.**.*", "middlewares.*", "extensions.*"),
)
OWN_SOURCE = Path(__file__).parents[2] / "steamstore/__init__.py"
SCRAPY_COMPONENTS = ("DOWNLOADER_MIDDLEWARES", "EXTENSIONS", "SPIDER_MIDDLEWARES")
# Python and sitecustomize read these as they start, which is too early for a fork to have its own.
START_UP_VARIABLES = ("PYTHON", "LANG", "LC_", "TZ", "STEAMSTORE_TEST_")
APPLIED_AFTER_FORK = {"PYTHONIOENCODING", "PYTHONPATH", "PYTHONUNBUFFERED"}


class ForkedProcess:
    """The part of `subprocess.Popen` that needs no pipes. `streams` are the three standard ones, as files."""

    def __init__(self, command, *, cwd, env, streams):
        self.args, self.returncode = command, None
        other = PathFinder.find_spec("steamstore", _search_path(str(cwd), env))
        server = _server(with_steamstore=not other or other.origin == str(OWN_SOURCE))
        ours, theirs = socket.socketpair()
        with ours, theirs:
            socket.send_fds(server, [b"!"], [file.fileno() for file in (theirs, *streams)])
            ours.sendall(json.dumps([command[2:], str(cwd), env]).encode() + b"\n")
            reports = ours.makefile("rb")
        self.pid = int(reports.readline())
        self._watcher = threading.Thread(target=self._read_exit_code, args=[reports], daemon=True)
        self._watcher.start()

    def _read_exit_code(self, reports):
        with reports:
            self.returncode = int(reports.readline())

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._watcher.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def can_fork(env):
    """Whether a fork would behave as a new interpreter with this environment does."""
    return sys.platform == "linux" and _start_up_variables(env) == _start_up_variables(_server_environment())


def _search_path(cwd, env):
    return [cwd, *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]


def _start_up_variables(env):
    return {
        name: env[name] for name in env.keys() - APPLIED_AFTER_FORK if name.startswith(START_UP_VARIABLES)
    }


@functools.cache
def _server_environment():
    return dict(os.environ)


@functools.cache
def _server(*, with_steamstore):
    """The socket on which the server takes requests. It exits when that is closed."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", __file__, *(OWN_MODULES if with_steamstore else ())]
        server = subprocess.Popen(command, stdin=theirs, env=_server_environment(), start_new_session=True)
    atexit.register(server.wait)
    atexit.register(ours.close)
    return ours


def _import_modules(own_modules):
    gc.disable()
    for name in LIBRARIES:
        import_module(name)
    for name in SCRAPY_COMPONENTS:
        for path in getattr(import_module("scrapy.settings.default_settings"), f"{name}_BASE"):
            import_module(path.rpartition(".")[0])
    for pattern in own_modules:
        for file in OWN_SOURCE.parent.glob(pattern.replace(".", "/") + ".py"):
            parts = file.relative_to(OWN_SOURCE.parents[1]).with_suffix("").parts
            import_module(".".join(parts).removesuffix(".__init__"))
    # Collecting among these objects would copy their memory into each fork.
    gc.freeze()
    gc.enable()


def _serve():
    """Returns only in a fork, with the socket of its request and its standard streams."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as requests:
        while descriptors := socket.recv_fds(requests, 1, 4)[1]:
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return descriptors
            for descriptor in descriptors:
                os.close(descriptor)
    os._exit(0)


def _fork_and_report(channel, streams):
    """Returns only in the command's process. Its parent stays to report the exit code."""
    if pid := os.fork():
        for descriptor in streams:
            os.close(descriptor)
        try:
            # Reaped only after the report, so that the client never signals an id that has been reused.
            ended = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
            os.write(channel, b"%d\n" % (ended.si_status * (1 if ended.si_code == os.CLD_EXITED else -1)))
            os.read(channel, 1)
        finally:
            os.waitpid(pid, 0)
            os._exit(0)
    os.setsid()
    os.write(channel, b"%d\n" % os.getpid())
    os.close(channel)


def _adopt_streams(streams, env):
    encoding, _, errors = env.get("PYTHONIOENCODING", "").partition(":")
    for number, (name, descriptor) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(descriptor, number)
        os.close(descriptor)
        unbuffered = bool(number and env.get("PYTHONUNBUFFERED"))
        stream = io.TextIOWrapper(
            open(number, "wb" if number else "rb", buffering=0 if unbuffered else -1, closefd=False),  # noqa: SIM115
            encoding=encoding or None,
            errors="backslashreplace" if name == "stderr" else errors or None,
            line_buffering=name == "stderr",
            write_through=unbuffered,
        )
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _main():
    _import_modules(sys.argv[1:])
    channel, *streams = _serve()
    with open(channel, "rb", closefd=False) as request:
        sys.argv[:], cwd, env = json.loads(request.readline())
    _fork_and_report(channel, streams)
    _adopt_streams(streams, env)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = _search_path(cwd, env)
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _main()
