"""Writes an audit's replies to a zip for a bug report, with anything that identifies a person removed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from steamstore.archive.warc import encode
from steamstore.steam.response import Page
from steamstore.text import redact

# A proxy may add any other header, with the user's name or address in it.
_HEADERS = frozenset({"content-type", "location", "date", "age", "cache-control", "last-modified"})
# JSON is found bare, inside a string, and inside an attribute.
_QUOTE = rb"""\\*(?:["']|&quot;)"""
_NAME = (
    rb"(?:session_?id|steam_?id|account_?id|webapi_token|access_token|miniprofile|persona_?name"
    rb"|account_name|profile_?url|avatar)\w{0,20}"
)
_TEXT = rb"(?![,}\s])(?:(?!%s)[^<>\n]){1,2000}(?=%s)" % (_QUOTE, _QUOTE)
_PRIVATE = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (rb'(data-userinfo=)"[^"]*"', rb'\1"{}"'),
        # A value as text, as a number, in a form, and in an address.
        (rb"(%s(?:%s)?\s*[:=]\s*(?:%s){1,2})%s" % (_NAME, _QUOTE, _QUOTE, _TEXT), rb"\g<1>0"),
        (rb"(%s(?:%s)?\s*[:=]\s*)[0-9]+\b" % (_NAME, _QUOTE), rb"\g<1>0"),
        (rb'(name="%s"\s+value=")[^"]+' % _NAME, rb"\g<1>0"),
        (rb"([?&;]%s=)[\w%%.-]+" % _NAME, rb"\g<1>0"),
        (rb"(steamcommunity\.com(?:\\*/|%2F)(?:id|profiles)(?:\\*/|%2F))[\w-]+", rb"\g<1>0"),
        (rb"(?<![0-9])7656(?:119|120)[0-9]{10}(?![0-9])", rb"0"),
    )
]


def write_report(file: BinaryIO, summary: str, replies: Sequence[tuple[Page, str]]) -> None:
    """`replies` pairs each page with the JSON of what was read from it."""
    with ZipFile(file, "w", ZIP_DEFLATED) as report:
        report.writestr("audit.json", anonymous(summary.encode()))
        for number, (page, reading) in enumerate(replies, 1):
            headers = [
                (name, anonymous(redact(value).encode()).decode())
                for name, value in page.headers
                if name.lower() in _HEADERS
            ]
            shown = replace(page, url=redact(page.url), headers=headers, body=anonymous(page.body))
            report.writestr(f"{number:03}-{page.purpose}.warc", encode(shown))
            report.writestr(f"{number:03}-{page.purpose}.json", anonymous(reading.encode()))


def anonymous(content: bytes) -> bytes:
    """Session ids, account ids and profile links become 0, which leaves HTML and JSON well formed."""
    for pattern, replacement in _PRIVATE:
        content = pattern.sub(replacement, content)
    return content
