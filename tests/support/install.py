"""The programs that `services` tests need. Each is installed on first use; as a command, this installs all.

They come from conda-forge and PyPI, into a cache folder that every checkout shares.
"""

import asyncio
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import site_cache_path, user_cache_path

from tests.support.network import package_installs

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
# PostgreSQL refuses to run as root, and another user cannot read root's own cache.
CACHE = Path(
    os.environ.get("STEAMSTORE_TEST_SERVICES_DIR")
    or (site_cache_path if IS_ROOT else user_cache_path)("steamstore-tests")
).absolute()


def postgresql():
    """The folder of PostgreSQL's programs: Debian's if they are there, else conda-forge's."""
    if debian := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return debian[-1].parent
    return _from_conda("postgresql", "postgresql >=15") / "bin"


def dotnet():
    """The root folder of a .NET runtime."""
    return _from_conda("dotnet-8", "dotnet-aspnetcore 8.*") / "lib" / "dotnet"


def ravendb():
    """The server's main assembly. Its makers' wheel cannot be installed beside pyravendb."""
    return next(_from_pypi("ravendb-6.2.4", "--no-deps", "ravendb-embedded==6.2.4").rglob("Raven.Server.dll"))


def scriptdom():
    """Microsoft's T-SQL parser, which is the same in every platform's wheel of their command line."""
    wheel = ("--no-deps", "--only-binary=:all:", "--platform=manylinux1_x86_64", "mssql-cli==1.0.0")
    return next(_from_pypi("mssql-cli-1.0.0", *wheel).rglob("Microsoft.SqlServer.TransactSql.ScriptDom.dll"))


def pythonnet():
    """A folder to import pythonnet from."""
    return _from_pypi(f"pythonnet-3-{sys.implementation.cache_tag}", "pythonnet>=3.0.5,<4")


def docker_compose():
    return _from_conda("docker-compose", "docker-compose >=2.24") / "bin" / "docker-compose"


def nginx():
    return _from_system(shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"), "nginx")


def chromium():
    """The headless shell comes first, as it builds no window around each page."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return _from_system(next(filter(None, map(shutil.which, names)), None), "chromium-headless-shell")


def libodbc():
    return _from_system(find_library("odbc"), "unixodbc")


def _from_system(found, package):
    if not found:
        raise FileNotFoundError(f"the services tests need {package}: on Debian, apt-get install {package}")
    return found


def _from_conda(name, *specs):
    async def install(prefix, downloads):
        import rattler

        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    def install_in_a_thread(prefix):
        # The test's own thread may already run an event loop.
        with TemporaryDirectory(dir=CACHE) as downloads, ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, install(prefix, Path(downloads))).result()

    return _once(name, install_in_a_thread)


def _from_pypi(name, *arguments):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--root-user-action=ignore"]
    return _once(name, lambda folder: subprocess.run([*pip, "--target", folder, *arguments], check=True))


def _once(name, install):
    folder, mark = CACHE / name, CACHE / f"{name}.complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not (mark.exists() and folder.exists()):
            print(f"Installing {name} into {CACHE}", file=sys.stderr)
            mark.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            with package_installs():
                install(folder)
            mark.touch()
    return folder


def main():
    missing = []
    for find in (postgresql, dotnet, ravendb, scriptdom, pythonnet, docker_compose, nginx, chromium, libodbc):
        try:
            print(f"{find.__name__}: {find()}", flush=True)
        except FileNotFoundError as error:
            missing.append(str(error))
    sys.exit("\n".join(missing) or None)


if __name__ == "__main__":
    main()
