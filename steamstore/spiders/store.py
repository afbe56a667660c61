"""`scrapy crawl store`: explore the store through its links, and register every product met."""

import re
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response

from steamstore.config import read_switch
from steamstore.errors import InputError, StoreUnreachableError
from steamstore.frontier.task_queue import Action
from steamstore.frontier.tasks import Task
from steamstore.items import MAX_ID, Kind, ProductKey
from steamstore.spiders.explorer import QueuedRows
from steamstore.steam.addresses import STORE_HOST, product_key, product_path
from steamstore.steam.document import Document, parse_html
from steamstore.steam.links import LinkExtractor
from steamstore.steam.pages.verdict import REDIRECTS, store_path
from steamstore.steam.routes.search import read_search_results, search_path
from steamstore.worker.arguments import read_count
from steamstore.worker.due import Urgency
from steamstore.worker.pages import StorePages
from steamstore.worker.queued import QueueSpider
from steamstore.worker.redirects import location_of
from steamstore.worker.work import BROWSE_SHARE, SECONDS_A_DAY, Result, Work

SEARCH = "/search/"
MAX_SEARCH_ROWS = 2_000_000
MAX_IGNORED_PREFIXES = 200
FEWEST_BROWSE_PAGES = 25
# The day's budget at the default rate, which stands in when the rate is unlimited.
USUAL_BUDGET = 50_000
_BETWEEN_ADDRESSES = re.compile(r"[,;]?\s+|[,;](?=https?://|/|store\.)|[,;]$")


class StoreSpider(QueueSpider):
    """`-a start=ADDRESS,...` says where to begin, and `-a scan=true` also reads each product page.

    `-a due=true` scans as well, and queues the rows that are due without waiting for a link to them.
    `-a browse=N` caps the day's browse pages, which are those that are read only for their links.
    """

    name = "store"
    work_source: QueuedRows

    def __init__(
        self,
        *,
        start: object = "/",
        scan: object = False,
        due: object = False,
        browse: object = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self._start = " ".join(map(str, start)) if isinstance(start, list | tuple) else str(start)
        self._takes_due_rows = read_switch("due", due)
        self.is_scanning = read_switch("scan", scan) or self._takes_due_rows
        self.queue_name = "store-scan" if self.is_scanning else "store"
        self._browse_cap = None if browse is None else read_count("browse", browse)
        self._browse_offers = 0
        self._browse_priority = Urgency.WATCHED - 1 if self._takes_due_rows else Urgency.NEW.value
        self._failed_start: str | None = None

    def configure(self) -> None:
        super().configure()
        self.pages = StorePages(self)
        self.work_source = QueuedRows(self, is_scanning=self.is_scanning)
        self._links = LinkExtractor(self.origin, self.config.allowlist)
        self._kinds = [kind for kind in Kind if self._links.allows(ProductKey(kind, 1))]
        self._start_paths = [self._start_path(word) for word in _BETWEEN_ADDRESSES.split(self._start) if word]
        if not self._start_paths:
            raise InputError("start must name at least one address of the store")
        if self._takes_due_rows and self._browse_cap is None:
            budget = min(self.config.rate * SECONDS_A_DAY or USUAL_BUDGET, self.worker.quota.left)
            self._browse_cap = int(max(BROWSE_SHARE * budget, min(FEWEST_BROWSE_PAGES, budget / 4)))

    def _start_path(self, address: str) -> str:
        """A search keeps its filters, and a page outside the allowlist is fetched when it is asked for."""
        address = f"//{address}" if address.lower().startswith(STORE_HOST) else address
        path = (
            store_path(f"{self.origin}/", address)
            if address.startswith(("/", "http://", "https://"))
            else None
        )
        if path is None:
            raise InputError(f"start must be a path or an address on {self.origin}, not {address!r}")
        canonical = self._links.canonical(path)
        query = path.partition("?")[2]
        return f"{SEARCH}?{query}" if canonical == SEARCH and query else canonical or path

    def seed(self, *, is_recovery: bool) -> None:
        starts = [Task(path, priority=Urgency.WATCHED.value) for path in self._start_paths]
        # All else depends on these, so each run tries again what the last gave up on.
        self.task_queue.revive(starts)
        self.push_tasks(starts)
        if self.is_scanning and is_recovery:
            # The pages that led to these rows were scanned today, and will not be followed again.
            self.work_source.push_due_rows(self._kinds, MAX_ID)
        else:
            self.refill()

    def refill(self) -> bool:
        return self._takes_due_rows and self.work_source.push_due_rows(self._kinds) > 0

    def rank(self, tasks: list[Task]) -> list[Task]:
        return self.work_source.rank(tasks)

    def admit(self, works: list[Work]) -> list[Work]:
        """Browse pages beyond the day's cap are dropped, whoever queued them."""
        browsing = [work for work in works if work.task and self._is_browse_page(work.task.url)]
        if self._browse_cap is None or not browsing:
            return self.work_source.reserve(works)
        taken = self.worker.throttle.spend(self.day, f"{self.queue_name}:browse", len(browsing))
        if dropped := browsing[max(0, len(browsing) + self._browse_cap - taken) :]:
            self.worker.throttle.spend(self.day, f"{self.queue_name}:browse", -len(dropped))
            self.settle_all(Action.DONE, dropped)
        return self.work_source.reserve([work for work in works if work not in dropped])

    def _is_browse_page(self, path: str) -> bool:
        return path not in self._start_paths and not product_key(path)

    def request_for(self, work: Work, task: Task) -> Request:
        return self.pages.request(work, task.url)

    def lone_request(self, url: str) -> Request:
        return self.pages.lone_request(url)

    def read(self, work: Work, response: Response) -> Result | Request:
        assert work.task
        if "row" in work.task.data and response.status == 200:
            return self._read_search_results(work, work.task, response)
        document = parse_html(response.body) if response.status == 200 else None
        result = (
            self.pages.scan(work, work.row, response, document)
            if work.row
            else self._visit(work, work.task, response)
        )
        if isinstance(result, Result):
            self._meet(result, list(result.discovered))
            if own_key := product_key(work.task.url):
                result.discovered.append(own_key)
            if document and not self._explore(result, document, work.task.url):
                # A maintenance notice, say. As a failure, it is tried again by the next run.
                is_notice = (
                    work.task.url in self._start_paths and not work.row and document.root.text().strip()
                )
                return self.failed(work, "the page has no links") if is_notice else result
        return result

    def _visit(self, work: Work, task: Task, response: Response) -> Result | Request:
        """A page that is wanted only for its links."""
        result = Result(work=work)
        if response.status in REDIRECTS:
            path = store_path(response.url, location_of(response))
            target = path and self._links.canonical(path)
            if path and target == self._links.canonical(task.url) and not path.startswith("/agecheck/"):
                return self.pages.follow(work, response, path)
            if key := path and product_key(path):
                result.discovered.append(key)
            elif target and target != "/":
                self._offer_path(target)
        elif response.status in (404, 410):
            self.crawler.stats.inc_value("links/dead")
            if task.url in self._start_paths:
                self.logger.warning("The start address %s answers HTTP %d", task.url, response.status)
        elif response.status != 200 or not response.body.strip():
            return self.failed(work, f"HTTP {response.status}" if response.status != 200 else "an empty page")
        elif task.url.partition("?")[0] == SEARCH:
            self._offer_browse_page(self._search_task(0, urlsplit(task.url).query))
        return result

    def _read_search_results(self, work: Work, task: Task, response: Response) -> Result:
        found = read_search_results(response.body)
        result = Result(work=work)
        self._explore(result, found.document, SEARCH)
        row = task.data["row"] + len(found.keys)
        if found.keys and row < MAX_SEARCH_ROWS:
            following = self._search_task(row, task.data["filters"])
            # Named after this page's rows, so that a page that repeats an earlier one leads to nothing new.
            following.identity = f"{task.data['filters']} after {sorted(found.keys)}"
            self._offer_browse_page(following)
        return result

    def _search_task(self, row: int, filters: str) -> Task:
        kept = [
            part
            for part in filters.split("&")
            if part.partition("=")[0] not in ("", "start", "count", "page")
        ]
        return Task(
            "&".join((search_path(row), *kept)), {"row": row, "filters": filters}, self._browse_priority
        )

    def _explore(self, result: Result, document: Document, path: str) -> bool:
        """Returns whether the page has any link to the store."""
        links = self._links.extract(document, path.partition("?")[0])
        self._meet(result, links.products)
        for browse_page in links.browse_pages:
            self._offer_path(browse_page)
        ignored = self.work_source.ignored_links
        for prefix, count in links.ignored.items():
            ignored[prefix if prefix in ignored or len(ignored) < MAX_IGNORED_PREFIXES else "/..."] += count
        return bool(links.products or links.browse_pages or links.ignored)

    def _meet(self, result: Result, keys: list[ProductKey]) -> None:
        for key in filter(self.scheduler.df.is_first_sighting, keys):
            result.discovered.append(key)
            if key.kind in self._kinds:
                self.offer(Task(product_path(key)))

    def _offer_path(self, path: str) -> None:
        if self.scheduler.df.is_first_sighting(path):
            self._offer_browse_page(Task(path, priority=self._browse_priority))

    def _offer_browse_page(self, task: Task) -> None:
        """No more are queued than could be fetched, so that endless links cannot fill Redis."""
        if self._browse_cap is None or self._browse_offers < self._browse_cap:
            self._browse_offers += 1
            self.offer(task)

    def gave_up(self, task: Task, reason: str) -> None:
        super().gave_up(task, reason)
        if task.url in self._start_paths:
            self._failed_start = f"cannot read {self.origin}{task.url}: {reason}"

    def closed(self, reason: str) -> None:
        for prefix, count in self.work_source.ignored_links.items():
            self.crawler.stats.set_value(f"links/ignored{prefix}", count)
        if self._failed_start and not self.crawler.stats.get_value("work/done"):
            self.worker.error = self.worker.error or StoreUnreachableError(self._failed_start)

    def unsaved(self, result: Result, reason: str) -> Result:
        # The products that it met were not registered after all.
        self.scheduler.df.forget()
        return super().unsaved(result, reason)
