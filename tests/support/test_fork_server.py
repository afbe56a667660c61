"""A forked command must be indistinguishable from one in a new interpreter."""

import json
import os
import signal
import subprocess

import psutil
import pytest

from tests.support.waiting import wait_until

REPORT = """
import atexit, json, os, signal, sys
import neighbour
atexit.register(print, "at exit", file=sys.stderr)
try:
    sys.audit("socket.connect", None, ("192.0.2.1", 80))
except PermissionError:
    print(json.dumps({
        "arguments": sys.argv[1:], "folder": os.getcwd(), "input": sys.stdin.read(),
        "environment": dict(os.environ), "descriptors": os.listdir("/dev/fd"),
        "handlers": [str(signal.getsignal(number)) for number in (signal.SIGINT, signal.SIGCHLD)],
        "imported": [name for name in sys.modules if name.startswith("steamstore")],
    }, ensure_ascii=False))
sys.exit(3)
"""
SLEEP = """
import subprocess, sys, time
print("scrapy" in sys.modules, subprocess.Popen(["sleep", "60"]).pid)
time.sleep(60)
"""


@pytest.fixture
def program(tmp_path):
    """`python -m` looks in the working folder first, so this source runs in the real command's place."""
    return (tmp_path / "steamstore.py").write_text


def test_a_fork_sees_what_a_new_interpreter_sees(steamstore, program, tmp_path):
    program(REPORT)
    (tmp_path / "extra").mkdir()
    (tmp_path / "extra/neighbour.py").touch()
    environ = {"PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(tmp_path / "extra")])}
    forked, cold = (
        steamstore("a b", 1, input="次" * 50_000, environ=environ, RATE=2, DATA_DIR=None, cold=cold)
        for cold in (False, True)
    )
    assert (forked.returncode, forked.stderr) == (cold.returncode, cold.stderr) == (3, "at exit\n")
    assert json.loads(forked.stdout) == json.loads(cold.stdout)


@pytest.mark.skipif(not psutil.LINUX, reason="commands are forked on Linux only")
@pytest.mark.parametrize(
    ("options", "is_forked"), [({}, True), ({"cold": True}, False), ({"environ": {"TZ": "JST-9"}}, False)]
)
def test_a_command_is_forked_where_that_changes_nothing(steamstore, program, options, is_forked):
    program(SLEEP)
    process = steamstore.start(**options)
    preloaded, child = wait_until(lambda: process.output().endswith("\n") and process.output()).split()
    assert preloaded == str(is_forked)
    assert os.getpgid(int(child)) == process.pid
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.01)
    process.end()
    assert process.poll() == -signal.SIGKILL


def test_a_command_that_takes_too_long_is_ended(steamstore, program):
    program("import time; time.sleep(600)")
    with pytest.raises(subprocess.TimeoutExpired):
        steamstore(timeout=0.1)
