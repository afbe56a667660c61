"""The long texts of an app's page: its description, content notes and system requirements."""

import re

from steamstore.items import Product
from steamstore.steam.details import PLATFORMS, names_nothing
from steamstore.steam.document import Node, paragraphs, tidy

_LABEL = re.compile(r"(?i)[^:：\n]{1,30}[:：]\n|minim\w*: |(?:minimum|required|recommended)\n")
_RECOMMENDED = re.compile(
    r"(?im)^(?:re[ck]omm?[ae]nd|empfohlen|consigliat|zalecan|aanbevolen|önerilen|doporučen|ajánlott|anbefal"
    r"|suosit|рекоменд|推荐|建議|推奨|권장)\w*(?: \w+)? ?[:：]\s*"
)


def read_about(product: Product, main: Node) -> None:
    """`main` is the page's wide column."""
    if description := main.css_first("#game_area_description"):
        product.description = _below_heading(description)
    if notes := main.css_first("#game_area_content_descriptors"):
        # The developers' own words are in italics, after a sentence of Steam's.
        text = "\n".join(map(paragraphs, notes.css("p > i"))) or _below_heading(notes)
        product.content_notes = None if names_nothing(text or "") else text


def read_requirements(systems: list[Node]) -> dict[str, dict[str, str]]:
    """`systems` are the page's `.game_area_sys_req` blocks, one for each platform."""
    found = ((PLATFORMS.get(system.attrs.sget("data-os")), _levels(system)) for system in systems)
    return {platform: levels for platform, levels in found if platform and levels}


def _below_heading(section: Node) -> str | None:
    first = next(section.iter(), None)
    text = paragraphs(section)
    return (text.removeprefix(tidy(first.text())).lstrip() if first and first.tag == "h2" else text) or None


def _levels(system: Node) -> dict[str, str]:
    columns = {column.attrs.sget("class").rpartition("_")[2]: column for column in system.iter()}
    if "leftCol" in columns or "rightCol" in columns:
        texts = [paragraphs(columns[side]) if side in columns else "" for side in ("leftCol", "rightCol")]
    else:
        # A single column may hold either level, or both.
        texts = _RECOMMENDED.split(paragraphs(columns.get("full", system)), maxsplit=1)
    levels = zip(("minimum", "recommended"), map(_without_label, texts), strict=False)
    return {level: text for level, text in levels if text}


def _without_label(text: str) -> str:
    label = _LABEL.match(f"{text}\n")
    return text[label.end() if label else 0 :].strip()
