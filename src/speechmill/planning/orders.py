"""Writes orders: files that tell jobs what to do, and that are named after their contents.

A job's orders are its inputs. New settings, recordings or code make a new file, which Snakemake
sees with or without its own metadata; a dry run or an edit cannot change a running job's orders.
"""

import json
import os
import re
from functools import cache
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from speechmill.planning.plan import Plan

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(r"^\s*from speechmill\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
# They carry settings and files around but decide no result, and every stage imports them.
PLUMBING = {"errors", "job", "layout", "machine", "settings"}


class OrderBook:
    def __init__(self, plan: Plan, scripts: Path) -> None:
        self.plan, self.scripts = plan, scripts

    def stage(self, key: str, **settings: object) -> None:
        """An order with the hash of the code behind the script that `key` starts with."""
        script = self.scripts / f"{key.partition('.')[0]}.py"
        self.listing(key, code=code_hash(script), **settings)

    def listing(self, key: str, **content: object) -> None:
        data = json.dumps(content, default=vars, separators=(",", ":")).encode()
        self.plan.orders[key] = f"{key}-{xxh3_64_hexdigest(data)}.json"
        if not (path := self.plan.order(key)).exists():
            replace_file(path, data)


def replace_file(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{os.getpid()}.draft")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@cache
def code_hash(script: Path) -> str:
    """Covers the script and every library module that it imports, however indirectly."""
    files = [script]
    for file in files:
        files += [used for used in _imports(file) if used not in files]
    return xxh3_64_hexdigest(b"".join(map(_read, files)))


@cache
def _read(file: Path) -> bytes:
    return file.read_bytes()


@cache
def _imports(file: Path) -> list[Path]:
    found = []
    for module, names in IMPORT.findall(_read(file).decode() if file.suffix == ".py" else ""):
        base = PACKAGE.joinpath(*module.split("."))
        if base.is_dir():
            found += [base / "__init__.py", *(base / f"{n}.py" for n in re.findall(r"\w+", names))]
        elif module not in PLUMBING:
            found.append(base.with_suffix(".py"))
    found.append(file.with_suffix(".html"))  # its template
    return [path for path in dict.fromkeys(found) if path != file and path.exists()]
