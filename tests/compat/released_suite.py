"""`make test-released`: the released commit's own tests, run against today's source."""

import shutil
import subprocess
import sys
from os import environ
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.processes import CHECKOUT
from tests.support.released import released_checkout

with TemporaryDirectory() as scratch:
    mixed = shutil.copytree(released_checkout(), Path(scratch, "checkout"))
    shutil.rmtree(mixed / "steamstore")
    shutil.copytree(CHECKOUT / "steamstore", mixed / "steamstore")
    shared = Path(environ.get("STEAMSTORE_SHARED") or CHECKOUT.parent / "shared").absolute()
    command = [sys.executable, "-m", "pytest", *sys.argv[1:]]
    sys.exit(subprocess.call(command, cwd=mixed, env={**environ, "STEAMSTORE_SHARED": str(shared)}))
