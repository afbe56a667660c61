"""The items that pipelines and feed exports get: App, Bundle and Sub, and a plain Result for all else."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any

from itemadapter import ItemAdapter
from itemadapter.adapter import AdapterInterface
from scrapy.settings import BaseSettings

from steamstore import settings as project
from steamstore.items import Kind, Listing, PriceClaim, Product
from steamstore.worker.work import Result

PRODUCT_FIELDS = tuple(each.name for each in fields(Product))
_PRODUCT_ATTRIBUTES = frozenset((*PRODUCT_FIELDS, "key"))
_RESULT_FIELDS = tuple(each.name for each in fields(Result))


@dataclass(slots=True, kw_only=True)
class ProductItem(Result):
    """Has every field of Product, as an attribute and as a key. Setting one changes what is stored."""

    listing: Listing | None = None
    """Set if a sweep found the product. The sweep's own result follows, and stores all its listings."""

    @property
    def product(self) -> Product | None:
        if self.listing:
            return self.listing.product
        return next((scan.product for scan in self.scans if scan.product), None)

    def __getattr__(self, name: str) -> Any:
        if name in _PRODUCT_ATTRIBUTES:
            return getattr(self.product, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(self.product if name in _PRODUCT_ATTRIBUTES else self, name, value)

    def __getitem__(self, name: str) -> Any:
        return ResultAdapter(self)[name]

    def __setitem__(self, name: str, value: object) -> None:
        ResultAdapter(self)[name] = value


class App(ProductItem):
    __slots__ = ()


class Bundle(ProductItem):
    __slots__ = ()


class Sub(ProductItem):
    __slots__ = ()


_ITEM_CLASSES = {Kind.APP: App, Kind.BUNDLE: Bundle, Kind.SUB: Sub}


def items_of(result: Result, with_listings: bool) -> Iterator[Result]:
    """An item for each listing would slow a sweep down, so they are made only if someone will read them."""
    for listing in (each for sweep in result.sweeps for each in sweep.listings) if with_listings else ():
        if listing.product and listing.product.title:
            if listing.price_claim is PriceClaim.DOUBTFUL:
                listing.product.price_final = listing.product.price_regular = None
            yield _ITEM_CLASSES[listing.key.kind](work=result.work, listing=listing)
    product = next((scan.product for scan in result.scans if scan.product), None)
    if product and type(result) is Result:
        result = _ITEM_CLASSES[product.kind](**{name: getattr(result, name) for name in _RESULT_FIELDS})
    yield result


def has_user_pipelines(settings: BaseSettings) -> bool:
    return not settings.getdict("ITEM_PIPELINES").keys() <= project.ITEM_PIPELINES.keys()


def _products(result: Result) -> list[Product]:
    listings = (listing for sweep in result.sweeps for listing in sweep.listings)
    return [
        *filter(None, (scan.product for scan in result.scans)),
        *filter(None, (each.product for each in listings)),
    ]


_SUMMARIES: dict[str, Callable[[Result], object]] = {
    "products": _products,
    "statuses": lambda result: {str(scan.key): scan.status.value for scan in result.scans},
    "discovered": lambda result: [str(key) for key in result.discovered],
    "error": lambda result: result.error,
}


class ResultAdapter(AdapterInterface):
    """A live view of an item: its product's fields if it has one, and a summary of what was found."""

    def __init__(self, item: Result) -> None:
        super().__init__(item)
        self._product = item.product if isinstance(item, ProductItem) else None
        self._fields = PRODUCT_FIELDS if self._product else ()

    @classmethod
    def is_item_class(cls, item_class: type) -> bool:
        return issubclass(item_class, Result)

    def __getitem__(self, name: str) -> Any:
        if name in self._fields:
            return getattr(self._product, name)
        return self.item.extra[name] if name in self.item.extra else _SUMMARIES[name](self.item)

    def __setitem__(self, name: str, value: object) -> None:
        if name in self._fields:
            setattr(self._product, name, value)
        else:
            self.item.extra[name] = value

    def __delitem__(self, name: str) -> None:
        """A product's field goes back to not being stated."""
        if self._product and name in self._fields:
            self[name] = getattr(Product(kind=self._product.kind, id=self._product.id, title=""), name)
        elif name not in _SUMMARIES:
            del self.item.extra[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys((*self._fields, *_SUMMARIES, *self.item.extra)))

    def __len__(self) -> int:
        return sum(1 for _ in self)


ItemAdapter.ADAPTER_CLASSES = deque([ResultAdapter, *ItemAdapter.ADAPTER_CLASSES])
