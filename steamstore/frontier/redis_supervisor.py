"""Runs a server for as long as any process holds a shared lock on a file, and a little longer.

Its source is piped to a bare interpreter, so it imports only the standard library:

    python - USERS_LOCK SERVER_LOCK_FD LINGER_SECONDS SHORTCUT COMMAND...
"""

import fcntl
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

_POLL_SECONDS = 0.2
_SHUTDOWN_SECONDS = 20
_PR_SET_PDEATHSIG = 1


def _end_with_supervisor() -> None:
    if sys.platform == "linux":
        with suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _is_in_place(descriptor: int, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))  # noqa: PTH116
    except OSError:
        return False


def _wait_until_unused(server: subprocess.Popen[bytes], users: int, users_path: str, linger: float) -> bool:
    """Returns True, holding the lock, once the server has been unused for long enough."""
    last_used = time.monotonic()
    while server.poll() is None:
        if not _is_in_place(users, users_path):
            # The folder was deleted: nobody can reach the server, and it has nowhere to save.
            server.kill()
            break
        try:
            fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            last_used = time.monotonic()
        else:
            if time.monotonic() - last_used >= linger:
                # A newcomer now waits for its shared lock until the server is gone, then starts another.
                return True
            fcntl.flock(users, fcntl.LOCK_UN)
        time.sleep(_POLL_SECONDS)
    return False


def main() -> None:
    users_path, server_lock, linger, shortcut, *command = sys.argv[1:]
    users = os.open(users_path, os.O_RDWR)
    if os.fork():
        # The caller waits only for this half, and is left with no child to reap.
        os._exit(0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, pass_fds=[int(server_lock)], preexec_fn=_end_with_supervisor
    )
    os.close(int(server_lock))
    try:
        unused = _wait_until_unused(server, users, users_path, float(linger))
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(_SHUTDOWN_SECONDS)
        server.kill()
    if shortcut and (unused or not os.path.exists(shortcut)):  # noqa: PTH110
        with suppress(OSError):
            os.unlink(shortcut)  # noqa: PTH108


if __name__ == "__main__":
    main()
