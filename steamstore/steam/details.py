"""What the pages of apps, bundles and subs have in common: a banner, platforms and a column of details."""

import re
from collections.abc import Container

from steamstore.items import Product
from steamstore.steam.document import Node, attribute, names, tidy

_PLATFORMS = {"win": "windows", "mac": "mac", "linux": "linux"}
_ROLE = re.compile(r"(?i)(?:^|[/?&])(developer|publisher)s?[/=:]")


def read_banner(root: Node, page: Node, selector: str) -> str | None:
    address = attribute(page, selector, "src")
    # A browser's "Save page" points images at a local folder, but leaves the head alone.
    if not address.startswith(("http", "/")):
        shared = attribute(root, "link[rel=image_src]", "href")
        address = shared or attribute(root, 'meta[property="og:image"]', "content") or address
    return address or None


def read_details(product: Product, column: Node) -> None:
    """Genres, features, and the companies unless they are known."""
    product.features = names(column.css("a.game_area_details_specs_ctn")) or names(
        column.css(".game_area_details_specs:not(.learning_about) a.name")
    )
    block = column.css_first("#genresAndManufacturer") or _main_block(column)
    if not block:
        return
    product.genres = names(block.css('a[href*="/genre/"]'))
    if not (product.developers and product.publishers):
        companies = _companies(block)
        product.developers = product.developers or names(companies["developer"])
        product.publishers = product.publishers or names(companies["publisher"])


def read_platforms(main: Node, purchase: Node) -> list[str]:
    """The systems that have requirements listed, or else those with an icon on the first offer."""
    requirements = main.css_first(".game_area_sys_req")
    siblings = (requirements.parent or requirements).iter() if requirements else ()
    found = {node.attrs.get("data-os") for node in siblings}
    if found.isdisjoint(_PLATFORMS) and (icons := purchase.css_first(".game_area_purchase_platform")):
        found = {name for icon in icons.iter() for name in icon.attrs.sget("class").split()}
    return platforms_among(found)


def platforms_among(marks: Container[str | None]) -> list[str]:
    """The platforms whose short names, as in an icon's class, are among the marks."""
    return [platform for short, platform in _PLATFORMS.items() if short in marks]


def _main_block(column: Node) -> Node | None:
    """Blocks of the same class list supported headsets and outside links."""
    return column.css_first('.details_block:has(a[href*="/genre/"])') or column.css_first(
        ".details_block:has(b)"
    )


def _companies(block: Node) -> dict[str, list[Node]]:
    """Links follow a bold label. The label may be in any language, and a link may be a curator's."""
    groups: list[tuple[str, list[Node]]] = []
    for node in block.css("b, a"):
        if node.tag == "b":
            groups.append((tidy(node.text()), []))
        elif groups:
            groups[-1][1].append(node)
    companies: dict[str, list[Node]] = {"developer": [], "publisher": []}
    for label, links in groups:
        hints = (label, *(link.attrs.sget("href") for link in links))
        role = next(filter(None, map(_ROLE.search, hints)), None)
        if role and not companies[role[1].lower()]:
            companies[role[1].lower()] = links
    return companies
