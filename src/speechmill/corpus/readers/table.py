"""One label table, or several tables that each give a split, labels or speakers."""

from dataclasses import replace
from pathlib import Path

from speechmill.corpus.columns import HEADINGS, is_descriptive, simplified
from speechmill.corpus.folder import Folder
from speechmill.corpus.label_table import read_table
from speechmill.corpus.readers.embedded import described_members
from speechmill.corpus.readers.folders import labelled_by_folders, with_what_paths_say
from speechmill.corpus.readers.unread import refuse_blank_labels
from speechmill.corpus.recording import Recording
from speechmill.corpus.tree import answer_for, which_split
from speechmill.corpus.words import split_named
from speechmill.errors import Question
from speechmill.settings import CorpusSettings


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return bool(corpus.tables)


def read(folder: Folder, corpus: CorpusSettings) -> list[Recording]:
    """Rows for one file are joined later, so one table may add to what another says."""
    paths = list(map(Path, corpus.tables))
    recordings: list[Recording] = []
    placed: dict[str, set[str]] = {}  # the files of each labelled table that gives a split
    unplaced: dict[str, set[str]] = {}
    for path in paths:
        # Tables that lie apart, as train/labels.csv does, may be named by their folders.
        by_folder = len({other.parent for other in paths}) > 1 and not split_named(path.stem)
        name = path.parent.name if by_folder else path.name
        answer = answer_for(corpus.splits, path.name, path.stem, name)
        side = split_named(name) if answer is None else answer
        rows = _rows(path, folder, corpus, side)
        labelled = any(row.label for row in rows)
        if labelled and len(paths) == 1 and answer is None:
            side = ""  # it was given to be trained on, whatever it is called
        if side:
            folder.choices.splits[name] = side
            rows = [row._replace(split=row.split or side) for row in rows]
        if labelled and len(paths) > 1:
            undivided = answer is None and not any(row.split for row in rows)
            files = (unplaced if undivided else placed).setdefault(path.name, set())
            files.update(row.file for row in rows)
        recordings += rows
    known = set().union(*placed.values())
    if placed and (strays := [name for name, files in unplaced.items() if not files <= known]):
        raise which_split("the table", strays, placed)
    if any(packed.member.fields for packed in folder.packed.values()):
        recordings = _with_own_fields(recordings, folder, corpus)
    if not recordings or any(row.label for row in recordings):
        return with_what_paths_say(recordings, folder, corpus)
    refuse_blank_labels(folder)
    if not any(row.split == "train" for row in recordings):  # as in Speech Commands
        listed = {row.file for row in recordings}
        recordings += [Recording(file) for file in folder.audio if file not in listed]
    return labelled_by_folders(recordings, folder, corpus)


def _with_own_fields(
    rows: list[Recording], folder: Folder, corpus: CorpusSettings
) -> list[Recording]:
    """An archive's rows may hold the speakers and splits that the table lacks."""
    unnamed = replace(corpus, label_column=None, speaker_column=None, split_column=None)
    own = {row.file: row for row in described_members(folder, unnamed)}
    return [
        row._replace(speaker=row.speaker or said.speaker, split=row.split or said.split)
        for row in rows
        for said in [own.get(row.file, row)]
    ]


def _rows(path: Path, folder: Folder, corpus: CorpusSettings, side: str) -> list[Recording]:
    """A table may lack labels, unless it has a column that might hold them."""
    own = [p for p in sorted(folder.root.iterdir()) if side and split_named(p.name) == side]
    try:
        return list(read_table(path, folder, corpus, also_from=own))
    except Question:
        ignores_labels = any(simplified(h) in HEADINGS["label"] for h in corpus.ignore_columns)
        if not side and len(corpus.tables) == 1 and not ignores_labels:
            raise
        rows = list(read_table(path, folder, corpus, labelled=False, also_from=own))
        unread = [h for h, role in folder.choices.columns[str(path)].items() if not role]
        if side != "test" and not all(
            is_descriptive(h) or h in corpus.ignore_columns for h in unread
        ):
            raise
        return rows
