"""Keeps an outage or a redesign from being written down as news about the catalogue."""

from collections import deque
from pathlib import Path
from typing import NamedTuple

from scrapy.http import Response

from steamstore.errors import SteamstoreError
from steamstore.items import ProductKey, Status
from steamstore.worker.work import Result

WINDOW = 100
FEWEST_TO_ALARM = 10
SAMPLES = 5


class GuardError(SteamstoreError):
    """Too many good products went bad at once."""


class BadNews(NamedTuple):
    key: ProductKey
    result: Result
    why: str
    sample: bytes


class Guard:
    """Watches the latest WINDOW products whose pages read well last time.

    Bad news about one of them is held back until it has left the window without an alarm, or the worker has
    nothing else to do. So when the alarm comes, none of the results behind it has been written.
    """

    def __init__(self, share: float) -> None:
        self._share = share
        self._window: deque[BadNews | None] = deque()
        self._bad: dict[ProductKey, BadNews] = {}
        self._held: dict[ProductKey, Result] = {}
        self.is_alarmed = False

    def review(self, result: Result, response: Response | None) -> list[Result]:
        """The results that can be committed now."""
        key = result.work.row
        if self._share >= 1 or key is None or not result.work.scan_state.was_read or response is None:
            return [result]
        why = _what_is_wrong(result, response)
        if why and (key in self._bad or self.is_alarmed):
            # A retry is no new evidence.
            return self._hold(key, result)
        news = BadNews(key, result, why, _sample(response)) if why else None
        self._window.append(news)
        passed = self._forget(self._window.popleft()) if len(self._window) > WINDOW else []
        if news is None:
            return [*passed, result]
        self._bad[key] = news
        self.is_alarmed = len(self._bad) >= max(FEWEST_TO_ALARM, self._share * len(self._window))
        return passed + self._hold(key, result)

    def take_held(self) -> list[Result]:
        held, self._held = self._held, {}
        return list(held.values())

    def alarm(self, folder: Path) -> GuardError:
        """Save sample pages, and say what happened."""
        samples = list(self._bad.values())[-SAMPLES:]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for news in samples:
                (folder / f"{news.key.kind}-{news.key.id}.html").write_bytes(news.sample)
            where = f"Sample pages are in {folder}"
        except OSError as error:
            where = f"Sample pages could not be saved: {error}"
        return GuardError(
            f"stopped to protect the catalogue: {len(self._bad)} of the last {len(self._window)} "
            f"products that read well before now look removed or unparseable ({samples[-1].key}: "
            f"{samples[-1].why}). The store may be down or redesigned, so their data is unchanged. "
            f"{where}. If the change is real, run once with STEAMSTORE_GUARD_SHARE=1"
        )

    def _hold(self, key: ProductKey, result: Result) -> list[Result]:
        if not result.scans:
            return [result]
        self._held[key] = result
        return []

    def _forget(self, news: BadNews | None) -> list[Result]:
        if news is None:
            return []
        del self._bad[news.key]
        return [self._held.pop(news.key)] if news.key in self._held else []


def _what_is_wrong(result: Result, response: Response) -> str | None:
    if not result.scans:
        # A server that admits its fault misleads nobody.
        return result.error if response.status < 500 else None
    scan = result.scans[0]
    if scan.status is not Status.OK:
        return scan.status.value
    has_lost_price = result.work.scan_state.was_priced and scan.product and scan.product.price_final is None
    return "its price is gone" if has_lost_price else None


def _sample(response: Response) -> bytes:
    location = (response.headers.get("Location") or b"").replace(b">", b"%3E")
    note = b"<!-- HTTP %d %s -->\n" % (response.status, location)
    return response.body if response.status == 200 and response.body else note + response.body
