"""Takes a field out of a scan or a listing, so that the rest of it can be stored."""

from collections.abc import Collection
from dataclasses import replace

from steamstore.items import Findings, Kind, Listing, PriceClaim, Product, Scan

# Attributes that are read from one part of a reply, and so fail together.
_GROUPS = {
    "price": (
        *("price_final", "price_regular", "is_free", "headline_offer", "offers"),
        *("price_of_parts", "standing_discount"),
    ),
    "reviews": (
        *("review_count", "review_percent", "review_summary", "review_positive", "review_negative"),
        *("review_languages", "recent_review_count", "recent_review_percent"),
    ),
    "tags": ("tags", "tag_ids", "tag_votes"),
    "release": ("release_text", "release_date", "is_coming_soon"),
}
_GROUP_OF = {name: group for group, names in _GROUPS.items() for name in names}
_BLANK = Product(kind=Kind.APP, id=0, title="")


def group_of(attribute: str) -> str:
    """The field, as the guard names it, that an attribute of Product belongs to."""
    return _GROUP_OF.get(attribute, attribute)


def findings_without(findings: Findings, fields: Collection[str]) -> Findings:
    if not fields:
        return findings
    sweeps = [
        replace(sweep, listings=[rest for each in sweep.listings if (rest := listing_without(each, fields))])
        for sweep in findings.sweeps
    ]
    scans = [scan_without(scan, fields) for scan in findings.scans if scan.product or "status" not in fields]
    return replace(findings, scans=scans, sweeps=sweeps)


def scan_without(scan: Scan, fields: Collection[str]) -> Scan:
    names = _attributes(fields)
    if not (scan.product and names):
        return scan
    return replace(scan, product=_blanked(scan.product, names), unread=scan.unread | names)


def listing_without(listing: Listing, fields: Collection[str]) -> Listing | None:
    """None if nothing is left, as when "price" is taken from an unknown or region-locked product."""
    if listing.product is None:
        return None if "price" in fields else listing
    claim = listing.price_claim
    if "price" in fields and claim is not PriceClaim.DOUBTFUL:
        # A doubtful price is asked of another source before the others are.
        claim = PriceClaim.DOUBTFUL if listing.product.price_regular else PriceClaim.UNSTATED
    return replace(listing, product=_blanked(listing.product, _attributes(fields)), price_claim=claim)


def _attributes(fields: Collection[str]) -> frozenset[str]:
    names = (name for field in fields for name in _GROUPS.get(field, (field,)))
    return frozenset(name for name in names if hasattr(_BLANK, name))


def _blanked(product: Product, names: Collection[str]) -> Product:
    return replace(product, **{name: getattr(_BLANK, name) for name in names})
