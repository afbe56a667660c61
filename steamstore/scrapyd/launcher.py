"""scrapyduler's launcher, made safe to fire every hour and to stop at any time."""

from contextlib import suppress
from typing import Any

from scrapyd.interfaces import IPoller  # type: ignore[import-untyped]
from scrapyduler.launcher import Launcher as Scrapyduler  # type: ignore[import-untyped]
from twisted.internet import reactor
from twisted.internet.defer import Deferred, DeferredList
from twisted.internet.error import ProcessExitedAlready
from twisted.logger import Logger

from steamstore.config import read_switch

log = Logger()


class Launcher(Scrapyduler):  # type: ignore[misc]
    _is_stopping = False

    def startService(self) -> None:
        super().startService()
        for entry in self.schedulers:
            if read_switch("at_start", entry.get("at_start", False)):
                self.schedule_spider(**entry)

    def stopService(self) -> Deferred[Any]:
        """scrapyd would leave its jobs behind. Asked to stop, they commit and hand back their work."""
        self._is_stopping = True
        running = list(self.processes.values())
        for process in running:
            with suppress(ProcessExitedAlready):
                process.transport.signalProcess("TERM")
        return DeferredList([process.deferred for process in running])

    def schedule_spider(self, **entry: str) -> None:
        # The scheduler calls from its threads, and scrapyd's queue belongs to the reactor's.
        reactor.callFromThread(self._schedule_unless_busy, entry)

    def _schedule_unless_busy(self, entry: dict[str, str]) -> None:
        project, spider = entry["project"], entry["spider"]
        queue = self.app.getComponent(IPoller).queues.get(project)
        if queue is None:
            log.warn("Cannot start {spider}: deploy the project {project}", spider=spider, project=project)
            return
        busy = {process.spider for process in self.processes.values() if process.project == project}
        if not self._is_stopping and spider not in busy | {job["name"] for job in queue.list()}:
            super().schedule_spider(**entry)
