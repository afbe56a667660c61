"""Python imports this at start-up, because the tests put its folder on PYTHONPATH."""

import loopback_guard

loopback_guard.install()
