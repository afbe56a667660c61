"""A worker's life cycle: how it waits, how long it waits out an outage, and how it is told to stop."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import ParamSpec, TypeVar

from scrapy.exceptions import IgnoreRequest

from steamstore.errors import UnreachableError

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

FIRST_WAIT_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 5


class StoppedError(IgnoreRequest):
    """The worker is stopping, so the work is handed back and has not failed."""


class PostponedError(IgnoreRequest):
    """The host is paused, so the work is handed back and has not failed."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds


class Outage:
    """The waits of one outage, which grow until `patience` seconds have passed."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._began = time.monotonic()

    def next_wait(self, error: UnreachableError) -> float:
        lasted = time.monotonic() - self._began
        if lasted >= self._patience:
            raise type(error)(f"gave up after {self._patience:g} s (STEAMSTORE_OUTAGE_SECONDS): {error}")
        return min(max(lasted / 2, FIRST_WAIT_SECONDS), LONGEST_WAIT_SECONDS, self._patience - lasted)


class Lifecycle:
    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.is_over = False
        self.outages = 0
        """Calls that are waiting for a server."""
        self._over = asyncio.Event()
        self._interruptible: dict[asyncio.Timeout, float] = {}

    def end(self) -> None:
        if not self.is_over:
            self.is_over = True
            self._over.set()
            now = asyncio.get_running_loop().time()
            for timeout, grace in self._interruptible.items():
                timeout.reschedule(now + grace)

    @asynccontextmanager
    async def interruptible(self, grace: float = 0) -> AsyncIterator[None]:
        """Raises StoppedError if the block is still running `grace` seconds after a stop."""
        if self.is_over:
            raise StoppedError
        try:
            async with asyncio.timeout(None) as timeout:
                self._interruptible[timeout] = grace
                yield
        except TimeoutError:
            if timeout.expired():
                raise StoppedError from None
            raise
        finally:
            del self._interruptible[timeout]

    async def sleep(self, seconds: float) -> None:
        """Returns early when the worker is told to stop."""
        await wait_for(self._over, seconds)

    async def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a blocking call in a thread, and again for as long as its server may yet come back."""
        outage = None
        try:
            while True:
                try:
                    result = await asyncio.to_thread(function, *args, **kwargs)
                except UnreachableError as error:
                    if self.is_over:
                        raise
                    if outage is None:
                        outage = self._begin_outage(error)
                    await self.sleep(outage.next_wait(error))
                else:
                    if outage and self.outages == 1:
                        logger.info("The outage is over")
                    return result
        finally:
            self.outages -= outage is not None

    def _begin_outage(self, error: UnreachableError) -> Outage:
        if not self.outages:
            logger.warning("Waiting up to %g s: %s", self.patience, error)
        self.outages += 1
        return Outage(self.patience)


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
