"""Records the test process's own statements when STEAMSTORE_TEST_SQL_DIR asks for it."""

import os
import sys
from pathlib import Path

import sqlalchemy

from tests.support.guard import sql_recorder


def pytest_configure():
    if name := os.environ.get(sql_recorder.FOLDER):
        # Child processes run in other folders.
        folder = Path(name).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        os.environ[sql_recorder.FOLDER] = str(folder)
        # An xdist worker is such a child, and may be recording already.
        if "sql_recorder" not in sys.modules:
            sql_recorder.install(sqlalchemy)
