"""The real `steamstore up`, on a clock that a test or a benchmark moves."""

import sys
from contextlib import closing
from datetime import UTC, datetime

from sqlalchemy import select

from steamstore.clock import Clock
from steamstore.storage.database import Database
from steamstore.storage.schema.operating import runs
from tests.support.processes import CHECKOUT, Process
from tests.support.waiting import wait_until


class ShiftedUp:
    """`environment` must name the sandbox as the store, and `folder` as the data folder."""

    def __init__(self, folder, sandbox, environment, start):
        self._offset, self._sandbox = folder / "clock-offset", sandbox
        self.database = Database.open(f"sqlite:///{folder}/steamstore.db")
        self.go_to(start)
        command = [
            sys.executable,
            "-u",
            "-m",
            "tests.support.shifted_clock",
            self._offset,
            "up",
            "--port",
            "0",
        ]
        environment = environment | {"STEAMSTORE_TODAY": start.isoformat()}
        self.process = Process(command, folder / "up.log", cwd=CHECKOUT, env=environment)
        self.url = self.wait_for(lambda: self.process.output().partition("Serving on ")[2]).split()[0]

    def go_to(self, moment):
        """The sandbox shows the prices of the moment's price day."""
        self._sandbox.today = Clock().price_day(moment)
        new = self._offset.with_suffix(".new")
        new.write_text(str((moment - datetime.now(UTC).replace(tzinfo=None)).total_seconds()))
        new.replace(self._offset)

    def outcomes(self, since):
        """Of the daily runs that began at that time or later."""
        query = select(runs.c.outcome).where(runs.c.command == "run", runs.c.started_at >= since)
        with self.database.connect() as connection:
            return connection.scalars(query.order_by(runs.c.id)).all()

    def finish_day(self, moment):
        self.go_to(moment)
        self.wait_for(lambda: "done" in self.outcomes(moment))

    def wait_for(self, predicate):
        found = wait_until(lambda: predicate() or self.process.poll() is not None, timeout=150, interval=0.1)
        assert self.process.poll() is None, self.process.output()
        return found

    def close(self):
        with closing(self.database):
            self.process.terminate()
            return self.process.wait(60)
