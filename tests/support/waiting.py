"""Waiting for what another thread or process does."""

import time


def wait_until(predicate, timeout=120, interval=0.02):
    """Returns the predicate's first true value, or fails the test."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            name = getattr(predicate, "__qualname__", predicate)
            raise AssertionError(f"{name} still gave {value!r} after {timeout} s")
        time.sleep(interval)
    return value
