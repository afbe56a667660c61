"""Which bundles and subs hold a product, and what each really saves."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, Table, select, true

from steamstore.items import Kind, ProductKey
from steamstore.storage.bulk import select_in
from steamstore.storage.queries.loading import members
from steamstore.storage.queries.records import Package, ProductRecord, ProductSummary
from steamstore.storage.schema.history import current_prices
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
    connection: Connection, packages: Sequence[ProductSummary], country: str
) -> list[Package]:
    bundle_ids = [package.id for package in packages if package.kind is Kind.BUNDLE]
    subs_of = _contents(connection, bundle_subs, bundle_ids)
    sub_ids = {package.id for package in packages if package.kind is Kind.SUB}.union(*subs_of.values())
    apps_of = {
        Kind.BUNDLE: _contents(connection, bundle_apps, bundle_ids),
        Kind.SUB: _contents(connection, sub_apps, sub_ids),
    }
    price = current_prices.c
    query = select(price.product_id, price.currency, price.final).where(
        price.kind == Kind.APP.value,
        price.country == country,
        price.is_available == true(),
        price.final.is_not(None),
    )
    app_ids = {app_id for owners in apps_of.values() for ids in owners.values() for app_id in ids}
    app_prices = {row["product_id"]: row for row in select_in(connection, query, price.product_id, app_ids)}

    compared = []
    for package in packages:
        held = [apps_of[Kind.SUB][sub] for sub in subs_of[package.id]] if package.kind is Kind.BUNDLE else []
        parts = apps_of[package.kind][package.id].union(*held)
        rows = [app_prices[app_id] for app_id in parts if app_id in app_prices]
        amounts = [row["final"] for row in rows if row["final"] == 0 or row["currency"] == package.currency]
        is_complete = parts and all(held) and len(amounts) == len(parts)
        compared.append(
            _package(package, len(parts), sum(amounts) if is_complete else package.price_of_parts)
        )
    return compared


def _package(product: ProductSummary, app_count: int, parts_price: int | None) -> Package:
    saving = percent = None
    if parts_price and product.price_final is not None and product.is_active and product.is_available:
        saving = parts_price - product.price_final
        percent = round(100 * saving / parts_price)
    return Package(
        product=product, app_count=app_count, parts_price=parts_price, saving=saving, saving_percent=percent
    )


def _owners(connection: Connection, table: Table, ids: Collection[int]) -> set[int]:
    owner, _, member = table.c
    return {row[owner.name] for row in select_in(connection, select(owner), member, ids)}


def _contents(connection: Connection, table: Table, ids: Collection[int]) -> defaultdict[int, set[int]]:
    contents = defaultdict(set)
    for owner, member in members(connection, table, ids):
        contents[owner].add(member)
    return contents
