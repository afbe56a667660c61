"""The two ways in which the README installs steamstore, each into a new environment outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.network import package_installs
from tests.support.processes import CHECKOUT

pytestmark = [pytest.mark.services, pytest.mark.timeout(600)]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture
def repository(tmp_path):
    """What is in the checkout now, committed or not."""
    copy = tmp_path / "repository"
    shutil.copytree(
        CHECKOUT / "steamstore", copy / "steamstore", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(CHECKOUT / name, copy)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "-m", "Copy")):
        run("git", *arguments, cwd=copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.exhaustive)])
@pytest.mark.early
def test_an_install_runs_the_demo_with_no_redis_on_the_path(tmp_path, repository, source):
    programs = tmp_path / "environment" / "bin"
    uv = (sys.executable, "-m", "uv")
    with package_installs():
        run(*uv, "venv", "--python", sys.executable, programs.parent)
        if source == "wheel":
            run(*uv, "build", "--wheel", repository)
        [package] = repository.glob("dist/*.whl") if source == "wheel" else [f"git+{repository.as_uri()}"]
        run(
            *uv,
            "pip",
            "install",
            "--python",
            programs / "python",
            "-c",
            CHECKOUT / "requirements.txt",
            package,
        )
        shutil.rmtree(repository)
        environment = os.environ | {"PATH": str(programs), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        options = {"env": environment, "cwd": tmp_path}
        result = run(programs / "steamstore", "run", "--demo", "--limit", "60", **options)
    assert "conda-forge" in result.stderr
    assert "Reached the limit" in result.stdout
    assert (
        '"price_final"'
        in run(programs / "steamstore", "export", "--demo", "--format", "jsonl", **options).stdout
    )
    assert "serve" in run(programs / "steamstore", "--help", **options).stdout
