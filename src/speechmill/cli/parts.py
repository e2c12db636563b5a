"""Finds a corpus's folders and tables, for the commands that are given only its place."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from speechmill.corpus.folder import Folder
from speechmill.corpus.label_table import read_table
from speechmill.corpus.readers import READERS, common_voice
from speechmill.corpus.recording import Recording
from speechmill.corpus.suffixes import stem, suffix
from speechmill.corpus.text import AUDIO_NAME, first_words
from speechmill.corpus.words import split_named, words
from speechmill.errors import Question, SpeechmillError, say
from speechmill.settings import CorpusSettings

Section = dict[str, Any]  # of the config; it is filled as far as the survey gets
CONTEST = {
    "audio": "trainingdata",
    "labels": "trainingdata.csv",
    "test_audio": "testingdata",
    "test_list": "testingdata.csv",
    "test_answers": "testinganswers.csv",
}
OWN_LISTS = ("kaldi", "common_voice", "fleurs", "audiofolder", "lhotse", "nemo")
TABLES, LISTS = ("csv", "tsv", "xlsx"), ("txt", "lst", "jsonl", "parquet")
FIRST_SAMPLE = 5000  # recordings of a class, of a release that is too large to read whole


def find_parts(root: Path, section: Section) -> None:
    entries = {path.name.lower(): str(path) for path in sorted(root.iterdir())}
    if {"trainingdata", "trainingdata.csv"} <= entries.keys():
        section |= {key: entries[name] for key, name in CONTEST.items() if name in entries}
    folder = Folder(os.path.abspath(section.setdefault("audio", str(root))), sampled=True)
    if folder.has_unlisted_clips or common_voice.is_large(folder):
        section["max_per_class"] = FIRST_SAMPLE
    if not any(READERS[layout].recognises(folder, CorpusSettings()) for layout in OWN_LISTS):
        if not folder.audio:
            folder.open_archives()  # or Parquet files of audio would be taken for tables
        _choose_tables(root, folder, section)


def find_pair_parts(root: Path, section: Section) -> None:
    folder = Folder(str(root))
    tops = {file.partition("/")[0] for file in folder.audio}
    by_name = {top.lower(): str(root / top) for top in tops}
    if lists := {_side(Path(t), Path()): t for t in _pair_lists(folder)}:
        keys = {"train": "pairs", "test": "test_pairs"}
        section |= {keys[side]: str(root / lists[side]) for side in keys if side in lists}
    elif by_name.keys() <= {"clean", "noisy", "noise"}:
        section |= {key: by_name[key] for key in ("clean", "noisy", "noise") if key in by_name}
    else:
        section["root"] = str(root)
        if noises := sorted(top for top in tops if "noise" in words(top)):
            section["noise"] = str(root / min(noises, key=lambda name: split_named(name) == "test"))


def _pair_lists(folder: Folder) -> list[str]:
    """Lists that are named after a training or test set, and have two files on a line."""
    named = [file for file in folder.others if split_named(stem(file)) in ("train", "test")]
    lines = {file: first_words(folder.root / file).strip().splitlines()[:2] for file in named}
    found = [f for f in named if lines[f] and len(AUDIO_NAME.findall(lines[f][-1])) == 2]
    return found if "train" in map(split_named, map(stem, found)) else []


def _choose_tables(root: Path, folder: Folder, section: Section) -> None:
    """The table that says the most, and those that add to it."""
    tables: dict[str, list[Recording]] = {}
    for table in (folder if folder.root.samefile(root) else Folder(str(root))).others:
        path, side = root / table, _side(root / table, root)
        for_test = str(path) in (section.get("test_list"), section.get("test_answers"))
        if suffix(table) not in TABLES + LISTS or for_test or table.count("/") > 2 or "~$" in table:
            continue
        try:
            rows = _peek(path, folder, side) if "submission" not in table.lower() else []
        except SpeechmillError as error:
            if side and AUDIO_NAME.search(first_words(path)):
                raise  # or the files that it holds out might train
            if suffix(table) in TABLES:
                say(f"not a label table: {error}")
            continue
        rows = [row._replace(split=row.split or side) for row in rows if not row.rejected]
        if any(row.label or row.speaker or row.split for row in rows):
            tables[str(path)] = rows

    def facts(table: str) -> set[tuple[str, str]]:
        kinds = ("label", "speaker")
        return {(row.file, kind) for row in tables[table] for kind in kinds if getattr(row, kind)}

    chosen: list[str] = []
    known: set[tuple[str, str]] = set()
    for table in sorted(tables, key=lambda table: -len(facts(table))):
        held_out = any(row.split in ("val", "test") for row in tables[table])
        # trainingData.csv adds nothing to a table of the same files that also names speakers.
        if (
            held_out
            or facts(table) - known
            or (not chosen or all(not row.label for row in tables[table]))
        ):
            chosen.append(table)
            known |= facts(table)
    if chosen:
        section["labels"] = sorted(chosen) if len(chosen) > 1 else chosen[0]
    if len(chosen) == 1 and (side := _side(Path(chosen[0]), root)) in ("val", "test"):
        section["splits"] = {Path(chosen[0]).name: side}


def _peek(path: Path, folder: Folder, side: str) -> list[Recording]:
    """Without questions. A table with no header has labels only if it is read as one that must."""
    own = [
        place for place in sorted(folder.root.iterdir()) if side and split_named(place.name) == side
    ]
    read = partial(
        read_table, path.absolute(), folder, CorpusSettings(), also_from=own, training_speakers=()
    )
    try:
        return list(read())
    except Question:
        return list(read(labelled=False))


def _side(table: Path, root: Path) -> str:
    return split_named(str(table.relative_to(root).with_suffix("")))
