"""Old names that stand for new ones, in modules, classes and calls. Each use gives a warning."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce, wraps
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar

from steamstore.compat import warn


def add_aliases(module: ModuleType, moves: dict[str, str]) -> None:
    """`moves` is the module's part of the table."""
    names = {}
    for old, new in moves.items():
        path, _, keyword = old.removesuffix(")").partition("(")
        *classes, name = path.split(".")
        if not classes and not keyword:
            names[name] = new
            continue
        # A line about something that has moved again must not stop the import. The tests report it.
        with suppress(AttributeError, KeyError):
            owner = reduce(getattr, classes, module)
            if keyword:
                _accept_keyword(owner, name, keyword, new)
            else:
                setattr(owner, name, _AttributeAlias(old, new))
    if names:
        vars(module)["_moved_names"] = names
        module.__class__ = _ModuleWithAliases


def _locate(target: str) -> tuple[ModuleType, str]:
    module, _, name = target.partition(":")
    return import_module(module), name


class _ModuleWithAliases(ModuleType):
    """Setting is passed on too, so that patching an old name reaches the code that uses it."""

    _moved_names: dict[str, str]
    _replaced: ClassVar[dict[str, list[Any]]] = {}

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            successor = self._moved_names.get("")
            names = [*vars(self), *self._moved_names, *(vars(import_module(successor)) if successor else ())]
            return [each for each in names if each and not each.startswith("_")]
        if not (target := self._target(name)):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        value = getattr(*_locate(target))
        if name in self._moved_names:
            warn(f"{self.__name__}.{name}", target)
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        is_submodule = isinstance(value, ModuleType) and value.__name__ == f"{self.__name__}.{name}"
        if not is_submodule and (target := self._target(name)):
            module, name = _locate(target)
            if hasattr(module, name):
                self._replaced.setdefault(target, []).append(getattr(module, name))
            setattr(module, name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        # mock and pytest undo a patch by deleting it, as they take the name for an inherited one.
        if (target := self._target(name)) and self._replaced.get(target):
            setattr(*_locate(target), self._replaced[target].pop())
        else:
            super().__delattr__(name)

    def _target(self, name: str) -> str | None:
        if name in vars(self) or name.startswith("__"):
            return None
        successor = self._moved_names.get("")
        return self._moved_names.get(name) or (successor and f"{successor}:{name}")


class _AttributeAlias:
    """Stands for another attribute, or for a function or property that is defined outside the class."""

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new

    def __get__(self, instance: object, owner: type) -> Any:
        warn(self._old, self._new)
        if ":" not in self._new:
            return getattr(owner if instance is None else instance, self._new)
        value = getattr(*_locate(self._new))
        return value.__get__(instance, owner) if hasattr(value, "__get__") else value

    def __set__(self, instance: object, value: object) -> None:
        warn(self._old, self._new)
        if ":" in self._new:
            getattr(*_locate(self._new)).__set__(instance, value)
        else:
            setattr(instance, self._new, value)


def _accept_keyword(owner: Any, name: str, old: str, new: str) -> None:
    declared = vars(owner)[name]
    function: Callable[..., Any] = getattr(declared, "__func__", declared)

    @wraps(function)
    def renaming(*args: Any, **kwargs: Any) -> Any:
        if old in kwargs:
            warn(f"the argument {old} of {function.__qualname__}", new)
            kwargs[new] = kwargs.pop(old)
        return function(*args, **kwargs)

    # A class method or a static one stays so.
    setattr(owner, name, renaming if declared is function else type(declared)(renaming))
