"""The real commands, run as a user runs them."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.support.fork_server import ForkedProcess, can_fork

CHECKOUT = Path(__file__).parents[2]


class _Background:
    """A process in a session of its own, whose two output streams go to one file."""

    def output(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def end(self):
        """Kills the process and its children."""
        if self.poll() is None and hasattr(os, "killpg"):
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.kill()
        self.wait()


class Process(_Background, subprocess.Popen):
    def __init__(self, command, log, **options):
        self._log = log
        with log.open("ab") as file:
            super().__init__(
                command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True, **options
            )


class _ForkedInBackground(_Background, ForkedProcess):
    def __init__(self, command, log, **options):
        self._log = log
        with Path(os.devnull).open("rb") as nothing, log.open("ab") as file:
            super().__init__(command, streams=(nothing, file, file), **options)


class Steamstore:
    """Runs `steamstore` or `scrapy`. Keyword arguments, and the keys of `env`, name STEAMSTORE_ settings.

    The prefix may be left out. A value of None removes the setting. Other variables go in `environ=`.
    Commands are forked with their libraries imported; `cold=True` starts a new interpreter instead.
    Without a `timeout`, only the test's own time limit ends a command.
    """

    def __init__(self, folder, logs):
        self.env = {}
        self._folder = folder
        self._logs = logs
        self._started = []

    def __call__(self, *arguments, **options):
        return self._run("steamstore", arguments, **{"cwd": self._folder, **options})

    def scrapy(self, *arguments, **options):
        return self._run("scrapy", arguments, **{"cwd": CHECKOUT, **options})

    def module(self, name, *arguments, **options):
        """Any other `python -m NAME`."""
        return self._run(name, arguments, **{"cwd": self._folder, **options})

    def start(self, *arguments, **options):
        return self._start("steamstore", arguments, **{"cwd": self._folder, **options})

    def start_scrapy(self, *arguments, **options):
        return self._start("scrapy", arguments, **{"cwd": CHECKOUT, **options})

    def environment(self, environ=None, **settings):
        merged = {**os.environ, "PYTHONIOENCODING": "utf-8", **(environ or {})}
        for name, value in [*self.env.items(), *settings.items()]:
            if not name.isupper():
                raise TypeError(f"{name} is neither an option nor a setting")
            merged["STEAMSTORE_" + name.removeprefix("STEAMSTORE_")] = value
        return {name: str(value) for name, value in merged.items() if value is not None}

    def close(self):
        for process in self._started:
            process.end()

    def _run(self, module, arguments, *, cwd, check=False, timeout=None, input="", cold=False, **settings):
        command, env = _command(module, arguments), self.environment(**settings)
        run = _run_forked if not cold and can_fork(env) else _run_cold
        result = run(command, cwd=cwd, env=env, input=input, timeout=timeout)
        if check and result.returncode:
            output = result.stdout[-4000:] + result.stderr[-8000:]
            raise AssertionError(f"{command[2:]} exited with {result.returncode}:\n{output}")
        return result

    def _start(self, module, arguments, *, cwd, cold=False, **settings):
        log = self._logs() / "output.log"
        env = {"PYTHONUNBUFFERED": "1", **self.environment(**settings)}
        start = _ForkedInBackground if not cold and can_fork(env) else Process
        self._started.append(start(_command(module, arguments), log, cwd=cwd, env=env))
        return self._started[-1]


def _command(module, arguments):
    return [sys.executable, "-m", module, *map(str, arguments)]


def _run_cold(command, **options):
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def _run_forked(command, *, input, timeout, **options):
    (stdin, feed), (out, stdout), (err, stderr) = _pipe(), _pipe(), _pipe()
    with stdin, stdout, stderr:
        process = ForkedProcess(command, streams=(stdin, stdout, stderr), **options)
    with out, err, ThreadPoolExecutor(3) as threads:
        threads.submit(_write_and_close, feed, input)
        outputs = threads.map(lambda pipe: pipe.read(), (out, err))
        try:
            return subprocess.CompletedProcess(command, process.wait(timeout), *outputs)
        finally:
            if process.poll() is None:
                # The children too, which would keep the pipes open.
                os.killpg(process.pid, signal.SIGKILL)


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading, encoding="utf-8"), os.fdopen(writing, "w", encoding="utf-8")


def _write_and_close(pipe, text):
    with pipe:
        pipe.write(text)
