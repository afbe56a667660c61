"""Requesting and reading the pages of jobs that fetch a review history or review texts."""

from typing import Any

from scrapy import Request
from scrapy.http import Response

from steamstore.errors import ShapeError
from steamstore.items import DemandAttempt, ReviewHistory, ReviewPage
from steamstore.jobs.review_addresses import ReviewAddress
from steamstore.jobs.work import JobWork
from steamstore.spiders.demand.agenda import Ask
from steamstore.spiders.demand.paging import ReviewPaging
from steamstore.steam.interpreter import interpret
from steamstore.steam.routes.demand import FIRST_CURSOR, is_about_unknown_app
from steamstore.storage.schema.columns import URL_LENGTH
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result


class ReviewPages:
    def __init__(self, spider: WorkerSpider) -> None:
        self._spider = spider
        self._pagings: dict[str, ReviewPaging] = {}
        """By the run of the job."""

    def request(self, work: JobWork, address: ReviewAddress) -> Request:
        config, ask = self._spider.config, _ask_for(address)
        url = config.store_url + ask.path(config.country, config.language)
        return self._spider.request(work, url, meta=ask.meta)

    def described(self, address: ReviewAddress) -> dict[str, Any]:
        """What tells the interpreter, and a replay of the archive, how to read the reply."""
        return {"purpose": address.source.name, "asked": _ask_for(address).keys}

    def read(self, work: JobWork, address: ReviewAddress, response: Response) -> Result | None:
        """None for an HTTP error, which fails as that of any other page does."""
        if is_about_unknown_app(response.status, response.body):
            reason = f"Steam does not know app {address.app_id}, or no longer gives reviews at this address"
            return self._spider.failed(work, reason, is_final=True)
        if response.status != 200:
            return None
        findings = interpret(self._spider.page_of(work, response)).findings
        match findings.demand:
            case [ReviewHistory(months=months)]:
                work.title = f"Review history of app {address.app_id} (months: {len(months)})"
            case [ReviewPage() as page]:
                work.title = f"Review texts of app {address.app_id} ({len(page.reviews)})"
                work.next_page = self._after(work, address, page)
            case _:
                raise ShapeError("the reply is empty")
        return Result.of(work, findings)

    def attempts(self, address: ReviewAddress, result: Result) -> list[DemandAttempt]:
        """So that the daily run does not ask for the same again."""
        if result.error or address.cursor != FIRST_CURSOR:
            return []
        worker = self._spider.worker
        attempt = DemandAttempt(
            source=address.source.name,
            app_id=address.app_id,
            day=worker.config.clock.price_day(worker.seen_at(result.work)),
            cursor="",
            has_failed=False,
            is_cursor_refused=False,
        )
        return [attempt]

    def _after(self, work: JobWork, address: ReviewAddress, page: ReviewPage) -> str | None:
        """The address of the list's next page, if the job goes on to it."""
        paging = self._pagings.pop(work.job.run, ReviewPaging())
        if not (work.job.depth and page.next_cursor and paging.goes_on(address.cursor, page)):
            return None
        self._pagings[work.job.run] = paging
        url = self._spider.config.store_url + address._replace(cursor=page.next_cursor).path
        if len(url) > URL_LENGTH:
            raise ShapeError("the reply's cursor is too long for an address")
        return url


def _ask_for(address: ReviewAddress) -> Ask:
    return Ask(source_name=address.source.name, app_id=address.app_id, cursor=address.cursor)
