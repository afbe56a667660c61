"""Parses HTML and JSON within limits of size and depth, and reads text and attributes from nodes."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from html import unescape
from typing import Any

from pydantic_core import from_json
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

Node = LexborNode

MAX_PAGE_BYTES = 10 * 1024 * 1024
MAX_NESTING = 1000

# Parsing time is quadratic in depth. This many tags parse quickly, however they are nested.
_SAFE_TAG_COUNT = 10_000
_PIECE = re.compile(rb"(?:<[^<]*+){1,%d}+" % _SAFE_TAG_COUNT)
_INVISIBLE = re.compile("[\x00-\x1f\x7f\u200e\u200f\ud800-\udfff\ufeff]")
_UNSEEN = re.compile(r"<(?:(script|style)\b.*?(?:</\1>|$)|!--.*?(?:-->|$))", re.S)
_BLOCK_TAG = re.compile(r"</?(?:br|p|div|li|[uo]l|h[1-6r]|tr|blockquote|pre)\b[^>]*>")
_ANY_TAG = re.compile(r"<[^>]*>")


@dataclass(frozen=True)
class Document:
    source: bytes
    root: Node
    refusal: str | None = None
    """The limit that the page went past. Such a page has an empty tree."""

    @cached_property
    def config(self) -> Node | None:
        """The element whose attributes hold the data of the page's scripts."""
        return self.root.css_first("#application_config") if b"application_config" in self.source else None

    @cached_property
    def store_item_cache(self) -> dict[str, Any]:
        """The GetItems replies that an app's page has held since August 2026."""
        name = "apppage-store-browse-cache"
        is_present = name.encode() in self.source
        props = attribute(self.root, f"[data-featuretarget={name}]", "data-props") if is_present else ""
        return (props and json_object(props)) or {}

    def is_whole(self) -> bool:
        """Whether the page closes what it opened. HTML parsers hide a cut by closing everything for it."""
        source = self.source if b"</html>" in self.source[-100:] else self.source.lower()
        outermost = next((tag for tag in (b"html", b"body") if b"<" + tag in source), None)
        if not outermost:
            return True
        end = source.rfind(b"</%s>" % outermost)
        script = source.rfind(b"<script", 0, end)
        return end >= 0 and (script < 0 or source.find(b"</script", script, end) >= 0)


def parse_html(body: bytes) -> Document:
    refusal = None
    if len(body) > MAX_PAGE_BYTES:
        refusal = f"the page is larger than {MAX_PAGE_BYTES >> 20} MB"
    elif _is_too_deep(body):
        refusal = f"the page is nested more than {MAX_NESTING} deep"
    return Document(body, _parse(b"" if refusal else body), refusal)


def is_complete(body: bytes) -> bool:
    """Whether a page or a JSON reply arrived whole."""
    if body.lstrip().startswith(b"{"):
        return json_object(body) is not None
    return bool(body.strip()) and Document(body, _parse(b"")).is_whole()


def page_title(document: Document) -> str | None:
    return text_of(document.root, "title") or None


def tidy(text: str) -> str:
    """One line, without the characters that nobody sees and some databases refuse."""
    if text.isprintable() and "  " not in text:
        return text.strip()
    line = " ".join(text.split())
    return line if line.isprintable() else _INVISIBLE.sub("", line).strip()


def text_of(scope: Node, selector: str) -> str:
    """The text of the first match, or an empty string."""
    node = scope.css_first(selector)
    return tidy(node.text()) if node else ""


def paragraphs(node: Node) -> str:
    """The node as plain text, with a line for each paragraph, heading or list entry."""
    markup = (node.html or "").replace("\n", " ").replace("&nbsp;", " ").replace("</td>", " ")
    text = unescape(_ANY_TAG.sub("", _BLOCK_TAG.sub("\n", _UNSEEN.sub("", markup))))
    lines = filter(None, map(str.strip, text.split("\n")))
    return "\n".join(filter(None, map(tidy, lines)))


def attribute(scope: Node, selector: str, name: str) -> str:
    """An attribute of the first match, or an empty string."""
    node = scope.css_first(selector)
    return node.attrs.sget(name).strip() if node else ""


def whole_attribute(node: Node | None, name: str) -> int | None:
    """An attribute that holds a whole number, of a size that a price can have."""
    digits = node.attrs.sget(name) if node else ""
    return int(digits) if digits.isdecimal() and len(digits) < 14 else None


def names(nodes: Iterable[Node]) -> list[str]:
    """The distinct texts, in order."""
    return list(dict.fromkeys(filter(None, [tidy(node.text()) for node in nodes])))


def json_value(text: str | bytes) -> object:
    """None if the text is not JSON."""
    # Pydantic's parser is twice as fast, but refuses the half of an emoji that ends a text cut by Steam.
    for parse in (from_json, json.loads):
        with suppress(ValueError, TypeError, RecursionError):
            return parse(text)
    return None


def json_object(text: str | bytes) -> dict[str, Any] | None:
    value = json_value(text)
    return value if isinstance(value, dict) else None


def _parse(body: bytes) -> Node:
    root = LexborHTMLParser(body, options=LexborDocumentOptions.WO_EVENTS).root
    assert root is not None
    return root


def _is_too_deep(body: bytes) -> bool:
    """Estimate a large page's depth by parsing it in pieces and adding up their depths.

    Counting start and end tags would not do: the parser ignores some end tags, and implies others.
    """
    if body.count(b"<") <= _SAFE_TAG_COUNT:
        return False
    depth = 0
    for piece in _PIECE.finditer(body):
        # Start at head and body, which the parser adds to every piece.
        level = list(_parse(piece[0]).iter())
        while level := [child for node in level for child in node.iter()]:
            depth += 1
            if depth > MAX_NESTING:
                return True
    return False
