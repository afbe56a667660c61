"""The purchase area of a product's page."""

from html import escape

from steamstore.items import Kind
from steamstore.sandbox import history, markup, money
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.models import Price, SandboxProduct


def offer_blocks(visit: Visit, product: SandboxProduct) -> str:
    blocks = [_offer(visit, *offer) for offer in visit.store.offers(product, visit.country)]
    if product.has_demo:
        blocks.insert(
            0, _unpriced(product, f"Download {product.title} Demo", "", "Download", " demo_above_purchase")
        )
    return "".join(blocks)


def schema_offer(price: Price | None) -> str:
    if price is None:
        return ""
    return (
        '<div itemprop="offers" itemscope itemtype="http://schema.org/Offer">'
        f'<meta itemprop="priceCurrency" content="{price.currency}">'
        f'<meta itemprop="price" content="{money.figure(price.final, price.currency)}"></div>'
    )


def bundle_totals(visit: Visit, bundle: SandboxProduct) -> str:
    if not (price := visit.store.price(bundle.key, visit.country)):
        return ""
    apart = sum(part.final for _, part in visit.store.parts(bundle, visit.country))
    rows = {
        "bundle_final_package_price": money.spell(apart, price.currency),
        "bundle_discount": f"{bundle.standing_discount}%",
        "bundle_final_price_with_discount": money.spell(price.final, price.currency),
    }
    cells = (
        f'<div class="package_totals_row"><div class="price {n}">{text}</div></div>'
        for n, text in rows.items()
    )
    return f'<div class="package_totals_area">{"".join(cells)}</div>'


def bundle_data(visit: Visit, bundle: SandboxProduct) -> str:
    """The attribute that lists a bundle's parts and their prices."""
    percent = bundle.standing_discount
    # A bundle that was given a price of its own has one part: itself.
    parts = visit.store.parts(bundle, visit.country) if bundle.price is None else []
    items = [
        {
            "m_nPackageID": part.own_sub and part.own_sub.id,
            "m_rgIncludedAppIDs": [part.key.id],
            "m_bPackageDiscounted": cost.final < cost.regular,
            "m_nBasePriceInCents": cost.regular,
            "m_nFinalPriceInCents": cost.final,
            "m_nFinalPriceWithBundleDiscount": money.bundled(cost.final, percent, cost.currency),
        }
        for part, cost in parts
    ]
    data = {
        "m_nDiscountPct": str(percent),
        "m_bMustPurchaseAsSet": int(bundle.must_buy_together),
        "m_rgItems": items,
    }
    return markup.json_attribute("data-ds-bundle-data", data)


def bundle_block(visit: Visit, bundle: SandboxProduct, price: Price, css_class: str) -> str:
    struck = visit.store.price_of_parts(bundle, visit.country)
    return markup.discount_block(price, css_class, standing=bundle.standing_discount, struck=struck)


def _offer(visit: Visit, product: SandboxProduct, price: Price) -> str:
    if product.key.kind is Kind.BUNDLE:
        return _bundle_offer(visit, product, price)
    if price.regular == 0:
        label = '<div class="game_purchase_price price">Free To Play</div>'
        return _unpriced(product, f"Play {product.title}", label, "Play Game")
    if price.is_discounted:
        label = markup.price_block(product, price, "game_purchase_discount")
    else:
        text = money.spell(price.final, price.currency)
        label = f'<div class="game_purchase_price price" data-price-final="{price.final}">{text}</div>'
    form = "" if product.is_app else _form("add_to_cart", "subid", product)
    verb, button = ("Get", "Add to Account") if price.is_free_to_keep else ("Buy", "Add to Cart")
    return (
        f'<div class="game_area_purchase_game_wrapper"><div class="game_area_purchase_game">{form}'
        f"{_heading(product, f'{verb} {product.title}')}{_deadline(visit, price)}"
        f"{_regular_price(product, price)}{_action(label, button)}</div></div>\n"
    )


def _regular_price(product: SandboxProduct, price: Price) -> str:
    if not markup.shows_sale_icon(product, price):
        return ""
    return (
        f'<table><tr><td class="normal_price">{money.spell(price.regular, price.currency)}</td></tr></table>'
    )


def _bundle_offer(visit: Visit, bundle: SandboxProduct, price: Price) -> str:
    label = bundle_block(visit, bundle, price, "game_purchase_discount")
    heading = _heading(bundle, f"Buy {bundle.title}", ' <span class="bundle_label">BUNDLE</span>')
    return (
        f'<div class="game_area_purchase_game_wrapper dynamic_bundle_description" {markup.identity(bundle)}'
        f'{bundle_data(visit, bundle)}><div class="game_area_purchase_game bundle">'
        f"{_form('add_bundle_to_cart', 'bundleid', bundle)}{heading}"
        f"{_action(label, 'Add to Cart')}</div></div>\n"
    )


def _unpriced(product: SandboxProduct, heading: str, label: str, button: str, css_class: str = "") -> str:
    content = _heading(product, heading) + _action(label, button)
    return f'<div class="game_area_purchase_game{css_class}">{content}</div>'


def _form(name: str, field: str, product: SandboxProduct) -> str:
    return (
        f'<form name="{name}_{product.key.id}" action="/cart/" method="POST">'
        f'<input type="hidden" name="{field}" value="{product.key.id}"></form>'
    )


def _heading(product: SandboxProduct, text: str, badge: str = "") -> str:
    return (
        f'<div class="game_area_purchase_platform">{markup.platform_icons(product)}</div>'
        f'<h2 class="title">{escape(text)}{badge}</h2>'
    )


def _deadline(visit: Visit, price: Price) -> str:
    """A sale's end is text with no year, and a countdown in its last two days."""
    ends = price.sale_ends
    if price.is_free_to_keep:
        until = visit.spell_day(ends) if ends else "further notice"
        return f'<p class="game_purchase_discount_quantity">Free to keep until {until}.</p>'
    if ends is None:
        return ""
    script, when = "", visit.spell_day(ends)
    if (ends - visit.store.today).days <= 2:
        script = f"<script>InitDailyDealTimer( $DiscountCountdown, {history.turnover_time(ends)} );</script>"
        when = "in <span></span>"
    return f'{script}<p class="game_purchase_discount_countdown">SPECIAL PROMOTION! Offer ends {when}</p>'


def _action(label: str, button: str) -> str:
    return (
        f'<div class="game_purchase_action"><div class="game_purchase_action_bg">{label}'
        f'<div class="btn_addtocart"><a class="btn_green_steamui"><span>{button}</span></a></div></div></div>'
    )
