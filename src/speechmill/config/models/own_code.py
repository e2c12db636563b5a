"""Finds a user's class from the working folder, and hashes its code without running it."""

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
    """Import and return the class that `name` gives as `module:Class`.

    This runs the module's code. So call it only for a name that the user gave, and never for one
    in a model file.
    """
    _module_file(name)  # raises a clear error if the name is malformed or the module is missing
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
    """Return a hash of the code behind `module:Class`. Comments and layout do not count.

    It covers the module, and what that imports from its own package or the working folder.
    """
    first = name.partition(":")[0]
    package = first.partition(".")[0]
    sources: dict[str, str] = {}  # by module, without comments or layout
    waiting = {first: _module_file(name)}
    while waiting:
        module, file = waiting.popitem()
        try:
            tree = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError) as error:
            raise SpeechmillError(f"{file}: {error}") from None
        sources[module] = ast.unparse(tree)
        for other in set(_imported(tree, module, file)) - sources.keys():
            top = other.partition(".")[0]
            is_users_code = top == package or PathFinder.find_spec(top, [os.getcwd()])
            if is_users_code and (found := _file_of(other)):
                waiting[other] = found
    return f"{stable_hash(*sorted(sources.items())):016x}"


def _module_file(name: str) -> Path:
    """Return the file of the module in `module:Class`, or raise an error that says why not."""
    if not NAME.fullmatch(name):
        raise SpeechmillError(
            f"{name!r} should name a module and a class, as in my_module:MyNetwork"
        )
    module = name.partition(":")[0]
    file = _file_of(module)
    if not file:
        raise SpeechmillError(
            f"{name}: there is no {module.replace('.', '/')}.py in {os.getcwd()}, or installed"
        )
    return file


def _file_of(module: str) -> Path | None:
    """Find a module's .py file, if any, without importing it. The working folder comes first."""
    top, *inner = module.split(".")
    spec: ModuleSpec | None = PathFinder.find_spec(top, [os.getcwd()]) or find_spec(top)
    for part in inner:
        places = list(spec.submodule_search_locations or []) if spec else []
        spec = PathFinder.find_spec(part, places)
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _imported(tree: ast.AST, module: str, file: Path) -> Iterator[str]:
    """Yield the full name of all that a module imports, including names that are no modules."""
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                as_written = "." * node.level + (node.module or "")
                base = resolve_name(as_written, package)
                yield base
                yield from (f"{base}.{alias.name}" for alias in node.names)
