"""The purchase area of a product's page."""

from html import escape

from steamstore.items import Kind
from steamstore.sandbox import markup, money
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.models import Price, SandboxProduct


def offer_blocks(visit: Visit, ware: SandboxProduct) -> str:
    blocks = [_offer(visit, *offer) for offer in visit.store.offers(ware, visit.country)]
    if ware.has_demo:
        blocks.insert(
            0, _unpriced(ware, f"Download {ware.title} Demo", "", "Download", " demo_above_purchase")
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


def _offer(visit: Visit, ware: SandboxProduct, price: Price) -> str:
    if ware.key.kind is Kind.BUNDLE:
        return _bundle_offer(visit, ware, price)
    if price.regular == 0:
        label = '<div class="game_purchase_price price">Free To Play</div>'
        return _unpriced(ware, f"Play {ware.title}", label, "Play Game")
    if price.final < price.regular:
        label = markup.discount_block(price, "game_purchase_discount")
    else:
        text = money.spell(price.final, price.currency)
        label = f'<div class="game_purchase_price price" data-price-final="{price.final}">{text}</div>'
    form = "" if ware.is_app else _form("add_to_cart", "subid", ware)
    verb, button = ("Get", "Add to Account") if price.is_free_to_keep else ("Buy", "Add to Cart")
    return (
        f'<div class="game_area_purchase_game_wrapper"><div class="game_area_purchase_game">{form}'
        f"{_heading(ware, f'{verb} {ware.title}')}{_deadline(price)}{_action(label, button)}</div></div>\n"
    )


def _bundle_offer(visit: Visit, bundle: SandboxProduct, price: Price) -> str:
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
    struck = sum(cost.regular for _, cost in parts) or None
    label = markup.discount_block(price, "game_purchase_discount", standing=percent, struck=struck)
    heading = _heading(bundle, f"Buy {bundle.title}", ' <span class="bundle_label">BUNDLE</span>')
    return (
        f'<div class="game_area_purchase_game_wrapper dynamic_bundle_description" {markup.identity(bundle)}'
        f'{markup.json_attribute("data-ds-bundle-data", data)}><div class="game_area_purchase_game bundle">'
        f"{_form('add_bundle_to_cart', 'bundleid', bundle)}{heading}"
        f"{_action(label, 'Add to Cart')}</div></div>\n"
    )


def _unpriced(ware: SandboxProduct, heading: str, label: str, button: str, css_class: str = "") -> str:
    content = _heading(ware, heading) + _action(label, button)
    return f'<div class="game_area_purchase_game{css_class}">{content}</div>'


def _form(name: str, field: str, ware: SandboxProduct) -> str:
    return (
        f'<form name="{name}_{ware.key.id}" action="/cart/" method="POST">'
        f'<input type="hidden" name="{field}" value="{ware.key.id}"></form>'
    )


def _heading(ware: SandboxProduct, text: str, badge: str = "") -> str:
    return (
        f'<div class="game_area_purchase_platform">{markup.platform_icons(ware)}</div>'
        f'<h2 class="title">{escape(text)}{badge}</h2>'
    )


def _deadline(price: Price) -> str:
    ends = price.sale_ends and f"{price.sale_ends.day} {markup.MONTHS[price.sale_ends.month - 1]}"
    if price.is_free_to_keep:
        return (
            f'<p class="game_purchase_discount_quantity">Free to keep until {ends or "further notice"}.</p>'
        )
    return f'<p class="game_purchase_discount_countdown">Offer ends {ends}</p>' if ends else ""


def _action(label: str, button: str) -> str:
    return (
        f'<div class="game_purchase_action"><div class="game_purchase_action_bg">{label}'
        f'<div class="btn_addtocart"><a class="btn_green_steamui"><span>{button}</span></a></div></div></div>'
    )
