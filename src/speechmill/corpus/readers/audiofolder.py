"""Hugging Face's audio folder: a `metadata.csv` at the top or in each split's folder."""

from speechmill.corpus.folder import Folder
from speechmill.corpus.readers.folders import labelled_by_folders, with_what_paths_say
from speechmill.corpus.readers.table import read_table
from speechmill.corpus.recording import Recording
from speechmill.settings import CorpusSettings

TABLE = "metadata.csv"


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return bool(folder.named(TABLE))


def read(folder: Folder, corpus: CorpusSettings) -> list[Recording]:
    rows: list[Recording] = []
    for path in (folder.root / table for table in folder.named(TABLE)):
        rows += read_table(path, folder, corpus, labelled=False, bases=[path.parent, folder.root])
    complete = with_what_paths_say if any(row.label for row in rows) else labelled_by_folders
    return complete(rows, folder, corpus)
