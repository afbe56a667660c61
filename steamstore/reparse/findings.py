"""What an archived page means to today's parsers."""

from functools import lru_cache
from urllib.parse import urlsplit

from steamstore.config import Config
from steamstore.items import Findings
from steamstore.steam.document import parse_html
from steamstore.steam.interpreter import interpret
from steamstore.steam.links import LinkExtractor
from steamstore.steam.response import Page, Purpose
from steamstore.steam.search import read_search_results

_EXPLORER = "store"
_links = lru_cache(maxsize=8)(LinkExtractor)


def findings_in(page: Page, config: Config) -> Findings:
    """What the interpreter finds, and for the explorer's pages the products that they link to."""
    if page.spider != _EXPLORER or page.status != 200 or page.purpose not in (Purpose.SCAN, Purpose.PAGE):
        return interpret(page).findings
    address = urlsplit(page.url)
    is_search_reply = address.path.startswith("/search/results") and page.body.lstrip().startswith(b"{")
    document = read_search_results(page.body).document if is_search_reply else parse_html(page.body)
    findings = interpret(page, document).findings
    links = _links(f"{address.scheme}://{address.netloc}", config.allowlist)
    findings.discovered += links.extract(document, address.path).products
    return findings
