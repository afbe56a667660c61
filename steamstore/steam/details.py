"""Reads what several kinds of page share: the banner, platforms, companies, genres and review ratings."""

import re
from collections.abc import Container, Iterable

from steamstore.items import Product
from steamstore.steam.document import Node, attribute, names, tidy

PLATFORMS = {"win": "windows", "mac": "mac", "linux": "linux"}
_ROLE = re.compile(r"(?i)(?:^|[/?&])(developer|publisher|franchise)s?[/=:]")
# What developers type into a field that they must fill.
_PLACEHOLDER = re.compile(
    r"(?i)[-–—_.,?*/(\[ ]*(?:n ?[./\\]? ?a|none|null|unknown|undefined|tb[adc]|to be (?:announced|determined)"
    r"|not (?:applicable|available)|no (?:publisher|developer)|[暂暫]?[无無]し?|なし|없음|нет)?[.)\] ]*"
)
# In a notice these mean the same, though a company could be called so.
_DENIAL = re.compile(
    r"(?i)\W*(?:no|nope|nil|nothing|0|false|drm[ -]?(?:free|less)|(?:no|not|none|without)(?: (?:any|external"
    r"|(?:3rd|third)[ -]party|drm|account|anti-?cheat|is|required|needed|used|at all))+|kein(?:e[rs]?|s)?"
    r"|nein|aucune?|non|ningun[oa]|nessuno|nenhuma?|não|brak|geen|ingen|yok|немає|отсутствует|[没沒]有)\W*"
)
_REMARK = re.compile(r"(?<=\S) ?[(（][^()]*[)）]\.?$")

_PERCENT = re.compile(r"(?<![0-9])([0-9]{1,3})\s?%|%\s?([0-9]{1,3})(?![0-9])")
_COUNT = re.compile(r"[0-9]{1,3}(?:[.,\s][0-9]{3}){1,2}(?![0-9])|[0-9]{1,9}")
_SEPARATOR = re.compile("[^0-9]")
_RECENT_DAYS = 30
_TOOLTIPS = ("data-tooltip-html", "data-tooltip-text", "data-store-tooltip")


def read_banner(root: Node, page: Node, selector: str) -> str | None:
    address = attribute(page, selector, "src")
    # A browser's "Save page" points images at a local folder, but leaves the head alone.
    if not address.startswith(("http", "/")):
        shared = attribute(root, "link[rel=image_src]", "href")
        address = shared or attribute(root, 'meta[property="og:image"]', "content") or address
    return address or None


def real_companies(companies: Iterable[str]) -> list[str]:
    """The distinct names, without `N/A` and its like."""
    return [name for name in dict.fromkeys(companies) if len(name) > 30 or not _PLACEHOLDER.fullmatch(name)]


def names_nothing(notice: str) -> bool:
    """Whether a notice is `None`, `No DRM` or the like, perhaps with a remark of Steam's in brackets."""
    name = _REMARK.sub("", notice[:200])
    return len(name) <= 50 and bool(_PLACEHOLDER.fullmatch(name) or _DENIAL.fullmatch(name))


def company_names(links: Iterable[Node]) -> list[str]:
    return real_companies(names(links))


def read_details(product: Product, column: Node) -> None:
    """Genres, features, the franchise, and the companies unless they are known."""
    product.features = names(column.css("a.game_area_details_specs_ctn")) or names(
        column.css(".game_area_details_specs:not(.learning_about) a.name")
    )
    block = column.css_first("#genresAndManufacturer") or _main_block(column)
    if not block:
        return
    product.genres = names(block.css('a[href*="/genre/"]'))
    companies = _companies(block)
    product.developers = product.developers or company_names(companies["developer"])
    product.publishers = product.publishers or company_names(companies["publisher"])
    product.franchise = ", ".join(company_names(companies["franchise"])) or None


def system_blocks(main: Node) -> list[Node]:
    """The blocks of system requirements, one for each platform."""
    first = main.css_first(".game_area_sys_req")
    return [node for node in (first.parent or first).iter() if "data-os" in node.attrs] if first else []


def read_platforms(main: Node, purchase: Node, systems: list[Node] | None = None) -> list[str]:
    """The systems that have requirements listed, or else those with an icon on the first offer."""
    found = {node.attrs.get("data-os") for node in (system_blocks(main) if systems is None else systems)}
    if found.isdisjoint(PLATFORMS) and (icons := purchase.css_first(".game_area_purchase_platform")):
        found = {name for icon in icons.iter() for name in icon.attrs.sget("class").split()}
    return platforms_among(found)


def platforms_among(marks: Container[str | None]) -> list[str]:
    """The platforms whose short names, as in an icon's class, are among the marks."""
    return [platform for short, platform in PLATFORMS.items() if short in marks]


def tooltip(node: Node) -> str:
    """The sentence that explains a score. Its attribute had other names until 2018."""
    return next(filter(None, map(node.attrs.sget, _TOOLTIPS)), "")


def read_count(text: str) -> int | None:
    match = _COUNT.search(text)
    return _whole(match[0]) if match else None


def read_percent(text: str) -> int | None:
    match = _PERCENT.search(text)
    return percent if match and (percent := int(match[1] or match[2])) <= 100 else None


def read_rating(text: str) -> tuple[int | None, int | None]:
    """The percentage and the count in `93% of the 10,095 user reviews are positive`."""
    percent = read_percent(text)
    return (None, None) if percent is None else (percent, read_count(_PERCENT.sub("/", text)))


def read_recent_rating(text: str) -> tuple[int | None, int | None]:
    """Like `read_rating`, for a sentence about the last 30 days. Word order varies by language."""
    percent = read_percent(text)
    counts = list(map(_whole, _COUNT.findall(_PERCENT.sub("/", text.partition("<br")[0]))))
    if percent is None or len(counts) != 2 or _RECENT_DAYS not in counts:
        return None, None
    counts.remove(_RECENT_DAYS)
    return percent, counts[0]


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
    companies: dict[str, list[Node]] = {"developer": [], "publisher": [], "franchise": []}
    for label, links in groups:
        hints = (label, *(link.attrs.sget("href") for link in links))
        role = next(filter(None, map(_ROLE.search, hints)), None)
        if role and not companies[role[1].lower()]:
            companies[role[1].lower()] = links
    return companies


def _whole(digits: str) -> int:
    return int(_SEPARATOR.sub("", digits))
