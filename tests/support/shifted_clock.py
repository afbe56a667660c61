"""Runs `up` and its children on a clock whose offset is in the file that the first argument names."""

import sys
from datetime import timedelta
from pathlib import Path

from steamstore.clock import Clock


class FileClock(Clock):
    whole_days = False

    def __init__(self, file):
        object.__setattr__(self, "_file", file)

    @property
    def offset(self):
        return timedelta(seconds=float(self._file.read_text()))


if __name__ == "__main__":
    file = sys.argv.pop(1)
    Clock.starting = lambda _: FileClock(Path(file))
    if sys.argv[1] == "up":
        from steamstore.cli import main
        from steamstore.operations.up import service
        from steamstore.operations.up import supervisor as child

        child.COMMAND = (sys.executable, "-u", "-m", __spec__.name, file)
        service.TICK_SECONDS, service.HOUSEKEEPING_SECONDS = 0.1, 0.5
        main()
    else:
        from steamstore.cli.supervised import run_supervised

        run_supervised()
