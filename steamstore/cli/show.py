"""`steamstore show`: prints one product with its prices and their history."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from steamstore.catalogue.analysis.verdicts import Verdict, verdict_on
from steamstore.catalogue.currencies import cheapest_first, convert_details
from steamstore.catalogue.records import as_dict
from steamstore.catalogue.search import CountryPrice, Package, ProductDetails, product_details
from steamstore.cli.data_options import AsJson, BareKind, Country, Currency, Demo, open_data
from steamstore.cli.printing import (
    CHANGED_TEXT,
    CONVERTED,
    DIFFERENCE,
    PRICE_SEEN,
    age_of,
    amount,
    converted,
    day,
    difference,
    minute,
    note_rates,
    percent,
    price_of,
    print_json,
    print_line,
    print_table,
)
from steamstore.errors import InputError
from steamstore.items import Kind, Status
from steamstore.money import format_money
from steamstore.steam.addresses import STORE_HOST, product_path, read_reference
from steamstore.steam.languages import language_name
from steamstore.storage.field_history import FieldChange

RECENT_PRICES = 20
RELATED_PRODUCTS = 20

_PAGE_FACTS = {
    "deck_status": "Steam Deck",
    "controller_support": "Controller",
    "franchise": "Franchise",
    "age_rating": "Age rating",
    "content_notes": "Content",
    "drm_notice": "DRM",
    "account_notice": "Account",
    "anti_cheat_notice": "Anti-cheat",
    "website": "Website",
}


def show(
    product: Annotated[
        list[str], typer.Argument(metavar="PRODUCT", help="An id such as 620 or sub/7, or a store address.")
    ],
    kind: BareKind = Kind.APP,
    country: Country = None,
    currency: Currency = None,
    everything: Annotated[bool, typer.Option("--all", help="Also the description, and whole lists.")] = False,
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """Show one product: its prices, their history, and the bundles and subs that contain it."""
    key = read_reference(" ".join(product), kind)
    with open_data(demo) as data:
        details = data.database.read(product_details, data.config, key, country or data.usual_country)
        if details is None:
            data.explain_if_empty()
            hint = "" if demo else f"; `steamstore watch add {key}` has it fetched first"
            raise InputError(f"{key} is not in the database{hint}")
        data.database.read(convert_details, data.config, details, data.currency(currency, as_json))
        verdict = data.database.read(verdict_on, details.product, details.country)
    if as_json:
        related = as_dict(details)
        del related["product"], related["country"]
        print_json(as_dict(details.product) | related | {"verdict": verdict})
    else:
        print_line(f"{details.product.title} ({key})")
        print_table(("", ""), ((name, value) for name, value in _facts(details, verdict) if value))
        _print_prices(details, everything)
        _print_related(details, everything)
        _print_page_texts(details, everything)


def _facts(details: ProductDetails, verdict: Verdict) -> Iterator[tuple[str, object]]:
    product = details.product
    yield "Store", f"https://{STORE_HOST}{product_path(product.key)}"
    if product.status != Status.OK:
        status = "its page is not scanned yet" if product.status == Status.NEW else product.status
        yield (
            "Status",
            status.replace("_", " ") + (f" to {product.redirects_to}" if product.redirects_to else ""),
        )
    price = price_of(product) or ("not for sale" if product.country else "not known")
    if product.discount_now:
        price += f", {product.discount_now}% off {amount(product.price_regular, product.currency)}"
        price += f" until {minute(product.sale_ends_at)} UTC" if product.sale_ends_at else ""
    yield f"Price ({details.country})", price
    yield CONVERTED, converted(product)
    yield PRICE_SEEN, age_of(product)
    if product.price_lowest:
        yield (
            "Lowest recorded",
            f"{amount(product.price_lowest, product.currency)} on {day(product.price_lowest_at)}",
        )
    if product.price_now:
        yield "Verdict", f"{verdict.label}. {verdict.evidence}"
    yield "Past sales", verdict.history_in_words
    if details.package:
        yield "Bought apart", format_money(details.package.parts_price, product.currency)
        yield "Saving", _saving(details.package)
        yield "Compared", details.package.compared
    yield "Type", product.type or (product.bundle_type or "").replace("_", " ")
    yield "Base game", details.base_game and f"{details.base_game.title} ({details.base_game.key})"
    yield "Released", product.release_text or product.release_date
    for name in ("developers", "publishers", "platforms", "genres", "tags"):
        yield name.capitalize(), ", ".join(getattr(product, name))
    if product.review_count:
        share = "" if product.review_percent is None else f"{product.review_percent}% positive"
        count = product.review_count_text + (" (one language)" if product.is_review_count_partial else "")
        yield "Reviews", ", ".join(filter(None, (count, share, product.review_summary)))
    if product.review_positive is not None and product.review_negative is not None:
        yield "Votes", f"{product.review_positive:,} positive, {product.review_negative:,} negative"
    languages = sorted(product.review_languages.items(), key=lambda each: -each[1])
    yield "By language", ", ".join(f"{language_name(code)} {count:,}" for code, count in languages)
    if product.recent_review_count:
        yield "Last 30 days", f"{product.recent_review_count:,}, {product.recent_review_percent}% positive"
    yield from ((label, getattr(product, name)) for name, label in _PAGE_FACTS.items())
    yield "Steam suggests", ", ".join(f"app/{app_id}" for app_id in product.similar_app_ids)
    yield "Metacritic", product.metacritic
    yield "About", product.short_description
    yield "Page read", day(product.read_at)


def _print_prices(details: ProductDetails, everything: bool) -> None:
    columns = ("Country", "Price", "Off", "Regular", "Lowest", "Lowest on", "Seen", CONVERTED, DIFFERENCE)
    print_table(columns, map(_country_row, cheapest_first(details.prices)), "Prices by country")
    note_rates(details.prices)
    shown = details.history if everything else details.history[-RECENT_PRICES:]
    rows = [
        (
            *(minute(point.valid_from), amount(point.final, point.currency) or "not sold"),
            *(percent(point.discount_percent), amount(point.regular, point.currency)),
        )
        for point in shown
    ]
    heading = _counted(f"Price history in {details.country}", shown, details.history)
    print_table(("From", "Price", "Off", "Regular"), rows, heading)


def _country_row(price: CountryPrice) -> tuple[object, ...]:
    final = amount(price.price_now, price.currency) or "not sold"
    final += " (sale ended)" if price.price_now and price.sale_has_ended else ""
    return (
        *(price.country, final if price.is_available else "region locked", percent(price.discount_now)),
        *(amount(price.regular, price.currency), amount(price.lowest, price.currency)),
        *(
            day(price.lowest_at),
            day(price.checked_at),
            converted(price),
            difference(price.difference_percent),
        ),
    )


def _print_related(details: ProductDetails, everything: bool) -> None:
    offers = [
        (offer.id and f"{offer.kind}/{offer.id}", offer.name, amount(offer.price_final, offer.currency))
        for offer in details.offers
    ]
    print_table(
        ("Product", "Offer", "Price"),
        offers,
        f"Offers on its page, as read on {day(details.product.read_at)}",
    )
    for heading, products in (("Contents", details.contents), ("DLC", details.dlc)):
        shown = products if everything else products[:RELATED_PRODUCTS]
        rows = [(each.key, each.title, price_of(each), age_of(each)) for each in shown]
        print_table(("Product", "Title", "Price", PRICE_SEEN), rows, _counted(heading, shown, products))
    _print_packages([each for each in details.contained_in if everything or not each.product.own_app_id])


def _print_packages(packages: list[Package]) -> None:
    rows = [
        (
            *(each.product.key, each.product.title, each.app_count or None, price_of(each.product)),
            *(format_money(each.parts_price, each.product.currency), _saving(each)),
        )
        for each in packages
    ]
    print_table(("Product", "Title", "Apps", "Price", "Parts", "Saving"), rows, "In bundles and subs")
    for each in packages:
        seen = age_of(each.product)
        if remarks := [*filter(None, (each.compared, seen and f"price seen {seen}"))]:
            print_line(f"{each.product.key}: {'; '.join(remarks)}")


def _print_page_texts(details: ProductDetails, everything: bool) -> None:
    shown = details.timeline if everything else details.timeline[-RECENT_PRICES:]
    rows = [
        (day(each.happened_at), each.change, each.field.replace("_", " "), _difference(each))
        for each in shown
    ]
    print_table(("When", "Change", "Of", CHANGED_TEXT), rows, _counted("Timeline", shown, details.timeline))
    if not everything:
        return
    product = details.product
    levels = [(system, *level) for system, texts in product.requirements.items() for level in texts.items()]
    print_table(("", "", ""), levels, "Requirements")
    print_table(("Tag", "Votes"), product.tag_votes.items(), "Tags")
    print_table(("",), ([address] for address in product.trailers), "Trailers")
    print_table(("",), ([line] for line in (product.description or "").splitlines()), "Description")


def _difference(change: FieldChange) -> str:
    if not isinstance(change.after, list):
        return " -> ".join("none" if each is None else str(each) for each in (change.before, change.after))
    before, after = ([getattr(each, "name", each) for each in side] for side in (change.before, change.after))
    added = [f"+{each}" for each in after if each not in before]
    return ", ".join([*added, *(f"-{each}" for each in before if each not in after)])


def _saving(package: Package) -> str:
    if not package.saving:
        return "" if package.saving is None else "none"
    return f"{format_money(package.saving, package.product.currency)} ({package.saving_percent}%)"


def _counted(heading: str, shown: Sequence[object], everything: Sequence[object]) -> str:
    if len(shown) == len(everything):
        return heading
    return f"{heading} ({len(shown)} of {len(everything):,}; --all shows the rest)"
