"""Runs a command for `steamstore up`, and stops it when `up` closes its input or dies."""

import os
import signal
import sys
import threading

from steamstore.cli import main


def _stop_when_input_ends() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def run_supervised() -> None:
    # Until a crawl sets its own handler, and for a backup, the signal must still let the command tidy up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    threading.Thread(target=_stop_when_input_ends, daemon=True).start()
    main()


if __name__ == "__main__":
    run_supervised()
