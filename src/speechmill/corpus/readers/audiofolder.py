"""Hugging Face's audio folder: a `metadata.csv` at the top or in each split's folder."""

from collections.abc import Iterator

from speechmill.corpus.folder import Folder
from speechmill.corpus.readers.folders import from_path
from speechmill.corpus.readers.table import read_table
from speechmill.corpus.recording import Recording
from speechmill.settings import CorpusSettings

TABLE = "metadata.csv"


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return bool(folder.named(TABLE))


def read(folder: Folder, corpus: CorpusSettings) -> Iterator[Recording]:
    for table in folder.named(TABLE):
        prefix = table[: -len(TABLE)]
        rows = list(read_table(folder.root / table, folder, corpus, labelled=False, prefix=prefix))
        has_labels = any(row.label for row in rows)
        for row in rows:
            place = from_path(row.file)
            yield row._replace(
                label=row.label if has_labels else place.label, split=row.split or place.split
            )
