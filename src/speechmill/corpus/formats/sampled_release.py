"""A sample of a Common Voice release that is too large to list. Its tables are read as streams."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from speechmill.corpus.folder import Document, Folder
from speechmill.corpus.scan import remembered, stamp_of
from speechmill.corpus.sides import SIDES
from speechmill.corpus.suffixes import stem
from speechmill.corpus.tables.grid import Grid
from speechmill.corpus.tables.text import unquoted_rows
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.seeds import stable_hash

EVERYTHING = "validated.tsv"
LARGE_LIST, LARGEST_LIST = 100e6, 2e9  # bytes of validated.tsv, where a clip takes about 350
Chosen = dict[str, tuple[int, str, str]]  # for each clip: its rank, its table and its line


def is_large(folder: Folder, size: float = LARGE_LIST) -> bool:
    tables = map(folder.document, folder.named(EVERYTHING))
    return sum(table.stored.stat().st_size for table in tables) > size


def sample(
    folder: Folder, sides: Mapping[str, str], limit: int
) -> tuple[dict[str, Grid], dict[str, int]]:
    """Return each table cut down to the clips that the cap would keep, given each table's side.

    Also returns how many clips were passed over in each locale's folder.
    """
    locales: dict[str, dict[str, str]] = defaultdict(dict)
    for table, side in sides.items():
        locales[posixpath.dirname(table)][table] = side
    grids, passed_over = dict[str, Grid](), dict[str, int]()
    for locale, tables in locales.items():
        work = partial(_sample, folder, tables, limit)
        stamps = [stamp_of(folder.document(table).stored) for table in tables]
        key: list[object] = ["lines", limit, folder.seed, tables, stamps]
        source = str(folder.root / min(tables))
        texts, passed_over[locale] = (
            remembered(folder.memory, source, key, work) if folder.memory else work()
        )
        grids |= {name: Grid(folder.root / name, unquoted_rows(texts[name])) for name in tables}
    return grids, passed_over


def _sample(folder: Folder, sides: dict[str, str], limit: int) -> tuple[dict[str, str], int]:
    """Sample one locale. A clip counts on the most held-out side that lists it."""
    held: set[str] = set()
    pools: dict[str, Chosen] = {"test": {}, "val": {}, "train": {}}
    worst = dict.fromkeys(pools, 2**64)
    texts, training = {}, [0]
    for table in sorted(sides, key=lambda table: -SIDES.index(sides[table])):
        part, count = sides[table] or "train", 0
        lines = _lines(folder.document(table))
        _, texts[table] = next(lines)
        for clip, line in lines:
            if clip in held:
                continue
            if part == "train":
                count += 1
            else:
                held.add(clip)
            if (
                part in pools
                and (rank := stable_hash(folder.seed, "cap", stem(clip))) <= worst[part]
            ):
                pools[part].setdefault(clip, (rank, table, line))
                if part != "test" and len(pools[part]) > 2 * limit:
                    pools[part] = _best(pools[part], limit)
                    worst[part] = max(pools[part].values())[0]
        training.append(count)
    chosen = pools["test"] | _best(pools["val"], limit) | _best(pools["train"], limit)
    for table in texts:
        texts[table] += "".join(line for _, own, line in chosen.values() if own == table)
    return texts, max(0, len(held) + max(training) - len(chosen))  # validated.tsv holds train.tsv


def _best(pool: Chosen, limit: int) -> Chosen:
    return dict(sorted(pool.items(), key=lambda item: item[1])[:limit])


def _lines(table: Document) -> Iterator[tuple[str, str]]:
    """Yield each line with the clip that it names, starting with the header."""
    with table.stored.open(encoding="utf-8-sig", errors="replace", newline="\n") as lines:
        header = next(lines, "")
        headings = header.strip().split("\t")
        if not {"path", "client_id"} <= set(headings):
            raise SpeechmillError(f"{table.path}: expected a header with path and client_id")
        yield "", header
        at = headings.index("path")
        for line in lines:
            cells = line.split("\t", at + 1)
            if len(cells) > at and (clip := cells[at].strip()):
                yield clip, line if line.endswith("\n") else f"{line}\n"
