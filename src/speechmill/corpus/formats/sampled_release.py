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
    """Tell whether a release's `validated.tsv` files together hold more than `size` bytes."""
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
    grids: dict[str, Grid] = {}
    passed_over: dict[str, int] = {}
    for locale, tables in locales.items():
        work = partial(_sample, folder, tables, limit)
        stamps = [stamp_of(folder.document(table).stored) for table in tables]
        key: list[object] = ["lines", limit, folder.seed, tables, stamps]
        source = str(folder.root / min(tables))
        texts, count = remembered(folder.memory, source, key, work) if folder.memory else work()
        passed_over[locale] = count
        grids |= {name: Grid(folder.root / name, unquoted_rows(texts[name])) for name in tables}
    return grids, passed_over


def _sample(folder: Folder, sides: dict[str, str], limit: int) -> tuple[dict[str, str], int]:
    """Return the text of each of a locale's tables, cut down, and how many clips were passed over.

    All test clips are kept, and the `limit` of lowest rank for each of validation and training.
    A clip counts on the most held-out side that lists it.
    """
    held_out: set[str] = set()
    pools: dict[str, Chosen] = {"test": {}, "val": {}, "train": {}}
    worst_rank = dict.fromkeys(pools, 2**64)  # that could still be chosen
    texts: dict[str, str] = {}
    training_clips = 0
    for table in sorted(sides, key=lambda table: -SIDES.index(sides[table])):
        part = sides[table] or "train"
        count = 0
        lines = _lines(folder.document(table))
        _, header = next(lines)
        texts[table] = header
        for clip, line in lines:
            if clip in held_out:
                continue
            if part == "train":
                count += 1
            else:
                held_out.add(clip)
            if part not in pools:
                continue
            rank = stable_hash(folder.seed, "cap", stem(clip))
            if rank > worst_rank[part]:
                continue
            pools[part].setdefault(clip, (rank, table, line))
            if part != "test" and len(pools[part]) > 2 * limit:  # prune, to bound the memory
                pools[part] = _best(pools[part], limit)
                worst_rank[part] = max(pools[part].values())[0]
        training_clips = max(training_clips, count)  # no sum, as validated.tsv holds train.tsv
    chosen = pools["test"] | _best(pools["val"], limit) | _best(pools["train"], limit)
    for table in texts:
        texts[table] += "".join(line for _, source, line in chosen.values() if source == table)
    return texts, max(0, len(held_out) + training_clips - len(chosen))


def _best(pool: Chosen, limit: int) -> Chosen:
    """Return the `limit` clips of lowest rank."""
    return dict(sorted(pool.items(), key=lambda item: item[1])[:limit])


def _lines(table: Document) -> Iterator[tuple[str, str]]:
    """Yield the clip that each line names, and the line. The header comes first, with ""."""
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
