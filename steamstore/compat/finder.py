"""Applies moved.txt as modules are imported, so that no module mentions the names that it once had."""

import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, ModuleType
from typing import Any

from steamstore.compat import warn
from steamstore.compat.aliases import add_aliases

Table = dict[str, dict[str, str]]


def read_table(text: str) -> Table:
    """For each module, where its names went. The name "" stands for the module itself."""
    table: Table = {}
    for line in text.splitlines():
        if line and not line.startswith("#"):
            old, new = map(str.strip, line.split("->"))
            module, _, name = old.partition(":")
            table.setdefault(module, {})[name] = new
    return table


@cache
def table() -> Table:
    # The loader reads from an egg too, and importlib.resources would take longer to import than all of this.
    loader: Any = __spec__.loader
    return read_table(loader.get_data(os.path.join(os.path.dirname(__file__), "moved.txt")).decode())  # noqa: PTH118, PTH120


class Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("steamstore.") or name not in table():
            return None
        # The scrapyd runner swaps this package for the one in an egg, which may be of any version.
        if getattr(sys.modules.get(__name__), "Finder", None) is not Finder:
            return None
        moves = table()[name]
        spec: Any = PathFinder.find_spec(name, path)
        # A folder that holds only a stale __pycache__ has a spec too, but no origin.
        if spec and spec.origin:
            spec.loader = _ExistingModuleLoader(spec.loader, moves)
            return spec  # type: ignore[no-any-return]
        is_package = any(other.startswith(f"{name}.") for other in table())
        return ModuleSpec(name, _RemovedModuleLoader(moves), is_package=is_package)  # type: ignore[arg-type]


class _ExistingModuleLoader:
    def __init__(self, loader: Any, moves: dict[str, str]) -> None:
        self._loader, self._moves = loader, moves

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        add_aliases(module, self._moves)


class _RemovedModuleLoader:
    def __init__(self, moves: dict[str, str]) -> None:
        self._moves = moves

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        warn(module.__name__, self._moves.get("", ""))
        add_aliases(module, self._moves)

    def get_code(self, name: str) -> CodeType:
        """What `python -m` runs."""
        if not (new := self._moves.get("")):
            raise ImportError(f"{name} is not a program")
        source = f"import runpy; runpy.run_module({new!r}, run_name='__main__', alter_sys=True)"
        return compile(source, name, "exec")


def install() -> None:
    sys.meta_path.insert(0, Finder())
