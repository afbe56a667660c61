"""Facts other than prices that change with the date, such as a title or a bundle's contents."""

from copy import copy
from dataclasses import dataclass
from datetime import date
from typing import Any

from steamstore.items import Kind, ProductKey
from steamstore.sandbox.models import SandboxProduct

_DAYS_EACH = 28
_SHARED_WITH_OWN_SUB = {"title", "developers", "publishers", "platforms"}


@dataclass(slots=True)
class Alternation:
    """Swaps a field between two values. The product itself is edited, so that it always holds the truth."""

    product: SandboxProduct
    field: str
    other_value: object
    offset: int
    is_swapped: bool = False

    def move_to(self, day: date) -> None:
        if self.is_swapped != bool((day.toordinal() + self.offset) // _DAYS_EACH % 2):
            value = getattr(self.product, self.field)
            setattr(self.product, self.field, self.other_value)
            self.other_value, self.is_swapped = value, not self.is_swapped


def alternations(
    row: dict[str, Any], apps: list[SandboxProduct], products: dict[ProductKey, SandboxProduct]
) -> list[Alternation]:
    """What one of catalogue.toml's `changes` takes, or nothing if the catalogue is too small for it."""
    field, (first, second), offset = row["field"], row["values"], row["offset"]
    if "bundle" in row:
        if max(second) >= len(apps):
            return []
        bundle = products[ProductKey(Kind.BUNDLE, row["bundle"])]
        added = (apps[rank] for rank in second if rank not in first)
        return [
            Alternation(bundle, field, [apps[rank].key for rank in second], offset),
            *(Alternation(app, "other_offers", [*app.other_offers, bundle.key], offset) for app in added),
        ]
    if row["app"] >= len(apps):
        return []
    changed = [app := apps[row["app"]]]
    if app.own_sub and field in _SHARED_WITH_OWN_SUB:
        changed.append(products[app.own_sub])
    for product in changed:
        setattr(product, field, copy(first))
    return [Alternation(product, field, copy(second), offset) for product in changed]
