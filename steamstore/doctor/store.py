"""Reads one product from the configured store, as a page and as a batch reply, the way the spiders do."""

import time
from collections.abc import Iterator
from contextlib import closing

import requests
from protego import Protego

from steamstore import settings
from steamstore.config import Config
from steamstore.doctor.checks import Check, Finding, Health, run_check
from steamstore.errors import SteamstoreError, UnreachableError, innermost
from steamstore.items import Kind, ProductKey, Status
from steamstore.money import format_money
from steamstore.steam.addresses import localized, product_path
from steamstore.steam.batch import items_path, read_items_reply
from steamstore.steam.document import MAX_PAGE_BYTES, parse_html
from steamstore.steam.links import LinkExtractor
from steamstore.steam.pages import read_page
from steamstore.steam.verdict import REDIRECTS, Verdict, judge_page, judge_redirect
from steamstore.text import cause
from steamstore.worker.pages import AGE_COOKIES, MAX_REDIRECTS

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
            fix = "Check STEAMSTORE_API_URL. Until it answers, only pages bring prices."
            checks += run_check("batch endpoints", visit.batch, fix)
    return checks


class _RefusalError(SteamstoreError):
    pass


class _Visit:
    def __init__(self, config: Config, known: ProductKey | None) -> None:
        self._config = config
        self._key = known or PORTAL_2
        self._session = requests.Session()
        self._session.headers["User-Agent"] = settings.USER_AGENT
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

    def batch(self) -> Iterator[Finding]:
        config = self._config
        path = items_path([self._key], country=config.country, language=config.language)
        if config.api_obeys_robots and not self._allows(config.api_url, path):
            fix = "If you hold that it does not apply to API calls, set STEAMSTORE_API_OBEY_ROBOTS=false."
            yield Health.FAILED, f"{config.api_url}/robots.txt forbids them", fix
            return
        listings = read_items_reply(_body(self._get(config.api_url, path)), config.country)
        if product := next((each.product for each in listings if each.key == self._key), None):
            yield Health.OK, f"{config.api_url} describes {self._key} as {product.title}"
        else:
            yield Health.WARNING, f"{config.api_url} does not know {self._key}", "Try again later."

    def _page(self) -> Iterator[Finding]:
        origin, asked = self._config.store_url, self._config.country
        for key in self._candidates():
            verdict = self._read(key)
            if verdict.status is None:
                fix = "Try again later. If the page looks right in a browser, upgrade steamstore."
                yield Health.FAILED, f"cannot read {origin}{product_path(key)}: {verdict.reason}", fix
                return
            if product := verdict.reading and verdict.reading.product:
                self._key = product.key
                price = format_money(product.price_final, product.currency) or "no price"
                yield Health.OK, f"{origin} shows {product.key}: {product.title}, {price}"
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

    def _read(self, key: ProductKey) -> Verdict:
        verdict = Verdict(follow=product_path(key))
        for _ in range(MAX_REDIRECTS):
            response = self._get_page(verdict.follow or "")
            if response.status_code == 404:
                return Verdict(status=Status.REMOVED)
            if response.status_code not in REDIRECTS:
                return judge_page(key, read_page(parse_html(_body(response))))
            verdict = judge_redirect(key, response.url, response.headers.get("Location", ""))
            if not verdict.follow:
                return verdict
        return Verdict(reason="redirect loop")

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
        return self._robots[origin].can_fetch(origin + path, settings.BOT_NAME)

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


def _body(response: requests.Response) -> bytes:
    with response:
        if response.status_code != 200:
            raise UnreachableError(f"{response.url.partition('?')[0]} answers HTTP {response.status_code}")
        return bytes(response.raw.read(MAX_PAGE_BYTES + 1, decode_content=True))
