"""A page as one WARC response record. Only this module needs warcio."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from http.client import responses
from io import BytesIO
from typing import Any

from warcio.recordloader import ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from steamstore.errors import ArchiveError
from steamstore.items import ProductKey
from steamstore.steam.addresses import read_reference
from steamstore.steam.countries import country_code
from steamstore.steam.response import Page, Purpose
from steamstore.steam.routes.sources import SOURCES
from steamstore.text import cause, printable

# Cookies are private, and the others describe a body that has since been decoded.
_LEFT_OUT = frozenset({"set-cookie", "content-encoding", "transfer-encoding", "content-length"})


def _read_keys(text: str) -> list[ProductKey]:
    return [read_reference(word) for word in text.split()]


def _read_purpose(text: str) -> str:
    return text if text in SOURCES.keys() - set(Purpose) else Purpose(text)


# The attributes of a Page that WARC has no field for, and how each is read.
_FIELDS: dict[str, Callable[[str], Any]] = {
    "purpose": _read_purpose,
    "day": date.fromisoformat,
    "price_day": date.fromisoformat,
    "country": country_code,
    "asked": _read_keys,
    "is_recheck": "true".__eq__,
    "controls": _read_keys,
    "spider": str,
    "worker": str,
    "is_early": "true".__eq__,
    "guard_share": float,
    "distrusted": str.split,
    "was_read": "true".__eq__,
    "was_priced": "true".__eq__,
    "imports": int,
}


def encode(page: Page) -> bytes:
    headers = [(name, printable(value)) for name, value in page.headers if name.lower() not in _LEFT_OUT]
    headers.append(("Content-Length", str(len(page.body))))
    status = f"{page.status} {responses.get(page.status, 'Unknown')}"
    fields = {_field(name): text for name in _FIELDS if (text := _written(getattr(page, name)))}
    output = BytesIO()
    writer = WARCWriter(output, gzip=False)
    record = writer.create_warc_record(
        page.url,
        "response",
        payload=BytesIO(page.body),
        length=len(page.body),
        http_headers=StatusAndHeaders(status, headers, protocol="HTTP/1.1"),
        warc_headers_dict={"WARC-Date": f"{page.fetched_at.isoformat()}Z", **fields},
    )
    writer.write_record(record)
    return output.getvalue()


def decode(content: bytes) -> Page:
    if not content.startswith(b"WARC/"):
        raise ArchiveError("it is not a WARC record")
    try:
        record = ArcWarcRecordLoader().parse_record_stream(BytesIO(content), known_format="warc")
        header = record.rec_headers.get_header
        if record.rec_type != "response" or not header(_field("purpose")):
            raise ArchiveError("it is a WARC record, but not one of steamstore's pages")
        body = record.raw_stream.read()
        if len(body) != record.payload_length:
            raise ArchiveError("the record is cut short")
        page = Page(
            url=header("WARC-Target-URI"),
            status=int(record.http_headers.get_statuscode()),
            headers=record.http_headers.headers,
            body=body,
            fetched_at=_moment(header("WARC-Date")),
            **{name: read(text) for name, read in _FIELDS.items() if (text := header(_field(name)))},
        )
    except ArchiveError:
        raise
    except Exception as error:
        # warcio's errors have no common base.
        raise ArchiveError(f"the record is damaged: {cause(error)}") from None
    if page.purpose is Purpose.SCAN and len(page.asked) != 1:
        raise ArchiveError("the record does not name the product that was asked for")
    return page


def _moment(text: str) -> datetime:
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z").astimezone(UTC).replace(tzinfo=None)


def _field(name: str) -> str:
    return "Steamstore-" + name.title().replace("_", "-")


def _written(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value))
    if value is True:
        return "true"
    return "" if value is False or (isinstance(value, int) and not value) else printable(str(value))
