import socket
import subprocess
import sys
from contextlib import closing

import pytest
from cryptography.hazmat.primitives import hashes

from steamstore.config import Config
from steamstore.errors import InputError, UnreachableError
from steamstore.storage.ravendb import ConflictError, MissingDatabaseError, RavenDB
from tests.support.certificates import issue
from tests.support.ravendb_fixtures import RavenServer


def client(seconds=20, **settings):
    config = Config.load({f"STEAMSTORE_RAVENDB_{name}": value for name, value in settings.items()})
    return closing(RavenDB(config, seconds))


@pytest.mark.services
def test_any_text_comes_back_intact_from_a_long_batch(ravendb):
    with pytest.raises(MissingDatabaseError):
        ravendb.count()
    ravendb.create_database()
    ravendb.create_database()
    titles = ["Snail 🐌 𠮷野家", 'say "\\n"\n\t</script>', "Über™ \u2028 \x01", "\\ud83d"]
    documents = {f"apps/{number}": {"title": titles[number % 4]} for number in range(300)}
    ravendb.put("Apps", documents, {})
    found = ravendb.load(["apps/999", *documents])
    assert {name: {"title": document["title"]} for name, document in found.items()} == documents
    assert (ravendb.count(), ravendb.load(["apps/999"])) == (300, {})

    versions = ravendb.versions(["apps/1"])
    ravendb.put("Apps", {"apps/1": {"title": "newer"}}, versions)
    for outdated in (versions, {}):
        with pytest.raises(ConflictError):
            ravendb.put("Apps", {"apps/1": {"title": "older"}}, outdated)


@pytest.mark.services
def test_no_file_is_left_and_logging_is_untouched(ravendb_settings, steamstore, tmp_path):
    code = (
        "import logging; from steamstore.config import Config;"
        "from steamstore.storage.ravendb import RavenDB;"
        "r = RavenDB(Config.load()); r.create_database(); r.put('Apps', {'apps/1': {}}, {});"
        "print(r.count(), logging.root.level, logging.root.handlers)"
    )
    environment = steamstore.environment(**ravendb_settings)
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert (output, list(tmp_path.iterdir())) == ("1 30 []\n", [])


@pytest.mark.services
def test_a_secured_server_takes_each_form_of_its_client_certificate(tmp_path):
    authority = issue(tmp_path, "ca")
    issue(tmp_path, "server", authority)
    issue(tmp_path, "stranger")
    admin, _ = issue(tmp_path, "admin", authority)
    both = (tmp_path / "admin.crt").read_text() + (tmp_path / "admin.key").read_text()
    (tmp_path / "both.pem").write_text(both)
    options = (
        f"--Security.Certificate.Path={tmp_path}/server.pfx",
        f"--Security.WellKnownCertificates.Admin={admin.fingerprint(hashes.SHA1()).hex().upper()}",
    )
    with RavenServer(tmp_path, *options, origin="https://127.0.0.1") as server:
        trusting = {"URL": server.url, "CA": tmp_path / "ca.crt"}
        for number, name in enumerate(("admin.pfx", "admin.crt", "both.pem"), 1):
            with client(**trusting, CERTIFICATE=tmp_path / name) as ravendb:
                ravendb.create_database()
                ravendb.put("Apps", {f"apps/{number}": {}}, {})
                assert ravendb.count() == number
        for settings, reason in (
            (trusting, "requires client certificate"),
            ({**trusting, "CERTIFICATE": tmp_path / "stranger.pfx"}, "unknown"),
            ({"URL": server.url, "CERTIFICATE": tmp_path / "admin.pfx"}, "certificate verify failed"),
        ):
            with client(**settings) as ravendb, pytest.raises(UnreachableError, match=reason):
                ravendb.count()


def test_a_silent_server_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with client(0.1, URL=url) as ravendb, pytest.raises(UnreachableError, match="timed out"):
            ravendb.count()


def test_a_closed_port_is_named_without_its_password(closed_url):
    url = closed_url.replace("//", "//user:hunter2@")
    with client(URL=url) as ravendb, pytest.raises(UnreachableError, match="refused") as caught:
        ravendb.count()
    assert "hunter2" not in str(caught.value)


def test_another_kind_of_server_is_not_taken_for_ravendb(sandbox):
    with client(URL=sandbox.url) as ravendb, pytest.raises(UnreachableError, match="not in RavenDB"):
        ravendb.versions(["apps/1"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CERTIFICATE", "absent.pem"),
        ("CERTIFICATE", "junk.pem"),
        ("CERTIFICATE", "junk.pfx"),
        ("CA", "junk.pem"),
        ("DATABASE", "two words/?"),
    ],
)
def test_a_bad_setting_is_named(name, value, closed_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for junk in ("junk.pem", "junk.pfx"):
        (tmp_path / junk).write_text("not a certificate")
    with pytest.raises(InputError, match=f"STEAMSTORE_RAVENDB_{name} "):
        client(URL=closed_url, **{name: value})
