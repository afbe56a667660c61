"""Tests reach only loopback. Package installs are the one exception, and must ask for it."""

import atexit
import os
import socket
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import certifi

from tests.support.guard import loopback_guard

GUARD_FOLDER = str(Path(loopback_guard.__file__).parent)
_ROOTS = "SSL_CERT_FILE"
_usual_roots = os.environ.get(_ROOTS)


def guard_this_process_and_its_children():
    loopback_guard.install()
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, [GUARD_FOLDER, *inherited])))
    # A developer's proxy must not be asked for the tests' own servers.
    os.environ["no_proxy"] = ",".join(filter(None, ["127.0.0.1,localhost", os.environ.get("no_proxy")]))


def trust_one_root(file):
    """Each crawl would spend 50 ms on loading root certificates. Some clients refuse a file with none."""
    file.write_text("".join(certifi.contents().partition("-----END CERTIFICATE-----\n")[:2]))
    os.environ[_ROOTS] = str(file)


@contextmanager
def package_installs():
    """Lifts the guard in this process, and for the processes started meanwhile."""
    with mock.patch.dict(os.environ, {loopback_guard.OPT_OUT: "1"}):
        os.environ.pop(_ROOTS, None)
        os.environ.update({_ROOTS: _usual_roots} if _usual_roots else {})
        yield


def reserve_port():
    """A port that Linux hands to no other socket, not even while its server starts or restarts.

    It stays bound to the end of this process. The holder never listens, so connections are refused
    until a server binds it too, as all do that set SO_REUSEADDR.
    """
    holder = socket.socket()
    atexit.register(holder.close)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]
