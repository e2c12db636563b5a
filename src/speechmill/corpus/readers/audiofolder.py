"""Hugging Face's audio folder: a `metadata` table at the top or in each split's folder."""

from speechmill.corpus.folder import Choices, Folder
from speechmill.corpus.label_table import read_table
from speechmill.corpus.readers.folders import labelled_by_folders, with_what_paths_say
from speechmill.corpus.readers.unread import refuse_blank_labels
from speechmill.corpus.recording import Recording
from speechmill.corpus.tree import Tree
from speechmill.settings import CorpusSettings

TABLES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return any(map(folder.named, TABLES))


def read(folder: Folder, corpus: CorpusSettings) -> list[Recording]:
    rows: list[Recording] = []
    for path in (folder.root / table for name in TABLES for table in folder.named(name)):
        rows += read_table(path, folder, corpus, labelled=False, bases=[path.parent, folder.root])
    if not any(row.label for row in rows):
        refuse_blank_labels(folder)
        return labelled_by_folders(rows + _unlisted_test_set(rows, folder, corpus), folder, corpus)
    return with_what_paths_say(rows + _unlisted_test_set(rows, folder, corpus), folder, corpus)


def _unlisted_test_set(
    rows: list[Recording], folder: Folder, corpus: CorpusSettings
) -> list[Recording]:
    """A test folder often has no table, since it has no labels."""
    tree = Tree(folder.audio, corpus.splits, Choices(), asks="never")
    tests = [file for file in folder.audio if tree.place_of(file).split == "test"]
    if not set(tests).isdisjoint(row.file for row in rows):
        return []
    labels = {row.label for row in rows}
    named = ((file, labels.intersection(file.split("/")[:-1]) - {""}) for file in tests)
    return [Recording(file, min(label, default="")) for file, label in named]
