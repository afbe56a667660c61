"""Where a job may go: the hosts that are allowed, and the links that are in its scope."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import ProductKey
from steamstore.jobs.records import JobScope, OpenJob
from steamstore.jobs.review_addresses import ReviewAddress, review_address
from steamstore.steam.addresses import STORE_HOST, product_key, product_path
from steamstore.steam.document import Document, attribute
from steamstore.steam.links import LinkExtractor, drawn_products
from steamstore.storage.schema.columns import URL_LENGTH

_PORTS = {"http": 80, "https": 443}
# Parsers disagree on where the host ends in an address that holds one of these.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
_KEPT_AS_WRITTEN = "%/?!$&'()*+,;=:@[]"
_STORE_NOISE = re.compile(r"(?:snr|ser|cc|l|curator_clanid|utm_\w+)(?:=|$)")


class UrlPolicy:
    def __init__(self, config: Config) -> None:
        self._store, self._is_demo = config.store_url, config.is_demo
        self._store_place = _place(urlsplit(config.store_url))
        self._hosts = {_read_host(entry) for entry in config.job_hosts}
        self._links = LinkExtractor(config.store_url, config.allowlist)

    def is_store(self, url: str) -> bool:
        return url.startswith(self._store + "/")

    def product_at(self, url: str) -> ProductKey | None:
        return product_key(url) if self.is_store(url) else None

    def reviews_at(self, url: str) -> ReviewAddress | None:
        # The demo's store has a new address each time that it starts.
        return review_address(url) if self.is_store(url) or self._is_demo else None

    def seed(self, typed: str) -> str:
        """The address that someone typed, which may be a path on the store."""
        address = typed.strip()
        address = f"//{address}" if address.lower().startswith(STORE_HOST) else address
        try:
            return self.identity(self.resolve(address, self._store if address.startswith("/") else ""))
        except InputError as error:
            raise InputError(f"url: {error}") from None

    def resolve(self, address: str, base: str = "") -> str:
        """The absolute address, rebuilt from the very parts that were checked, or else an InputError."""
        if len(address) > URL_LENGTH:
            raise InputError(f"the address is longer than {URL_LENGTH:,} characters")
        try:
            parts = urlsplit(urljoin(base, address))
            is_web = parts.scheme in _PORTS and parts.hostname and parts.port != 0
        except ValueError:
            is_web = False
        if not is_web or _UNSAFE.search(address):
            raise InputError("the address is not a valid one that starts with http:// or https://")
        if "@" in parts.netloc:
            raise InputError("the address may not hold a user name or password")
        path = quote(_without_dots(parts.path), safe=_KEPT_AS_WRITTEN)
        query = quote(parts.query, safe=_KEPT_AS_WRITTEN)
        url = self._origin(parts) + path + (f"?{query}" if query else "")
        if len(url) > URL_LENGTH:
            raise InputError(f"the address is longer than {URL_LENGTH:,} characters once encoded")
        return url

    def check_host(self, url: str) -> None:
        """For an address that was resolved elsewhere, perhaps under other settings."""
        if not self.is_store(url) and self._origin(urlsplit(url)) == self._store:
            raise InputError(f"this worker's store is {self._store}")

    def links(self, job: OpenJob, document: Document, url: str) -> list[str]:
        """The pages in the job's scope that the page at `url` leads to."""
        found = dict.fromkeys(self._anchors(document, url))
        if self.is_store(url):
            found.update(dict.fromkeys(self._store + product_path(key) for key in drawn_products(document)))
        if job.scope is JobScope.PREFIX:
            prefix = _prefix_of(job.url)
            return [link for link in found if _host_and_path(link).startswith(prefix)]
        paths = (self._links.canonical(link) for link in found if self.is_store(link))
        return [self._store + path for path in dict.fromkeys(paths) if path]

    def _anchors(self, document: Document, url: str) -> Iterator[str]:
        with suppress(ValueError):
            url = urljoin(url, attribute(document.root, "base[href]", "href"))
        for href in dict.fromkeys(node.attrs.sget("href").strip() for node in document.root.css("a, area")):
            if href and not href.startswith("#"):
                with suppress(InputError):
                    yield self.identity(self.resolve(href, url))

    def _origin(self, parts: SplitResult) -> str:
        scheme, host, port = _place(parts)
        is_usual_port = port == _PORTS[scheme]
        if (scheme, host, port) == self._store_place or (host == STORE_HOST and is_usual_port):
            return self._store
        authority = (f"[{host}]" if ":" in host else host) + ("" if is_usual_port else f":{port}")
        if not self._hosts & {(host, port), (host, None)}:
            raise InputError(
                f"{scheme}://{authority[:100]} is neither the store nor a host in STEAMSTORE_JOB_HOSTS"
            )
        return f"{scheme}://{authority}"

    def identity(self, url: str) -> str:
        """One address for each of the store's pages, which are linked with slugs and tracking codes."""
        if not self.is_store(url):
            return url
        if reviews := review_address(url):
            return self._store + reviews.path
        path, _, query = url.removeprefix(self._store).partition("?")
        if key := product_key(path):
            return self._store + product_path(key)
        kept = "&".join(part for part in query.split("&") if part and not _STORE_NOISE.match(part))
        return self._store + (f"{path}?{kept}" if kept else self._links.canonical(path) or path)


def _place(parts: SplitResult) -> tuple[str, str, int]:
    return parts.scheme, parts.hostname or "", parts.port or _PORTS[parts.scheme]


def _read_host(entry: str) -> tuple[str, int | None]:
    with suppress(ValueError):
        parts = urlsplit(entry if "//" in entry else f"//{entry}")
        if parts.hostname and not parts.path.strip("/") and not {"@", "*"} & set(entry):
            return parts.hostname, parts.port or _PORTS.get(parts.scheme)
    raise InputError("STEAMSTORE_JOB_HOSTS must list hosts, as in example.com,docs.example.com:8443")


def _without_dots(path: str) -> str:
    """As the server will read it, so that `/docs/%2e%2e/` does not pass for a page under `/docs/`."""
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        plain = segment.lower().replace("%2e", ".")
        if plain == "..":
            del kept[-1:]
        elif plain != ".":
            kept.append(segment)
    return "/" + "/".join(kept)


def _host_and_path(url: str) -> str:
    return url.partition("://")[2].partition("?")[0].removesuffix("/") + "/"


def _prefix_of(seed: str) -> str:
    """`/docs`, `/docs/` and `/docs/index.html` all stand for the folder `/docs/`."""
    folder, _, name = seed.partition("?")[0].rpartition("/")
    return _host_and_path(folder if re.search(r"\.[A-Za-z]{2,5}$", name) else seed)
