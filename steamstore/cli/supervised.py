"""Runs a command for `steamstore up`, and stops it when `up` closes its input or dies."""

import os
import signal
import threading

from steamstore.cli import main


def _stop_when_input_ends() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_when_input_ends, daemon=True).start()
    main()
