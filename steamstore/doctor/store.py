"""Reads one product from the configured store, as a page and as a sweep does."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import requests
from protego import Protego

from steamstore.config import Config
from steamstore.doctor.checks import Check, Finding, Health, run_check
from steamstore.errors import SteamstoreError, UnreachableError, innermost
from steamstore.items import Findings, Kind, Product, ProductKey
from steamstore.money import format_money
from steamstore.redirects import MAX_REDIRECTS
from steamstore.settings import BOT_NAME
from steamstore.steam.addresses import localized, product_path
from steamstore.steam.document import MAX_PAGE_BYTES, parse_html
from steamstore.steam.interpreter import interpret
from steamstore.steam.links import LinkExtractor
from steamstore.steam.response import Page, Purpose
from steamstore.steam.sources import ITEMS, SEARCH, STORE_PRICES, Question, Source
from steamstore.sweeping.walks import CATALOGUE
from steamstore.text import cause
from steamstore.worker.pages import AGE_COOKIES

PORTAL_2 = ProductKey(Kind.APP, 620)
LINKS_TO_TRY = 3
TIMEOUT_SECONDS = (3, 10)
LONGEST_GAP_SECONDS = 2


def check_store(config: Config, known: ProductKey | None, paused_seconds: float) -> list[Check]:
    if paused_seconds:
        detail = f"not asked: it refused a request, and the egress is paused for {paused_seconds:.0f} s more"
        return [Check("store", Health.WARNING, detail, "Wait. If it recurs, lower STEAMSTORE_RATE.")]
    with closing(_Visit(config, known)) as visit:
        checks = run_check("store", visit.page, "Check the network, any proxy, and STEAMSTORE_STORE_URL.")
        if not visit.is_refused:
            fix = "Check STEAMSTORE_STORE_URL and STEAMSTORE_API_URL. Without these, only pages bring prices."
            checks += run_check("batch endpoints", visit.sweeps, fix)
    return checks


class _RefusalError(SteamstoreError):
    pass


class _Visit:
    def __init__(self, config: Config, known: ProductKey | None) -> None:
        self._config = config
        self._key = known or PORTAL_2
        self._session = requests.Session()
        self._session.headers["User-Agent"] = config.user_agent
        self._robots: dict[str, Protego] = {}
        self._gap = min(1 / config.rate, LONGEST_GAP_SECONDS) if config.rate else 0
        self._next_turn: dict[str, float] = {}
        self.is_refused = False

    def close(self) -> None:
        self._session.close()

    def page(self) -> Iterator[Finding]:
        try:
            yield from self._page()
        except _RefusalError as error:
            self.is_refused = True
            yield (
                Health.FAILED,
                str(error),
                "Stop every crawl from this address for an hour, then lower the rate.",
            )

    def sweeps(self) -> Iterator[Finding]:
        """The API host if it may be used, and the store's own routes if not, or if it fails."""
        config = self._config
        question = Question(country=config.country, language=config.language, keys=[self._key])
        try:
            if not config.api_obeys_robots or self._allows(config.api_url, ITEMS.path(question)):
                yield self._describe(ITEMS, question)
                return
            detail = f"{config.api_url}/robots.txt forbids the API, so the store's own routes are used"
            yield Health.OFF, f"{detail} (see STEAMSTORE_API_OBEY_ROBOTS)"
        except _RefusalError:
            raise
        except SteamstoreError as error:
            yield (
                Health.FAILED,
                cause(error),
                "Check STEAMSTORE_API_URL. Until it answers, sweeps use the store.",
            )
        games = replace(question, keys=[], filters=CATALOGUE[0].filters, count=SEARCH.smallest)
        yield self._describe(SEARCH, games)
        yield self._describe(STORE_PRICES[self._key.kind], question)

    def _describe(self, source: Source, question: Question) -> Finding:
        origin = self._config.api_url if source.is_on_api_host else self._config.store_url
        path = source.path(question)
        if not (source.is_on_api_host or self._allows(origin, path)):
            raise SteamstoreError(f"{origin}/robots.txt forbids {path.partition('?')[0]}")
        findings = interpret(self._page_of(self._get(origin, path), source.name, question.keys)).findings
        products = [each.product for sweep in findings.sweeps for each in sweep.listings if each.product]
        route = origin + path.partition("?")[0]
        if not products:
            return (
                Health.WARNING,
                f"{route} does not know {self._key if question.keys else 'any game'}",
                "Try again later.",
            )
        return Health.OK, f"{route} describes {_named(products[0])}"

    def _page(self) -> Iterator[Finding]:
        origin, asked = self._config.store_url, self._config.country
        for key in self._candidates():
            findings = self._read(key)
            if findings.failures:
                fix = "Try again later. If the page looks right in a browser, upgrade steamstore."
                yield (
                    Health.FAILED,
                    f"cannot read {origin}{product_path(key)}: {findings.failures[0].reason}",
                    fix,
                )
                return
            if product := next((scan.product for scan in findings.scans if scan.product), None):
                self._key = product.key
                yield Health.OK, f"{origin} shows {_named(product)}"
                if product.country not in {None, asked}:
                    fix = "Pages will be stored under that country. Check for a proxy."
                    yield Health.WARNING, f"it served {product.country} when asked for {asked}", fix
                return
        raise UnreachableError(f"{origin} shows no product")

    def _candidates(self) -> Iterator[ProductKey]:
        """The later ones are for when the first is gone, or this is a stand-in store."""
        tried = list(dict.fromkeys((self._key, PORTAL_2)))
        yield from tried
        home = parse_html(_body(self._get_page("/")))
        linked = LinkExtractor(self._config.store_url, ["app"]).extract(home).products
        yield from [key for key in linked if key not in tried][:LINKS_TO_TRY]

    def _read(self, key: ProductKey) -> Findings:
        path = product_path(key)
        for _ in range(MAX_REDIRECTS):
            response = self._get_page(path)
            if response.status_code == 404:
                return Findings()
            findings, follow = interpret(self._page_of(response, Purpose.SCAN, [key]))
            if not follow:
                return findings
            path = follow
        raise UnreachableError(f"cannot read {self._config.store_url}{product_path(key)}: redirect loop")

    def _page_of(self, response: requests.Response, purpose: str, asked: Sequence[ProductKey]) -> Page:
        clock = self._config.clock
        is_verdict = purpose is Purpose.SCAN and response.is_redirect
        return Page(
            url=response.url,
            status=response.status_code,
            headers=list(response.headers.items()),
            body=b"" if is_verdict else _body(response),
            fetched_at=clock.now(),
            day=clock.today(),
            price_day=clock.price_day(),
            purpose=purpose,
            country=self._config.country,
            asked=list(asked),
        )

    def _get_page(self, path: str) -> requests.Response:
        config = self._config
        path = localized(path, config.country, config.language)
        if not self._allows(config.store_url, path):
            raise SteamstoreError(f"{config.store_url}/robots.txt forbids {path}")
        return self._get(config.store_url, path, AGE_COOKIES)

    def _allows(self, origin: str, path: str) -> bool:
        if origin not in self._robots:
            response = self._request(f"{origin}/robots.txt")
            rules = _body(response).decode("utf-8-sig", "replace") if response.status_code == 200 else ""
            self._robots[origin] = Protego.parse(rules)
        return self._robots[origin].can_fetch(origin + path, BOT_NAME)

    def _get(self, origin: str, path: str, cookies: dict[str, str] | None = None) -> requests.Response:
        time.sleep(max(0, self._next_turn.get(origin, 0) - time.monotonic()))
        self._next_turn[origin] = time.monotonic() + self._gap
        response = self._request(origin + path, cookies)
        if response.status_code in {403, 429}:
            raise _RefusalError(f"{origin} refuses this address: HTTP {response.status_code}")
        return response

    def _request(self, url: str, cookies: dict[str, str] | None = None) -> requests.Response:
        try:
            return self._session.get(
                url, cookies=cookies, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
            )
        except requests.RequestException as error:
            raise UnreachableError(
                f"cannot reach {url.partition('?')[0]}: {cause(innermost(error))}"
            ) from error


def _named(product: Product) -> str:
    price = format_money(product.price_final, product.currency) or "no price"
    return f"{product.key}: {', '.join(filter(None, (product.title, price)))}"


def _body(response: requests.Response) -> bytes:
    with response:
        if response.status_code != 200:
            raise UnreachableError(f"{response.url.partition('?')[0]} answers HTTP {response.status_code}")
        return bytes(response.raw.read(MAX_PAGE_BYTES + 1, decode_content=True))
