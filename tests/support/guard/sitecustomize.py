"""Python imports this at start-up, because the tests put its folder on PYTHONPATH."""

import os

import loopback_guard

loopback_guard.install()

if os.environ.get("STEAMSTORE_TEST_SQL_DIR"):
    import sql_recorder

    loopback_guard.after_import("sqlalchemy", sql_recorder.install)
