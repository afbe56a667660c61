"""Finds a Redis server to run: the machine's own, or else conda-forge's, fetched once."""

import shutil
import sys
from pathlib import Path

from platformdirs import user_cache_path

from steamstore.errors import SteamstoreError
from steamstore.text import cause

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
