"""What can be known of docker/ without an engine: Compose's own reading of it."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from steamstore.config import DEFAULTS, Config
from steamstore.storage.database import Database
from tests.support import install
from tests.support.processes import CHECKOUT

DOCKER = CHECKOUT / "docker"
EXAMPLE = (DOCKER / ".env.example").read_text()
REQUIRED = re.findall(r"(?m)^(\w+)=$", EXAMPLE)


def compose_config(folder, without=None):
    """With the example filled in as a user would, and its options switched on."""
    filled = re.sub(
        r"(?m)^(\w+)=$", lambda line: "" if line[1] == without else f"{line[1]}=my-{line[1]}", EXAMPLE
    )
    (folder / "env").write_text(re.sub(r"(?m)^#(?=\w+=)", "", filled))
    command = [install.docker_compose(), "--env-file", folder / "env", "config", "--format", "json"]
    return subprocess.run(command, cwd=DOCKER, env={"HOME": str(folder)}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    result = compose_config(tmp_path_factory.mktemp("compose"))
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


@pytest.mark.services
def test_every_daemon_is_watched_keeps_its_data_and_listens_on_loopback(model):
    daemons = {
        name: each for name, each in model["services"].items() if each.get("restart") == "unless-stopped"
    }
    assert daemons.keys() == {"sqlserver", "ravendb", "redis", "worker", "dashboard"}
    for service in daemons.values():
        assert service["healthcheck"]["test"]
        assert {volume["type"] for volume in service["volumes"]} == {"volume"}
    ports = [port for service in model["services"].values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * len(daemons)
    assert daemons["worker"]["deploy"]["replicas"] == 2
    assert {"requirepass my-REDIS_PASSWORD", "appendonly yes"} <= set(
        model["configs"]["redis"]["content"].splitlines()
    )


@pytest.mark.services
@pytest.mark.parametrize("name", ["worker", "dashboard"])
def test_steamstore_accepts_the_environment_that_it_is_given(model, name):
    service = model["services"][name]
    assert {key for key in service["environment"] if not key.startswith("SCRAPYD_")} == DEFAULTS.keys()
    config = Config.load(service["environment"])
    assert config.countries == ("US", "DE", "JP")
    # An engine connects only when it is used.
    engine = Database(config.database_url).engine
    assert (engine.url.password, engine.dialect.fast_executemany) == ("my-SQL_PASSWORD", True)
    assert "my-SQL_ADMIN_PASSWORD" not in json.dumps(service)


@pytest.mark.services
@pytest.mark.parametrize("name", REQUIRED)
def test_no_secret_has_a_default(tmp_path, name):
    result = compose_config(tmp_path, without=name)
    assert result.returncode
    assert f"{name} is missing a value" in result.stderr


def test_the_fleet_is_passed_every_setting_that_compose_does_not_decide():
    passed = re.findall(r"(?m)^  (STEAMSTORE_\w+): \$\{\1:-\}$", (DOCKER / "compose.yaml").read_text())
    decided = {f"STEAMSTORE_{name}" for name in ("DATA_DIR", "DATABASE_URL", "REDIS_URL", "RAVENDB_URL")}
    assert set(passed) == DEFAULTS.keys() - decided


@pytest.mark.services
def test_the_single_container_needs_only_a_token_and_takes_any_setting(tmp_path):
    folder = shutil.copytree(DOCKER / "single", tmp_path / "docker/single")

    def read(settings):
        (folder / ".env").write_text((folder / ".env.example").read_text() + settings)
        command = [install.docker_compose(), "config", "--format", "json"]
        return subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True)

    assert "STEAMSTORE_TOKEN is missing a value" in read("").stderr
    (service,) = json.loads(read("STEAMSTORE_TOKEN=secret\nSTEAMSTORE_KEEP_BACKUPS=3").stdout)[
        "services"
    ].values()
    config = Config.load(service["environment"])
    assert (config.token, config.keep_backups) == ("secret", 3)
    assert config.database_url == f"sqlite:///{service['volumes'][0]['target']}/steamstore.db"
    assert f"AS {service['build']['args']['KIND']}\n" in (DOCKER / "Dockerfile").read_text()


@pytest.mark.services
def test_the_script_that_creates_the_database_is_valid_tsql():
    code = "import sys; from tests.support.tsql import faults; print(faults(sys.stdin.read()))"
    script = (DOCKER / "create-database.sql").read_text()
    assert (
        subprocess.check_output([sys.executable, "-c", code], input=script, cwd=CHECKOUT, text=True) == "[]\n"
    )


def test_the_image_copies_only_what_exists_and_is_let_through():
    dockerfile = (DOCKER / "Dockerfile").read_text()
    copied = {
        name for line in re.findall(r"(?m)^COPY (?!--from)(.*)", dockerfile) for name in line.split()[:-1]
    }
    assert copied == set(re.findall(r"(?m)^!(.*)", (CHECKOUT / ".dockerignore").read_text()))
    assert [name for name in copied if not (CHECKOUT / name).exists()] == []
    assert re.findall(r"(?m)^USER (.*)", dockerfile) == ["10001"]
