import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from steamstore.errors import SteamstoreError
from steamstore.frontier import embedded_redis as redis_binary
from steamstore.frontier.embedded_redis import EmbeddedRedis, find_redis_server
from tests.support.network import package_installs

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Redis has no Windows build")


@pytest.fixture(autouse=True)
def _a_machine_without_redis(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(redis_binary, "user_cache_path", lambda name: tmp_path / "cache" / name)


def test_the_path_s_redis_comes_before_its_valkey(tmp_path):
    for name in ("valkey-server", "redis-server"):
        (tmp_path / name).touch(mode=0o700)
        assert find_redis_server() == tmp_path / name


def test_an_unreachable_channel_is_one_line_and_the_next_call_tries_again(monkeypatch, closed_url, capsys):
    monkeypatch.setattr(redis_binary, "_CHANNEL", f"{closed_url}/channel")
    for _ in range(2):
        with pytest.raises(SteamstoreError, match=r"^cannot fetch Redis .* set STEAMSTORE_REDIS_URL$"):
            find_redis_server()
        assert "fetching" in capsys.readouterr().err


@pytest.mark.services
def test_conda_forge_s_build_is_fetched_once_and_runs(tmp_path, capsys):
    cut_short = tmp_path / "cache/steamstore/redis/prefix/bin/redis-server"
    cut_short.parent.mkdir(parents=True)
    cut_short.touch()
    with package_installs(), ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: find_redis_server(), range(3))) == {cut_short}
    server = EmbeddedRedis(tmp_path, linger_seconds=0)
    assert redis.from_url(server.ensure_running()).ping()
    server.release()
    assert len(capsys.readouterr().err.splitlines()) == 1
