"""A page, parsed once."""

from selectolax.lexbor import LexborHTMLParser

MAX_PAGE_BYTES = 10 * 1024 * 1024


class Document:
    def __init__(self, body: bytes) -> None:
        self.body = body
        self.tree = LexborHTMLParser(body)


def parse_html(body: bytes) -> Document:
    return Document(body)


def page_title(document: Document) -> str | None:
    node = document.tree.css_first("title")
    return " ".join(node.text().split()) or None if node else None
