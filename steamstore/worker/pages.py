"""Downloading and reading store pages, for the scanners and the explorer alike."""

from scrapy import Request
from scrapy.http import Response

from steamstore.items import ProductKey
from steamstore.steam.addresses import localized
from steamstore.steam.document import Document, parse_html
from steamstore.steam.pages import read_page
from steamstore.steam.verdict import REDIRECTS, Verdict, findings_of, judge_page, judge_redirect
from steamstore.worker.guard import Guard
from steamstore.worker.rows import RowClaims
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result, Work

MAX_REDIRECTS = 5
AGE_COOKIES = {
    "birthtime": "315532801",
    "lastagecheckage": "1-January-1980",
    "wants_mature_content": "1",
    "mature_content": "1",
}


def location_of(response: Response) -> str:
    return (response.headers.get("Location") or b"").decode(errors="replace")


def cookie_header(cookies: dict[str, str]) -> dict[str, str]:
    return {"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())}


class PageSpider(WorkerSpider):
    """Redirects are decided here, not by Scrapy: most of them are the answer, and following costs budget."""

    def configure(self) -> None:
        super().configure()
        self.rows = RowClaims(self)
        self._guard = Guard(self.config.guard_share)
        self._age_header = cookie_header(AGE_COOKIES)

    def page_request(self, work: Work, path: str) -> Request:
        return self.request(work, self._address(path), headers=self._age_header)

    def follow(self, work: Work, response: Response, path: str) -> Request | Result:
        """Go on to where a redirect leads, with the cookies that the store has set on the way."""
        hops = response.meta.get("hops", 0) + 1
        if hops > MAX_REDIRECTS:
            return self.failed(work, "redirect loop")
        offered = (
            line.decode("latin-1").partition(";")[0] for line in response.headers.getlist("Set-Cookie")
        )
        cookies = response.meta.get("cookies", {}) | dict(
            pair.split("=", 1) for pair in offered if "=" in pair
        )
        meta = {"hops": hops, "cookies": cookies}
        return self.request(
            work, self._address(path), headers=cookie_header(cookies | AGE_COOKIES), meta=meta
        )

    def scan(
        self, work: Work, key: ProductKey, response: Response, document: Document | None = None
    ) -> Result | Request:
        if response.status in REDIRECTS:
            verdict = judge_redirect(key, response.url, location_of(response))
        elif response.status == 200:
            verdict = judge_page(key, read_page(document or parse_html(response.body)))
        else:
            verdict = Verdict(reason=f"HTTP {response.status}")
        if verdict.follow:
            return self.follow(work, response, verdict.follow)
        now = self.seen_at(work)
        price_day = self.config.clock.price_day(now)
        findings = findings_of(
            key, verdict, country=self.config.country, day=self.day, price_day=price_day, seen_at=now
        )
        return Result.of(work, findings)

    def release(self, result: Result, response: Response | None) -> list[Result]:
        released = self._guard.review(result, response)
        if not self._guard.is_alarmed:
            return released
        if not self.lifecycle.is_over:
            self.fail(self._guard.alarm(self.config.data_dir / "samples" / self.day.isoformat()))
        # As failures they move to the retry lane, which is too narrow to raise the alarm by itself. So a
        # publisher that really withdraws a run of neighbouring ids cannot stop every later run too.
        return released + [
            self.failed(kept.work, "held back by the guard") for kept in self._guard.release_kept()
        ]

    def release_rest(self) -> list[Result]:
        return self._guard.release_kept()

    def _address(self, path: str) -> str:
        return localized(self.config.store_url + path, self.config.country, self.config.language)
