"""Styles, the script and banners."""

from functools import cache
from importlib.resources import files
from zlib import crc32

from fastapi import APIRouter, HTTPException, Response

from steamstore.catalogue.search import Change, ProductSummary, product_record
from steamstore.items import Kind, ProductKey
from steamstore.sandbox.banners import BANNER_ORIGIN, banner_svg
from steamstore.web.context import ProductId, TheConfig, TheDatabase

router = APIRouter()

# Not `mimetypes`: Windows lets any program redefine these.
_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@cache
def static_address(name: str) -> str:
    """An address that changes with the file, so that browsers may cache it for good."""
    return f"/static/{name}?v={crc32(_static_files()[name]):08x}"


def static_text(name: str) -> str:
    return _static_files()[name].decode()


def banner_address(product: ProductSummary | Change) -> str | None:
    if is_invented(product):
        return f"/banners/{product.kind}/{product.id}.svg"
    return product.banner_url if is_web_address(product.banner_url) else None


def is_web_address(url: str | None) -> bool:
    """Whether a stored address is safe to link to. A `javascript:` one is not."""
    return (url or "").lower().startswith(("https://", "http://"))


def is_invented(product: ProductSummary | Change) -> bool:
    return (product.banner_url or "").startswith(f"{BANNER_ORIGIN}/")


@router.get("/static/{name}")
async def static_file(name: str) -> Response:
    if name not in _static_files():
        raise HTTPException(404)
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(_static_files()[name], headers=headers, media_type=_TYPES[name.rpartition(".")[2]])


@router.get("/favicon.ico")
async def favicon() -> Response:
    return await static_file("icon.svg")


@router.get("/banners/{kind}/{id}.svg")
def invented_banner(config: TheConfig, database: TheDatabase, kind: Kind, id: ProductId) -> Response:
    product = database.read(product_record, config, ProductKey(kind, id))
    if not (product and is_invented(product)):
        raise HTTPException(404)
    headers = {"Cache-Control": "private, max-age=3600"}
    return Response(banner_svg(product.key, product.title), headers=headers, media_type=_TYPES["svg"])


@cache
def _static_files() -> dict[str, bytes]:
    folder = files("steamstore.web").joinpath("static")
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name.endswith(tuple(_TYPES))}
