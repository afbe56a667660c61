"""Reads a small sample of products from every source that describes them, for the guard to compare."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from random import Random
from typing import Any, ClassVar, Self, TypeVar, cast
from urllib.parse import urljoin, urlsplit

from scrapy import Request, Spider, signals
from scrapy.crawler import AsyncCrawlerRunner, Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.settings import BaseSettings, Settings

from steamstore.config import Config, read_switch
from steamstore.errors import ShapeError, SteamstoreError, StoreUnreachableError, innermost
from steamstore.guard import sample
from steamstore.guard.between_sources import compare_sources
from steamstore.guard.state import FieldReport, is_audit_due, judge_audit, record_audit
from steamstore.items import PAGE, Check, Comparison, Evidence, Findings, Kind, ProductKey
from steamstore.middlewares.outage import MAINTENANCE
from steamstore.middlewares.robots import DisallowedError
from steamstore.spiders.sweeps.walks import CATALOGUE, ranges_of
from steamstore.steam.addresses import localized, product_key, product_path
from steamstore.steam.document import parse_html
from steamstore.steam.interpreter import interpret, is_maintenance_page
from steamstore.steam.links import LinkExtractor
from steamstore.steam.pages.verdict import REDIRECTS
from steamstore.steam.response import Page, Purpose
from steamstore.steam.routes.sources import APP_DETAILS, BUNDLES, ITEMS, SEARCH, SUBS, TAGS, Question, Source
from steamstore.storage.database import Database
from steamstore.storage.migrations import head, revision_of
from steamstore.text import cause, redact
from steamstore.worker import redirects
from steamstore.worker.arguments import read_count, refuse_unknown
from steamstore.worker.component import ContextComponent
from steamstore.worker.context import WATCH_SECONDS, CrawlContext, turn_off
from steamstore.worker.lifecycle import PostponedError, StoppedError
from steamstore.worker.pages import AGE_COOKIES

T = TypeVar("T")

DEFAULT_LIMIT = 100
LEAST_LIMIT = 5
# The least limits that leave room for each price route, and for the whole sample.
LIMIT_FOR_ALL_ROUTES = 8
LIMIT_FOR_ALL_STEPS = 20
FAULTS_TO_GIVE_UP = 3
PORTAL_2 = ProductKey(Kind.APP, 620)
# Only when sorted by relevance are the specials known to include bundles and subs.
_SPECIALS = "specials=1"
_GAMES = "category1=998&sort_by=Name_ASC"
_GONE = REDIRECTS | {404, 410}
# The audit follows redirects itself, and counts every request against its limit.
_UNUSED_MIDDLEWARES = [
    "scrapy.downloadermiddlewares.retry.RetryMiddleware",
    "scrapy.downloadermiddlewares.redirect.RedirectMiddleware",
    "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware",
    "scrapy.downloadermiddlewares.cookies.CookiesMiddleware",
]


@dataclass(slots=True)
class Audit:
    """The spider's one item."""

    findings: list[Findings] = field(repr=False)
    """One for each reply, and a last one with the comparisons between them."""


class AuditPipeline(ContextComponent):
    """It writes as the spider closes: Scrapy hangs if it is stopped while an item of `start` is under way."""

    _audit: Audit | None = None

    def process_item(self, item: Audit) -> Audit:
        self._audit = item
        return item

    async def close_spider(self) -> None:
        if self._audit and not self.context.lifecycle.is_over:
            try:
                await self.context.lifecycle.call(self._record, self._audit)
            except Exception as error:
                self.context.fail(error)

    def _record(self, audit: Audit) -> None:
        with closing(Database.open(self.config.database_url)) as database:
            database.write(record_audit, audit.findings, self.config)


class AuditSpider(Spider):
    """`-a limit=N` bounds its requests. With `-a due=true` it ends at once if today's audit has passed."""

    name = "audit"
    custom_settings: ClassVar[dict[Any, Any]] = {"ITEM_PIPELINES": {AuditPipeline: 100}}  # type: ignore[misc]
    context: CrawlContext
    config: Config

    def __init__(
        self,
        *,
        limit: object = None,
        due: object = False,
        is_patient: bool = True,
        reads_database: bool = True,
        **others: Any,
    ) -> None:
        """Unless `is_patient`, a refusal ends the audit."""
        refuse_unknown(self.name, others)
        super().__init__(**others)
        self._limit = DEFAULT_LIMIT if limit is None else read_count("limit", limit)
        self._only_if_due = read_switch("due", due)
        self._is_patient, self._reads_database = is_patient, reads_database
        self._faults_in_a_row = 0
        self.requests_made = 0
        self.findings: list[Findings] = []
        self.replies: list[tuple[Page, Findings]] = []
        self.faults: dict[str, str] = {}
        """Why a source last gave no evidence, by its name."""
        self.is_refused = self.is_api_forbidden = False

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        turn_off(settings, "DOWNLOADER_MIDDLEWARES_BASE", _UNUSED_MIDDLEWARES)
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.context = CrawlContext.of(crawler)
        spider.config = spider.context.config
        # It waits by itself, as each repeat of a refused request counts against the limit.
        spider.context.waits_out_pauses = False
        crawler.signals.connect(spider._count, signals.request_reached_downloader)
        return spider

    @property
    def error(self) -> SteamstoreError | None:
        return self.context.error

    @property
    def unread(self) -> dict[str, str]:
        """The faults of the sources that gave no evidence at all."""
        read = {PAGE if page.purpose is Purpose.SCAN else page.purpose for page, _ in self.replies}
        return {source: fault for source, fault in self.faults.items() if source not in read}

    def judge(self) -> list[FieldReport]:
        """The verdicts, once the crawl has ended. Nothing is written."""
        reports = self._read_database(judge_audit, self.findings, self.config)
        return judge_audit(None, self.findings, self.config) if reports is None else reports

    async def start(self) -> AsyncIterator[Audit]:
        try:
            day = self.config.clock.price_day()
            if self._only_if_due and await self._from_database(is_audit_due, day) is False:
                return
            await self._read_sample()
        except Exception as error:
            self.context.fail(error)
        if self.context.lifecycle.is_over or not self.crawler.crawling:
            return
        if self.replies:
            between = compare_sources(self.findings, self.config.country, self.config.clock)
            self.findings.append(Findings(comparisons=between))
            yield Audit(self.findings)
            # If the item is still under way when this ends, Scrapy closes only at its next heartbeat.
            await asyncio.sleep(WATCH_SECONDS)
        elif self.faults:
            self.context.fail(StoreUnreachableError(next(iter(self.faults.values()))))

    async def _read_sample(self) -> None:
        has_all_routes, has_all_steps = (
            self._limit >= least for least in (LIMIT_FOR_ALL_ROUTES, LIMIT_FOR_ALL_STEPS)
        )
        # Two short pages of rows fit one request for their prices.
        rows = SEARCH.size if has_all_steps else SEARCH.size // 2
        specials = await self._ask(SEARCH, filters=_SPECIALS, count=rows)
        if has_all_routes or not sample.products_in(self.findings):
            start = await self._todays_page(specials, rows) * rows
            await self._ask(SEARCH, filters=_GAMES, start=start, count=rows)
        listed = sample.products_in(self.findings)
        stored = await self._from_database(sample.read_stored, self.config, listed) or sample.Stored()
        apps = sample.keys_to_ask(Kind.APP, self.findings, stored)
        if not apps:
            apps = stored.others = await self._linked_from_home()
        await self._ask_about(APP_DETAILS, apps, most_requests=3 if has_all_steps else 1)
        await self._ask_about(ITEMS, apps)
        if has_all_steps:
            await self._ask(TAGS)

        package_pages = self._limit // 12 if has_all_steps else 0
        await self._read_pages(
            [Kind.APP], stored, keep=2 * has_all_routes + 3 * has_all_steps + package_pages
        )
        if not any(scan.product for each in self.findings for scan in each.scans):
            # This tells a store whose pages cannot be read from a sample that has none.
            await self._read_page(PORTAL_2)
        bundles, subs = (sample.keys_to_ask(kind, self.findings, stored) for kind in (Kind.BUNDLE, Kind.SUB))
        first_bundles = [ProductKey(Kind.BUNDLE, each + 1) for each in range(BUNDLES.size)]
        await self._ask_about(BUNDLES, bundles or first_bundles)
        await self._ask_about(SUBS, subs)
        if not has_all_steps:
            return
        await self._ask_about(ITEMS, bundles[: ITEMS.size // 2] + subs)
        await self._read_pages([Kind.BUNDLE, Kind.SUB], stored, keep=2, most=package_pages)
        if disputed := [key for key in sample.disputed(self.findings, self.config) if key.kind is Kind.APP]:
            # A price that has turned meanwhile shows as a source that differs from itself.
            await self._ask(SEARCH, filters=_SPECIALS, count=rows)
            await self._ask_about(APP_DETAILS, disputed)

    async def _todays_page(self, specials: Findings, rows: int) -> int:
        """A page of the games that is sure to exist. There are more games than specials."""
        ranges = await self._from_database(ranges_of, CATALOGUE[0].name, self.config.country) or []
        totals = [each.total or 0 for each in specials.sweeps] + [each.total for each in ranges[:1]]
        pages = max(totals, default=0) // rows
        return Random(self.config.clock.price_day().toordinal()).randrange(max(1, pages))

    async def _from_database(self, query: Callable[..., T], *args: object) -> T | None:
        return await asyncio.to_thread(self._read_database, query, *args)

    def _read_database(self, query: Callable[..., T], *args: object) -> T | None:
        """None if there is no database that this release can read. The audit works without one."""
        if not self._reads_database:
            return None
        try:
            with closing(Database(self.config.database_url)) as database:
                is_usable = database.exists() and database.read(revision_of) == head()
                return database.read(query, *args) if is_usable else None
        except SteamstoreError as error:
            self.logger.warning("Going on without the database: %s", error)
            self._reads_database = False
            return None

    # Routes

    async def _ask_about(self, source: Source, keys: Sequence[ProductKey], most_requests: int = 1) -> None:
        for start in range(0, len(keys), source.size)[:most_requests]:
            await self._ask(source, keys=keys[start : start + source.size])

    async def _ask(self, source: Source, **asked: Any) -> Findings:
        config = self.config
        question = Question(country=config.country, language=config.language, **asked)
        url = (config.api_url if source.is_on_api_host else config.store_url) + source.path(question)
        request = Request(url, NO_CALLBACK, meta={"dont_cache": True, "is_batch": source.is_on_api_host})
        if not (response := await self._download(source.name, request)):
            return Findings()
        page = self._page_of(response, source.name, question.keys)
        try:
            findings = interpret(page).findings
            mismatch = None if page.status == 200 else f"it answers HTTP {page.status}"
        except ShapeError as error:
            findings, mismatch = Findings(), str(error)
        findings.comparisons.append(
            Comparison(Check(source.name, "route", Evidence.ROUTE, self.name), None, mismatch)
        )
        self._keep(page, findings)
        return findings

    # Pages

    async def _linked_from_home(self) -> list[ProductKey]:
        if not (response := await self._download(PAGE, self._page_request(f"{self.config.store_url}/"))):
            return []
        return list(LinkExtractor(self.config.store_url, ["app"]).extract(parse_html(response.body)).products)

    async def _read_pages(
        self, kinds: Sequence[Kind], stored: sample.Stored, *, keep: int, most: int | None = None
    ) -> None:
        """Leaves `keep` requests for the later steps."""
        room = self._limit - self.requests_made - keep
        for key in sample.pages_to_read(kinds, self.findings, stored, self.config, most or room)[:most]:
            if self.requests_made + keep >= self._limit:
                return
            await self._read_page(key)

    async def _read_page(self, key: ProductKey) -> None:
        request = self._page_request(self.config.store_url + product_path(key))
        while response := await self._download(PAGE, request):
            page = self._page_of(response, Purpose.SCAN, [key])
            findings, follow = interpret(page)
            if not follow:
                self._keep(page, findings)
                return
            try:
                request = redirects.follow(response, self._page_request(urljoin(response.url, follow)))
            except redirects.RedirectLoopError as error:
                self._note_fault(PAGE, request, str(error))
                return

    def _page_request(self, url: str) -> Request:
        url = localized(url, self.config.country, self.config.language)
        return Request(
            url, NO_CALLBACK, headers=redirects.cookie_header(AGE_COOKIES), meta={"dont_cache": True}
        )

    # Downloading

    async def _download(self, source: str, request: Request) -> Response | None:
        """None if no request is left, or if the answer is no evidence of how the store is to be read."""
        while self.requests_made < self._limit and self._faults_in_a_row < FAULTS_TO_GIVE_UP:
            if self.context.lifecycle.is_over or not self.crawler.crawling:
                raise StoppedError
            try:
                response = await self.crawler.engine.download_async(request.copy())
            except StoppedError:
                raise
            except PostponedError as pause:
                self._note_fault(source, request, "the store refuses this address")
                self.is_refused = True
                if not self._is_patient:
                    self._faults_in_a_row = FAULTS_TO_GIVE_UP
                elif self._faults_in_a_row < FAULTS_TO_GIVE_UP and self.requests_made < self._limit:
                    await self.context.lifecycle.sleep(pause.seconds)
                continue
            except DisallowedError:
                if request.meta.get("is_batch"):
                    self.is_api_forbidden = True
                else:
                    self.faults[source] = f"robots.txt forbids {urlsplit(request.url).path}"
                return None
            except Exception as error:
                self._note_fault(source, request, cause(innermost(error)))
                return None
            if fault := _fault_of(source, response):
                self._note_fault(source, request, fault)
                return None
            self._faults_in_a_row = 0
            return response
        return None

    def _count(self, request: Request) -> None:
        self.requests_made += not request.url.endswith("/robots.txt")

    def _note_fault(self, source: str, request: Request, reason: str) -> None:
        self.faults[source] = _about(request, reason)
        self._faults_in_a_row += 1

    def _keep(self, page: Page, findings: Findings) -> None:
        self.replies.append((page, findings))
        self.findings.append(findings)

    def _page_of(self, response: Response, purpose: str, asked: Sequence[ProductKey]) -> Page:
        now = self.config.clock.now()
        return Page(
            url=response.url,
            status=response.status,
            headers=response.headers.to_tuple_list(),
            body=response.body,
            fetched_at=now,
            day=now.date(),
            price_day=self.config.clock.price_day(now),
            purpose=purpose,
            country=self.config.country,
            asked=list(asked),
            spider=self.name,
        )


def _fault_of(source: str, response: Response) -> str | None:
    if response.status in (REDIRECTS if source == PAGE else _GONE):
        return None
    if response.status != 200:
        return f"HTTP {response.status}"
    is_product = source == PAGE and product_key(response.url)
    return MAINTENANCE if is_product and is_maintenance_page(response.body) else None


def _about(request: Request, reason: str) -> str:
    return f"cannot read {redact(request.url.partition('?')[0])}: {reason}"


def run_audit(overrides: Mapping[str, object], **arguments: object) -> AuditSpider:
    """Run the spider to its end for someone who is waiting, and record nothing."""
    settings = Settings()
    settings.setmodule("steamstore.settings", priority="project")
    settings.setdict({**overrides, "ITEM_PIPELINES": {}}, priority="cmdline")

    async def crawl() -> AuditSpider:
        crawler = AsyncCrawlerRunner(settings).create_crawler(AuditSpider)
        await crawler.crawl_async(is_patient=False, **arguments)
        return cast(AuditSpider, crawler.spider)

    return asyncio.run(crawl())
