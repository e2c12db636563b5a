"""Finds a user's class from the working folder, and knows its code without running it."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.seeds import stable_hash

NAME = re.compile(r"\w+(\.\w+)*:\w+")


def import_class(name: str) -> Any:
    """Only ever for a name that the user gave, and never for one in a model file."""
    _module_file(name)
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    module, _, attribute = name.partition(":")
    try:
        found = getattr(__import__(module, fromlist=[attribute]), attribute, None)
    except ImportError as error:
        raise SpeechmillError(f"{name}: {error}") from None
    if not callable(found):
        raise SpeechmillError(f"{name}: {module} has no class {attribute}")
    return found


@cache
def code_hash(name: str) -> str:
    """Of the module, and of what it imports from its own package or the working folder.

    Comments and layout do not count.
    """
    first = name.partition(":")[0]
    trees, waiting = dict[str, str](), {first: _module_file(name)}
    while waiting:
        module, file = waiting.popitem()
        try:
            tree = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError) as error:
            raise SpeechmillError(f"{file}: {error}") from None
        trees[module] = ast.unparse(tree)
        for other in set(_imported(tree, module, file)) - trees.keys():
            top = other.partition(".")[0]
            is_own = top == first.partition(".")[0] or PathFinder.find_spec(top, [os.getcwd()])
            if is_own and (found := _file_of(other)):
                waiting[other] = found
    return f"{stable_hash(*sorted(trees.items())):016x}"


def _module_file(name: str) -> Path:
    if not NAME.fullmatch(name):
        raise SpeechmillError(
            f"{name!r} should name a module and a class, as in my_module:MyNetwork"
        )
    if not (file := _file_of(module := name.partition(":")[0])):
        raise SpeechmillError(
            f"{name}: there is no {module.replace('.', '/')}.py in {os.getcwd()}, or installed"
        )
    return file


def _file_of(module: str) -> Path | None:
    top, *inner = module.split(".")
    spec: ModuleSpec | None = PathFinder.find_spec(top, [os.getcwd()]) or find_spec(top)
    for part in inner:
        places = list(spec.submodule_search_locations or []) if spec else []
        spec = PathFinder.find_spec(part, places)
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _imported(tree: ast.AST, module: str, file: Path) -> Iterator[str]:
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                yield (base := resolve_name("." * node.level + (node.module or ""), package))
                yield from (f"{base}.{alias.name}" for alias in node.names)
