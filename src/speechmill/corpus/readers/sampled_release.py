"""A sample of a Common Voice release that is too large to list. Its tables are read as streams."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from speechmill.corpus.folder import Folder
from speechmill.corpus.recording import OVER_THE_CAP, Recording
from speechmill.corpus.scan import remembered, stamp_of
from speechmill.corpus.suffixes import is_audio, stem
from speechmill.corpus.words import HELD_OUT
from speechmill.errors import SpeechmillError
from speechmill.seeds import stable_hash

Row = tuple[str, str, str]  # the clip, its speaker and its split
Sample = tuple[list[Row], int]  # and how many clips were passed over


def read(folder: Folder, locales: list[dict[str, str]], limit: int) -> Iterator[Recording]:
    """From the split of each locale's tables. The clips that are left out share one row."""
    left_out = 0
    for sides in locales:
        tables = {folder.root / table: side for table, side in sides.items()}
        first, work = min(tables), partial(_sample, tables, limit, folder.seed)
        key: list[object] = [limit, folder.seed, sides, list(map(stamp_of, tables))]
        rows, passed = remembered(folder.memory, str(first), key, work) if folder.memory else work()
        clips, label = min(sides).removesuffix(first.name) + "clips", first.parent.name
        folder.counted_whole.add(clips)
        yield from (Recording(f"{clips}/{name}", label, *rest) for name, *rest in rows)
        if passed:
            yield Recording(clips, label, unused=OVER_THE_CAP)
            left_out += passed
    folder.choices.notes.append(
        f"corpus.max_per_class leaves out {left_out:,} clips of {folder.root}; "
        "they count as one input for each locale"
    )


def _sample(tables: dict[Path, str], limit: int, seed: int) -> Sample:
    """The clips that the cap would keep of the whole list. A clip's most held-out side counts."""
    held: set[str] = set()
    pools: dict[str, dict[str, tuple[int, Row]]] = {"test": {}, "val": {}, "train": {}}
    worst = dict.fromkeys(pools, 2**64)
    training = [0]
    for table, side in sorted(tables.items(), key=lambda item: -HELD_OUT.get(item[1], 9)):
        part, count = side or "train", 0
        for clip, speaker in _clips(table):
            if clip in held:
                continue
            if part == "train":
                count += 1
            else:
                held.add(clip)
            if part in pools and (rank := stable_hash(seed, "cap", stem(clip))) <= worst[part]:
                pools[part].setdefault(clip, (rank, (clip, speaker, side)))
                if part != "test" and len(pools[part]) > 2 * limit:
                    pools[part] = dict(best := sorted(pools[part].items(), key=_rank)[:limit])
                    worst[part] = _rank(best[-1])
        training.append(count)
    rows = [
        row
        for part, pool in pools.items()
        for _, row in sorted(pool.values())[: None if part == "test" else limit]
    ]
    return rows, max(0, len(held) + max(training) - len(rows))  # validated.tsv holds train.tsv


def _rank(item: tuple[str, tuple[int, Row]]) -> int:
    return item[1][0]


def _clips(table: Path) -> Iterator[tuple[str, str]]:
    with table.open(encoding="utf-8-sig", errors="replace", newline="\n") as lines:
        header = next(lines, "").strip().split("\t")
        if not {"path", "client_id"} <= set(header):
            raise SpeechmillError(f"{table}: expected a header with path and client_id")
        clip, speaker = header.index("path"), header.index("client_id")
        needed = max(clip, speaker) + 1
        for line in lines:
            if len(cells := line.split("\t", needed)) >= needed and (name := cells[clip].strip()):
                yield name if is_audio(name) else f"{name}.mp3", cells[speaker].strip()
