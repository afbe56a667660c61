"""Turns a product page's reading, or its redirect, into a status such as removed or region-locked."""

from dataclasses import dataclass
from datetime import date, datetime
from urllib.parse import urljoin, urlsplit

from steamstore.items import Failure, Findings, Outcome, ProductKey, Reading, Scan, Status
from steamstore.steam.addresses import STORE_HOST, product_key

REDIRECTS = frozenset({301, 302, 303, 307, 308})
_STATUS_OF_GATE = {Outcome.REGION_LOCKED: Status.REGION_LOCKED, Outcome.LOGIN_REQUIRED: Status.LOGIN_REQUIRED}


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """A status, or an address to go on to, or else the reason why nothing was learnt."""

    status: Status | None = None
    reading: Reading | None = None
    redirects_to: ProductKey | None = None
    follow: str | None = None
    reason: str | None = None


def store_path(url: str, location: str) -> str | None:
    """Where a redirect from `url` leads, as a path and query. None if it leaves the store."""
    try:
        target = urlsplit(urljoin(url, location))
    except ValueError:
        return None
    if not location or target.netloc.lower() not in (urlsplit(url).netloc, STORE_HOST):
        return None
    return "/" + target.path.lstrip("/") + (f"?{target.query}" if target.query else "")


def judge_redirect(key: ProductKey, url: str, location: str) -> Verdict:
    address = store_path(url, location)
    if address is None:
        # A captive portal or a proxy does this, and it knows nothing of the product.
        return Verdict(reason="redirected out of the store")
    path = address.partition("?")[0]
    target = product_key(path)
    if target == key:
        return Verdict(follow=address)
    if path == "/":
        return Verdict(status=Status.REMOVED)
    if path.split("/")[1] == "login":
        return Verdict(status=Status.LOGIN_REQUIRED)
    return Verdict(status=Status.REDIRECTED, redirects_to=target)


def judge_page(key: ProductKey, reading: Reading) -> Verdict:
    if reading.product and reading.product.key != key:
        return Verdict(status=Status.REDIRECTED, redirects_to=reading.product.key, reading=reading)
    if status := Status.OK if reading.product else _STATUS_OF_GATE.get(reading.outcome):
        return Verdict(status=status, reading=reading)
    return Verdict(reason=": ".join(filter(None, (reading.outcome.value, reading.reason))), reading=reading)


def findings_of(
    key: ProductKey, verdict: Verdict, *, country: str, day: date, price_day: date, seen_at: datetime
) -> Findings:
    """`country` is the one asked for. If the page names the country it was served for, that one wins."""
    if verdict.status is None:
        return Findings(failures=[Failure(key=key, day=day, seen_at=seen_at, reason=verdict.reason or "")])
    product = verdict.reading.product if verdict.reading else None
    served = (verdict.reading.country if verdict.reading else None) or country

    def scan(subject: ProductKey, status: Status) -> Scan:
        return Scan(
            key=subject,
            status=status,
            day=day,
            price_day=price_day,
            seen_at=seen_at,
            country=served,
            product=product if status is Status.OK else None,
            redirects_to=verdict.redirects_to if status is Status.REDIRECTED else None,
            unread=verdict.reading.unread if verdict.reading else frozenset(),
        )

    findings = Findings(scans=[scan(key, verdict.status)])
    if verdict.redirects_to:
        findings.discovered.append(verdict.redirects_to)
        if product:
            findings.scans.append(scan(product.key, Status.OK))
    return findings
