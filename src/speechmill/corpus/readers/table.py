"""One label table, or several tables that each give a split, labels or speakers."""

from pathlib import Path

from speechmill.corpus.columns import is_descriptive
from speechmill.corpus.folder import Folder
from speechmill.corpus.label_table import read_table
from speechmill.corpus.readers.folders import labelled_by_folders, with_what_paths_say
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
            (unplaced if undivided else placed)[path.name] = {row.file for row in rows}
        recordings += rows
    known = set().union(*placed.values())
    if placed and (strays := [name for name, files in unplaced.items() if not files <= known]):
        raise which_split("the table", strays, placed)
    if not recordings or any(row.label for row in recordings):
        return with_what_paths_say(recordings, folder, corpus)
    if not any(row.split == "train" for row in recordings):  # as in Speech Commands
        listed = {row.file for row in recordings}
        recordings += [Recording(file) for file in folder.audio if file not in listed]
    return labelled_by_folders(recordings, folder, corpus)


def _rows(path: Path, folder: Folder, corpus: CorpusSettings, side: str) -> list[Recording]:
    """A table may lack labels, unless it has a column that might hold them."""
    own = [p for p in sorted(folder.root.iterdir()) if side and split_named(p.name) == side]
    try:
        return list(read_table(path, folder, corpus, also_from=own))
    except Question:
        if not side and len(corpus.tables) == 1:
            raise
        rows = list(read_table(path, folder, corpus, labelled=False, also_from=own))
        unread = [h for h, role in folder.choices.columns[str(path)].items() if not role]
        if side != "test" and not all(
            is_descriptive(h) or h in corpus.ignore_columns for h in unread
        ):
            raise
        return rows
