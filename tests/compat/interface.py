"""Describes steamstore's public interface, and finds what a description has that today's source lacks.

As a script it imports the steamstore of the working folder, so it runs on the released commit too.
"""

import ast
import functools
import inspect
import json
import sys
import warnings
from importlib import import_module
from pathlib import Path

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def describe():
    return {"names": _names(), "flags": _flags()}


def breaks(description):
    """A line for each thing in the description that a program could no longer use."""
    missing_flags = sorted(set(description["flags"]) - set(_flags()))
    return [*name_breaks(description["names"]), *(f"{flag} is missing" for flag in missing_flags)]


def _flags():
    """A command's flags stand for the parameters of its function, which only Typer calls."""
    from typer.main import get_command

    from steamstore.cli.app import COMMANDS, build

    def walk(path, command):
        yield path
        yield from (
            f"{path} {flag}"
            for each in command.params
            for flag in each.opts + each.secondary_opts
            if flag[0] == "-"
        )
        for name, subcommand in getattr(command, "commands", {}).items():
            yield from walk(f"{path} {name}", subcommand)

    return list(
        walk(
            "steamstore",
            get_command(build([name for name in COMMANDS if Path(f"steamstore/cli/{name}.py").exists()])),
        )
    )


def _names():
    """Maps `module`, `module:name` and `module:Class.attribute` to their parameters, or to None."""
    found = {}
    for path in sorted(Path("steamstore").rglob("*.py")):
        if path.stem == "__main__" or (path.parts[2:3] == ("migrations",) and path.stem != "__init__"):
            continue
        module = import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
        found[module.__name__] = None
        for name in _public([*_defined_names(_tree(module)), *getattr(module, "__all__", ())]):
            value = getattr(module, name)
            is_command = module.__name__ == f"steamstore.cli.{name}"
            found[f"{module.__name__}:{name}"] = None if is_command else parameters(value)
            if inspect.isclass(value) and value.__module__ == module.__name__:
                for attribute in _attributes(value):
                    found[f"{module.__name__}:{name}.{attribute}"] = _member_parameters(value, attribute)
    return found


def name_breaks(names):
    for path, old in names.items():
        module, _, dotted = path.partition(":")
        name, _, attribute = dotted.partition(".")
        try:
            value = getattr(import_module(module), name) if name else import_module(module)
        except (ImportError, AttributeError) as error:
            if not attribute:
                yield f"{path} is missing: {error}"
            continue
        if attribute and not _has(value, attribute):
            yield f"{path} is missing"
        elif old is not None:
            new = _member_parameters(value, attribute) if attribute else parameters(value, ours_only=False)
            function = getattr(value, attribute) if attribute else value
            for problem in signature_breaks(old, new, _renamed_keywords(function)) if new is not None else ():
                yield f"{path} {problem}"


def signature_breaks(old, new, renamed):
    """Each parameter is (name, kind, is required)."""
    kinds = {kind for _, kind, _ in new}
    positions = [name for name, kind, _ in new if kind in POSITIONAL]
    keywords = {name for name, kind, _ in new if "KEYWORD" in kind}
    given = set()
    for place, (name, kind, is_required) in enumerate(old):
        if name.startswith("_") and not is_required:
            continue
        now = renamed.get(name, name)
        if kind.startswith("VAR_"):
            if kind not in kinds:
                yield f"no longer takes *{name}"
        elif "KEYWORD" in kind and now not in keywords and "VAR_KEYWORD" not in kinds:
            yield f"no longer takes {name}"
        elif kind == "POSITIONAL_ONLY" and place < len(positions):
            now = positions[place]
        elif kind in POSITIONAL and positions[place : place + 1] != [now] and "VAR_POSITIONAL" not in kinds:
            yield f"no longer takes {name} as argument {place + 1}"
        if is_required:
            given.add(now)
    yield from (f"now requires {name}" for name, _, is_required in new if is_required and name not in given)


def _renamed_keywords(function):
    from steamstore.compat.finder import table

    is_class = inspect.isclass(function)
    renamed = {}
    for each in (function.__init__, function.__new__) if is_class else (function,):
        start = f"{getattr(each, '__qualname__', '')}("
        # A named tuple's constructor is generated, and has no module of its own.
        home = function if is_class and issubclass(function, tuple) else each
        for old, new in table().get(getattr(home, "__module__", None), {}).items():
            if old.startswith(start):
                renamed[old[len(start) : -1]] = new
    return renamed


def parameters(value, *, ours_only=True):
    if not (inspect.isroutine(value) or inspect.isclass(value)):
        return None
    if ours_only and not str(getattr(value, "__module__", "")).startswith("steamstore"):
        return None
    try:
        declared = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        (each.name, each.kind.name, each.default is each.empty and not each.kind.name.startswith("VAR_"))
        for each in declared
    ]


def _member_parameters(owner, name):
    found = parameters(getattr(owner, name, None), ours_only=False)
    return found and [each for each in found if each[0] != "self"]


def _has(owner, name):
    fields = [*getattr(owner, "model_fields", ()), *getattr(owner, "__dataclass_fields__", ())]
    return name in _attributes(owner) or name in fields or name in dir(owner)


@functools.cache
def _attributes(cls):
    """What our classes among its ancestors declare, or assign to `self`."""
    names = []
    for ancestor in cls.__mro__:
        if ancestor.__module__.startswith("steamstore"):
            for node in _tree(sys.modules[ancestor.__module__]).body:
                if isinstance(node, ast.ClassDef) and node.name == ancestor.__name__:
                    names += _defined_names(node)
                    names += [each.attr for each in ast.walk(node) if _is_assigned_to_self(each)]
    return _public(names)


def _is_assigned_to_self(node):
    is_assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    return is_assigned and getattr(node.value, "id", None) == "self"


def _defined_names(scope):
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not _is_type_variable(node.value):
            for target in getattr(node, "targets", None) or [node.target]:
                yield from (
                    each.id for each in getattr(target, "elts", [target]) if isinstance(each, ast.Name)
                )


def _is_type_variable(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("TypeVar", "ParamSpec")


def _public(names):
    return sorted({name for name in names if not name.startswith("_")})


@functools.cache
def _tree(module):
    return ast.parse(Path(module.__file__).read_bytes())


if __name__ == "__main__":
    sys.path[0] = str(Path.cwd())
    warnings.simplefilter("ignore")
    json.dump(describe() if sys.argv[1] == "describe" else breaks(json.load(sys.stdin)), sys.stdout)
