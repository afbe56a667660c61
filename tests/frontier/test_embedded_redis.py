import os
import shutil
import signal
import stat
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis

from steamstore.errors import SteamstoreError
from steamstore.frontier import embedded_redis
from steamstore.frontier.embedded_redis import EmbeddedRedis
from tests.support.processes import CHECKOUT, Process
from tests.support.waiting import wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Redis has no Windows build")

USER = """
import sys, time
from steamstore.frontier import embedded_redis
embedded_redis.EmbeddedRedis(sys.argv[1], linger_seconds=float(sys.argv[2])).ensure_running()
print("ready", embedded_redis.__file__, flush=True)
time.sleep(float(sys.argv[3]))
"""


@pytest.fixture
def embedded(tmp_path):
    made = []

    def make(folder=tmp_path):
        made.append(EmbeddedRedis(folder, linger_seconds=0))
        return made[-1]

    yield make
    for server in made:
        server.release()


@pytest.fixture
def start_users(tmp_path):
    users = []

    def start(count=1, linger=0):
        command = [sys.executable, "-c", USER, tmp_path, str(linger), "60"]
        users.extend(Process(command, tmp_path / f"user{len(users)}.log") for _ in range(count))
        wait_until(lambda: all("ready" in user.output() for user in users))
        return users

    yield start
    for user in users:
        user.end()


def client(server):
    return redis.from_url(server.url)


def pid_of(server):
    return client(server).info("server")["process_id"]


def ps(field, pid):
    return subprocess.run(["ps", "-o", f"{field}=", "-p", str(pid)], capture_output=True).stdout.strip()


def wait_for_exit(pid):
    wait_until(lambda: ps("stat", pid)[:1] in {b"", b"Z"})


def test_asking_starts_and_creates_nothing(embedded, tmp_path):
    assert not embedded().is_running()
    assert list(tmp_path.iterdir()) == []


def test_one_private_server_with_no_tcp_port(embedded, tmp_path):
    server = embedded()
    assert server.ensure_running() == server.url
    pid = pid_of(server)
    assert embedded().ensure_running() == server.url
    assert server.is_running()
    assert pid_of(server) == pid
    assert client(server).info("server")["tcp_port"] == 0
    assert stat.S_IMODE((tmp_path / "redis").stat().st_mode) == 0o700
    assert stat.S_IMODE((tmp_path / "redis" / "redis.sock").stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["a b?#%20'\"é", "long " * 40, "line\nbreak"], ids=["odd", "long", "break"])
def test_any_data_folder_works(embedded, tmp_path_factory, name):
    server = embedded(tmp_path_factory.mktemp("d") / name)
    assert redis.from_url(server.ensure_running()).ping()
    pid = pid_of(server)
    address = Path(client(server).connection_pool.connection_kwargs["path"])
    server.release()
    wait_for_exit(pid)
    wait_until(lambda: not address.parent.is_symlink())


def test_a_shortcut_folder_that_others_can_open_is_refused(embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(embedded_redis, "_SHORTCUTS", tmp_path)
    (tmp_path / f"steamstore-{os.getuid()}").mkdir()
    (tmp_path / f"steamstore-{os.getuid()}").chmod(0o777)
    with pytest.raises(SteamstoreError, match="only you can open"):
        embedded(tmp_path / ("long" * 40)).ensure_running()


def test_state_survives_kill_9_and_a_clean_stop(embedded):
    server = embedded()
    redis.from_url(server.ensure_running()).set("first", 1)
    os.kill(pid_of(server), signal.SIGKILL)
    wait_until(lambda: not server.is_running())
    redis.from_url(server.ensure_running()).set("second", 2)
    server.release()
    wait_until(lambda: not server.is_running())
    assert redis.from_url(server.ensure_running()).mget("first", "second") == [b"1", b"2"]


def test_damaged_state_is_kept_aside_and_the_server_starts(embedded, tmp_path, caplog):
    server = embedded()
    redis.from_url(server.ensure_running()).set("key", 1)
    pid = pid_of(server)
    server.release()
    wait_for_exit(pid)
    for path in tmp_path.rglob("*.aof"):
        path.write_bytes(b"scrambled\n")
    assert redis.from_url(server.ensure_running()).dbsize() == 0
    assert {path.read_bytes() for path in tmp_path.glob("redis/damaged-*/**/*.aof")} == {b"scrambled\n"}
    assert "starts empty" in caplog.text


def test_processes_that_start_together_share_it_until_the_last_is_killed(embedded, start_users, tmp_path):
    *others, last = start_users(5)
    assert (tmp_path / "redis" / "redis.log").read_text().lower().count("ready to accept") == 1
    pid = pid_of(embedded())
    supervisor = int(ps("ppid", pid))
    for user in others:
        user.kill()
    time.sleep(0.6)
    assert pid_of(embedded()) == pid
    last.kill()
    wait_for_exit(pid)
    wait_for_exit(supervisor)


def test_threads_that_start_together_share_it(embedded):
    def start(server):
        server.ensure_running()
        return pid_of(server)

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(start, [embedded() for _ in range(6)]))) == 1


def test_ctrl_c_reaches_only_the_worker(embedded, start_users):
    (user,) = start_users(linger=2)
    pid = pid_of(embedded())
    os.killpg(user.pid, signal.SIGINT)
    user.wait(30)
    embedded().ensure_running()
    assert pid_of(embedded()) == pid


def test_a_newcomer_during_shutdown_gets_a_server_that_stays(embedded, tmp_path):
    import fcntl

    def supervisor_has_decided():
        with (tmp_path / "redis" / "users.lock").open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    server = embedded()
    redis.from_url(server.ensure_running()).set("kept", 1)
    leaving = pid_of(server)
    os.kill(leaving, signal.SIGSTOP)
    try:
        server.release()
        wait_until(supervisor_has_decided)
    finally:
        os.kill(leaving, signal.SIGCONT)
    assert redis.from_url(server.ensure_running()).get("kept") == b"1"
    assert pid_of(server) != leaving


def test_a_deleted_data_folder_ends_its_server_and_can_be_used_again(embedded, tmp_path):
    server = embedded(tmp_path / ("data" * 30))
    redis.from_url(server.ensure_running()).set("old", 1)
    pid = pid_of(server)
    shutil.rmtree(tmp_path / ("data" * 30))
    server.ensure_running()
    wait_for_exit(pid)
    time.sleep(0.3)
    assert client(server).dbsize() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux signals a process whose parent died")
def test_the_server_does_not_outlive_a_killed_supervisor(embedded):
    server = embedded()
    server.ensure_running()
    pid = pid_of(server)
    os.kill(int(ps("ppid", pid)), signal.SIGKILL)
    wait_for_exit(pid)
    assert redis.from_url(server.ensure_running()).ping()


def test_it_starts_from_an_egg_and_holds_none_of_the_caller_s_pipes(embedded, tmp_path):
    egg = tmp_path / "project.egg"
    with zipfile.ZipFile(egg, "w") as archive:
        for path in [*CHECKOUT.glob("steamstore/*.py"), *CHECKOUT.glob("steamstore/frontier/*.py")]:
            archive.write(path, path.relative_to(CHECKOUT))
    script = f"import sys; sys.path.insert(0, {str(egg)!r})" + USER
    command = [sys.executable, "-c", script, tmp_path, "3", "0"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert str(egg) in result.stdout
    assert embedded().is_running()


def test_a_server_that_cannot_start_is_quoted(embedded, tmp_path, monkeypatch):
    program = tmp_path / "redis-server"
    program.write_text("#!/bin/sh\necho 'out of spoons'; exit 1\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SteamstoreError, match="did not start: out of spoons"):
        embedded().ensure_running()


def test_a_data_folder_that_is_a_file_is_named(embedded, tmp_path):
    (tmp_path / "file").touch()
    assert not embedded(tmp_path / "file").is_running()
    with pytest.raises(SteamstoreError, match=r"cannot run Redis in .*file"):
        embedded(tmp_path / "file").ensure_running()


def test_windows_is_told_what_to_set(embedded, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert not embedded().is_running()
    with pytest.raises(SteamstoreError, match="STEAMSTORE_REDIS_URL"):
        embedded().ensure_running()
