"""Checks the configured store with a small audit."""

from collections.abc import Iterator, Mapping

from steamstore.guard.sample import products_in
from steamstore.guard.state import FieldReport
from steamstore.items import PAGE, Product
from steamstore.money import format_money
from steamstore.operations.doctor.checks import Diagnosis, Finding, Health, run_check
from steamstore.spiders.audit import AuditSpider, run_audit
from steamstore.steam.response import Purpose
from steamstore.steam.routes.sources import ITEMS
from steamstore.text import cause, redact

# About twenty seconds at the default pace.
REQUESTS = 10
TIMEOUT_SECONDS = 8
_STORE_FIX = "Check the network, any proxy, and STEAMSTORE_STORE_URL."
_ROUTES_FIX = "Check STEAMSTORE_STORE_URL and STEAMSTORE_API_URL. Without these, only pages bring prices."
_READING_FIX = "Run `steamstore audit --save FILE` for a bug report, or upgrade steamstore."


def check_store(
    settings: Mapping[str, str], paused_seconds: float, *, reads_database: bool
) -> list[Diagnosis]:
    if paused_seconds:
        detail = f"not asked: it refused a request, and the egress is paused for {paused_seconds:.0f} s more"
        return [Diagnosis("store", Health.WARNING, detail, "Wait. If it recurs, lower STEAMSTORE_RATE.")]
    try:
        overrides = {**settings, "DOWNLOAD_TIMEOUT": TIMEOUT_SECONDS}
        audit = run_audit(overrides, limit=REQUESTS, reads_database=reads_database)
        reports = audit.judge()
    except Exception as error:
        return [Diagnosis("store", Health.FAILED, cause(error), _STORE_FIX)]
    if audit.is_refused:
        detail = f"{redact(audit.config.store_url)} refuses this address with HTTP 429 or 403"
        fix = "Stop every crawl from this address for an hour, then lower the rate."
        return [Diagnosis("store", Health.FAILED, detail, fix)]
    if audit.error:
        return [
            Diagnosis("store", Health.FAILED, cause(audit.error), _STORE_FIX),
            Diagnosis(
                "batch endpoints", Health.FAILED, "not asked, as the store cannot be read", _ROUTES_FIX
            ),
        ]
    return [
        *run_check("store", lambda: _pages(audit, reports), _STORE_FIX),
        *run_check("batch endpoints", lambda: _routes(audit, reports), _ROUTES_FIX),
    ]


def _pages(audit: AuditSpider, reports: list[FieldReport]) -> Iterator[Finding]:
    origin, asked = redact(audit.config.store_url), audit.config.country
    read = [findings for page, findings in audit.replies if page.purpose is Purpose.SCAN]
    unreadable = [failure for findings in read for failure in findings.failures]
    if products := products_in(read):
        yield from _failures(reports, PAGE) or [(Health.OK, f"{origin} shows {_named(products[0])}")]
        if (served := products[0].country) not in {None, asked}:
            fix = "Pages will be stored under that country. Check for a proxy."
            yield Health.WARNING, f"it served {served} when asked for {asked}", fix
    elif unreadable or PAGE in audit.faults:
        fault = audit.faults.get(PAGE) or f"cannot read {origin}/{unreadable[0].key}/: {unreadable[0].reason}"
        yield (
            Health.FAILED,
            fault,
            "Try again later. If the page looks right in a browser, upgrade steamstore.",
        )
    else:
        yield Health.FAILED, f"{origin} shows no product", _STORE_FIX


def _routes(audit: AuditSpider, reports: list[FieldReport]) -> Iterator[Finding]:
    asked = dict.fromkeys(page.purpose for page, _ in audit.replies if page.purpose is not Purpose.SCAN)
    failures = [failure for source in asked for failure in _failures(reports, source)]
    failures += [
        (Health.FAILED, fault, _ROUTES_FIX) for source, fault in audit.unread.items() if source != PAGE
    ]
    if audit.is_api_forbidden and ITEMS.name not in asked:
        detail = (
            f"{redact(audit.config.api_url)}/robots.txt forbids the API, so the store's own routes are used"
        )
        yield Health.OFF, f"{detail} (see STEAMSTORE_API_OBEY_ROBOTS)"
    yield from failures or [(Health.OK, f"these pass the audit's checks: {', '.join(asked)}")]


def _failures(reports: list[FieldReport], source: str) -> list[Finding]:
    return [
        (Health.FAILED, f"{source}.{each.field} fails the audit: {each.example}", _READING_FIX)
        for each in reports
        if each.source == source and each.is_failing
    ]


def _named(product: Product) -> str:
    price = format_money(product.price_final, product.currency) or "no price"
    return f"{product.key}: {product.title}, {price}"
