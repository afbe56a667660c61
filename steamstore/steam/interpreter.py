"""Turns a response into findings. Crawls, `reparse` and `doctor` all use it, so they cannot disagree."""

from typing import NamedTuple

from steamstore.items import Findings, Kind, Outcome, Product, ProductKey, Scan, Sweep
from steamstore.steam.consistency import check_scan, sweep_comparisons
from steamstore.steam.document import Document, parse_html
from steamstore.steam.pages.reading import read_page
from steamstore.steam.pages.verdict import REDIRECTS, Verdict, findings_of, judge_page, judge_redirect
from steamstore.steam.response import Page, Purpose
from steamstore.steam.routes.sources import APP_DETAILS, SOURCES


class Interpretation(NamedTuple):
    findings: Findings
    follow: str | None = None
    """The path to ask next, when a redirect leads on to the same product."""


def interpret(page: Page, document: Document | None = None) -> Interpretation:
    """Raises ShapeError for a source's reply of the wrong shape. `document` spares parsing the page again."""
    if page.purpose is Purpose.SCAN:
        findings, follow = _scan(page, document)
    elif page.status == 200 and (source := SOURCES.get(page.purpose)):
        findings, follow = source.read(page), None
        for sweep in findings.sweeps:
            sweep.is_provisional = page.is_early and source is APP_DETAILS
            findings.comparisons += sweep_comparisons(sweep, page)
    else:
        return Interpretation(Findings())
    findings.language = page.language or findings.language
    observations: list[Scan | Sweep] = [*findings.scans, *findings.sweeps]
    for observation in observations:
        observation.language = findings.language
    return Interpretation(findings, follow)


def is_maintenance_page(body: bytes) -> bool:
    """Whether the store has sent a page about itself, or about nothing, in place of a product's."""
    # Nearly every page has one of these, which spares parsing it twice.
    if b"apphub_AppName" in body or (b"pageheader" in body and b"error_box" not in body):
        return False
    reading = read_page(parse_html(body))
    return reading.outcome is Outcome.STORE_ERROR or (
        reading.outcome is Outcome.UNRECOGNIZED and not reading.key
    )


def _packages_of(product: Product) -> list[ProductKey]:
    """The linked bundles and subs. Scans go apps, bundles, subs, so only later kinds are returned."""
    bundles = product.bundle_ids if product.kind is Kind.APP else []
    subs = product.sub_ids if product.kind is not Kind.SUB else []
    return [ProductKey(Kind.BUNDLE, each) for each in bundles] + [ProductKey(Kind.SUB, each) for each in subs]


def _scan(page: Page, document: Document | None) -> Interpretation:
    [key] = page.asked
    if page.status in REDIRECTS:
        verdict = judge_redirect(key, page.url, page.location)
    elif page.status == 200:
        document = document or parse_html(page.body)
        reading = read_page(document, country=page.country, fetched_at=page.fetched_at)
        verdict = judge_page(key, reading)
    else:
        verdict = Verdict(reason=f"HTTP {page.status}")
    if verdict.follow:
        return Interpretation(Findings(), verdict.follow)
    findings = findings_of(
        key, verdict, country=page.country, day=page.day, price_day=page.price_day, seen_at=page.fetched_at
    )
    check_scan(findings, page, document)
    findings.discovered += [
        linked for scan in findings.scans if scan.product for linked in _packages_of(scan.product)
    ]
    return Interpretation(findings)
