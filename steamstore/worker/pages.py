"""Downloading and reading store pages, for the scanners, the explorer and jobs alike."""

from collections import deque
from urllib.parse import urljoin

from scrapy import Request
from scrapy.http import Response

from steamstore.frontier.tasks import Task
from steamstore.guard.state import judge_pages_afresh
from steamstore.items import ProductKey
from steamstore.steam.addresses import localized, product_key
from steamstore.steam.consistency import STATUS
from steamstore.steam.document import Document
from steamstore.steam.interpreter import interpret
from steamstore.steam.response import Purpose
from steamstore.worker import redirects
from steamstore.worker.rows import RowClaims
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result, Work

SAMPLES = 5
AGE_COOKIES = {
    "birthtime": "315532801",
    "lastagecheckage": "1-January-1980",
    "wants_mature_content": "1",
    "mature_content": "1",
}
_AGE_HEADER = redirects.cookie_header(AGE_COOKIES)


class PageSpider(WorkerSpider):
    """Redirects are decided here, not by Scrapy: most of them are the answer, and following costs budget."""

    def configure(self) -> None:
        super().configure()
        self.rows = RowClaims(self)
        self._bad_pages: deque[tuple[ProductKey, bytes]] = deque(maxlen=SAMPLES)

    def prepare(self) -> None:
        self.database.write(judge_pages_afresh)
        super().prepare()

    def page_request(self, work: Work, path: str) -> Request:
        return self._store_request(work, self.config.store_url + path)

    def lone_request(self, url: str) -> Request:
        return self._store_request(Work(task=Task(url.removeprefix(self.origin)), row=product_key(url)), url)

    def follow(self, work: Work, response: Response, path: str) -> Request | Result:
        """Go on to where a redirect within the store leads."""
        try:
            return redirects.follow(response, self._store_request(work, urljoin(response.url, path)))
        except redirects.RedirectLoopError as error:
            return self.failed(work, str(error))

    def scan(
        self, work: Work, key: ProductKey, response: Response, document: Document | None = None
    ) -> Result | Request:
        findings, path = interpret(self.page_of(work, response, purpose=Purpose.SCAN, asked=[key]), document)
        if any(each.mismatch and each.check == STATUS for each in findings.comparisons):
            self._bad_pages.append((key, _sample(response)))
        return self.follow(work, response, path) if path else Result.of(work, findings)

    def raise_alarm(self, reason: str) -> None:
        folder = self.config.data_dir / "samples" / self.day.isoformat()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for key, sample in self._bad_pages:
                (folder / f"{key.kind}-{key.id}.html").write_bytes(sample)
            where = f"Sample pages are in {folder}"
        except OSError as error:
            where = f"Sample pages could not be saved: {error}"
        super().raise_alarm(
            f"{reason}. The store may be down or redesigned, so their data is unchanged. {where}. "
            "If the change is real, run `steamstore audit --accept page.status`"
        )

    def _store_request(self, work: Work, url: str) -> Request:
        return self.request(
            work, localized(url, self.config.country, self.config.language), headers=_AGE_HEADER
        )


def _sample(response: Response) -> bytes:
    location = (response.headers.get("Location") or b"").replace(b">", b"%3E")
    note = b"<!-- HTTP %d %s -->\n" % (response.status, location)
    return response.body if response.status == 200 and response.body else note + response.body
