"""What a module in `pages` may add to the rest of the dashboard, beside its `router`.

NAVIGATION = [NavigationEntry("/market", "Market", order=40)]
STYLESHEET = "market.css"
PANELS = [Panel("main", "product/similar.html", read=nearest_games)]
"""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from types import ModuleType
from typing import Literal

from sqlalchemy import Connection

from steamstore.catalogue.search import ProductDetails
from steamstore.config import Config


@dataclass(frozen=True)
class NavigationEntry:
    path: str
    label: str
    order: int


@dataclass(frozen=True)
class Panel:
    """A template that a product's page includes: under the title or the price, or in one of the columns."""

    place: Literal["actions", "price", "main", "aside"]
    template: str
    read: Callable[[Connection, Config, ProductDetails], object] = lambda connection, config, details: details
    """Its result is the template's `panel`. None leaves the panel out."""
    order: int = 50


class Additions:
    def __init__(self, modules: Sequence[ModuleType]) -> None:
        declared = [vars(module) for module in modules]
        entries = [entry for names in declared for entry in names.get("NAVIGATION", ())]
        panels = [panel for names in declared for panel in names.get("PANELS", ())]
        self.navigation: list[NavigationEntry] = sorted(entries, key=attrgetter("order"))
        self.panels: list[Panel] = sorted(panels, key=attrgetter("order"))
        self.stylesheets: list[str] = [names["STYLESHEET"] for names in declared if "STYLESHEET" in names]


def modules_with_routes(package: ModuleType) -> tuple[ModuleType, ...]:
    found = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    modules = (import_module(each.name) for each in found)
    return tuple(module for module in modules if hasattr(module, "router"))
