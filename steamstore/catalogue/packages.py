"""Which bundles and subs hold a product, and what each really saves."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Table, select

from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.records import Package, ProductRecord, ProductSummary
from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.storage.bulk import select_in
from steamstore.storage.fields import load_fields
from steamstore.storage.schema.products import bundle_apps, bundle_subs, sub_apps


def container_keys(connection: Connection, product: ProductRecord) -> set[ProductKey]:
    """Those that list the product, or that its own page offers, and the bundles that hold such a sub."""
    if product.kind is Kind.BUNDLE:
        return set()
    if product.kind is Kind.SUB:
        bundles, subs = _owners(connection, bundle_subs, [product.id]), set()
    else:
        subs = _owners(connection, sub_apps, [product.id]) | set(product.sub_ids)
        bundles = _owners(connection, bundle_apps, [product.id]) | set(product.bundle_ids)
        bundles |= _owners(connection, bundle_subs, subs)
    return {ProductKey(Kind.BUNDLE, each) for each in bundles} | {ProductKey(Kind.SUB, each) for each in subs}


def compare_with_parts(
    connection: Connection, packages: Sequence[ProductSummary], country: str, config: Config
) -> list[Package]:
    """What each bundle or sub saves against buying its apps one by one."""
    bundle_ids = [package.id for package in packages if package.kind is Kind.BUNDLE]
    bundles = load_fields(connection, Kind.BUNDLE, bundle_ids, ("app_ids", "sub_ids", "standing_discount"))
    sub_ids = {package.id for package in packages if package.kind is Kind.SUB}
    sub_ids.update(*(bundle["sub_ids"] for bundle in bundles.values()))
    subs = load_fields(connection, Kind.SUB, sub_ids, ("app_ids",))
    app_ids = {app_id for each in (*bundles.values(), *subs.values()) for app_id in each["app_ids"]}
    keys = [ProductKey(Kind.APP, app_id) for app_id in app_ids]
    apps = {key.id: app for key, app in load_summaries(connection, config, keys, country).items()}
    sub_keys = [ProductKey(Kind.SUB, sub_id) for sub_id in sub_ids]
    editions = {
        key
        for key, sub in load_summaries(connection, config, sub_keys, country).items()
        if _has_unpriced_extras(sub, [apps.get(app_id) for app_id in subs[key.id]["app_ids"]])
    }

    compared = []
    for package in packages:
        stored = (bundles if package.kind is Kind.BUNDLE else subs)[package.id]
        apps_of_subs = [subs[sub_id]["app_ids"] for sub_id in stored.get("sub_ids", ())]
        part_ids = set(stored["app_ids"]).union(*apps_of_subs)
        parts = [apps[app_id] for app_id in part_ids if app_id in apps]
        are_all_known = all(apps_of_subs) and len(parts) == len(part_ids)
        holds_edition = any(ProductKey(Kind.SUB, each) in editions for each in stored.get("sub_ids", ()))
        comparison = _with_apps(package, parts) if are_all_known and not holds_edition else None
        comparison = comparison or _with_stated_sum(package, stored.get("standing_discount"))
        compared.append(_package(package, len(part_ids), None if package.key in editions else comparison))
    return compared


def _has_unpriced_extras(sub: ProductSummary, parts: list[ProductSummary | None]) -> bool:
    """Whether it costs more than its apps, and lists only one or some that are not sold apart.

    Such an edition's extras have no price, so what it saves cannot be told.
    """
    sold = [part for part in parts if part and part.is_active]
    if not parts or len(sold) == len(parts) > 1:
        return False
    are_priced = all(parts) and all(_is_comparable(part, sub) for part in sold)
    apart = sum(part.price_regular or 0 for part in sold) if are_priced else sub.price_of_parts or 0
    return (sub.price_regular or 0) > apart


class _Comparison(NamedTuple):
    price: int | None
    parts_price: int
    phrase: str


def _with_apps(package: ProductSummary, parts: list[ProductSummary]) -> _Comparison | None:
    """None unless every part that is still on the store has a price in the package's currency."""
    sold = [part for part in parts if part.is_active]
    if not sold or not all(_is_comparable(part, package) for part in sold):
        return None
    removed = f", without the {len(parts) - len(sold)} removed" if len(sold) < len(parts) else ""
    # A bundle's sale is that of its parts, so when one of the two has ended the other's price is in doubt.
    if package.discount_now and any(part.sale_has_ended for part in sold):
        regular = sum(part.price_regular or 0 for part in sold)
        return _Comparison(
            package.price_regular, regular, f"its regular price with its apps' regular prices{removed}"
        )
    today = sum(part.price_now or 0 for part in sold)
    return _Comparison(package.price_now, today, f"its price now with its apps' prices now{removed}")


def _is_comparable(part: ProductSummary, package: ProductSummary) -> bool:
    return part.price_now is not None and (part.price_regular == 0 or part.currency == package.currency)


def _with_stated_sum(package: ProductSummary, standing_discount: int | None) -> _Comparison | None:
    """The store's sum is of regular prices, so a sale price is never set against it."""
    if package.discount_now and package.price_now and standing_discount and standing_discount < 100:
        today = round(package.price_now * 100 / (100 - standing_discount))
        phrase = (
            f"its price now with its apps' prices now, worked out from the bundle's {standing_discount}% off"
        )
        return _Comparison(package.price_now, today, phrase)
    if not package.price_of_parts:
        return None
    phrase = "its regular price with the store's sum of its apps' regular prices"
    return _Comparison(package.price_regular, package.price_of_parts, phrase)


def _package(product: ProductSummary, app_count: int, comparison: _Comparison | None) -> Package:
    price, parts_price, phrase = comparison or (None, None, None)
    package = Package(
        product=product, app_count=app_count, parts_price=parts_price, saving=None, saving_percent=None
    )
    if parts_price and price is not None and product.price_now is not None:
        package.saving = parts_price - price
        package.saving_percent = round(100 * package.saving / parts_price)
        package.compared = phrase
    return package


def _owners(connection: Connection, table: Table, ids: Collection[int]) -> set[int]:
    owner, _, member = table.c
    return {row[owner.name] for row in select_in(connection, select(owner), member, ids)}
