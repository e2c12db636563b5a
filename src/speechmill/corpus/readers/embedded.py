"""Recordings that lie in an archive with their descriptions: Parquet and WebDataset."""

from dataclasses import dataclass, replace
from itertools import chain

from speechmill.corpus.archives.names import archive_format
from speechmill.corpus.columns import HEADINGS, simplified
from speechmill.corpus.folder import Folder
from speechmill.corpus.label_table import read_table
from speechmill.corpus.readers.exported import as_exported, is_exported
from speechmill.corpus.readers.folders import labelled_by_folders, with_what_paths_say
from speechmill.corpus.recording import Recording
from speechmill.corpus.records import as_rows
from speechmill.corpus.tree import Tree
from speechmill.errors import Question, first_few
from speechmill.settings import CorpusSettings

FILE = "archive member"  # heads the column of files, which no archive has itself


@dataclass
class Embedded:
    """The reader for one format of archive."""

    format: str

    def recognises(self, folder: Folder, corpus: CorpusSettings) -> bool:
        if corpus.layout != "auto":
            folder.open_archives()
        asked = corpus.layout != "auto" or corpus.label_column
        return any(
            archive_format(packed.archive) == self.format
            and (asked or self.format == "parquet" or packed.member.fields.keys() - {"txt"})
            for packed in folder.packed.values()
        )

    def read(self, folder: Folder, corpus: CorpusSettings) -> list[Recording]:
        rows = described_members(folder, corpus)
        if any(row.label for row in rows):
            return with_what_paths_say(rows, folder, corpus)
        rows = labelled_by_folders(rows, folder, corpus)
        if not any(row.label or row.split == "test" for row in rows):
            fields = chain.from_iterable(p.member.fields for p in folder.packed.values())
            raise Question(
                f"{folder.root / rows[0].file.partition('/')[0]}: no label column among "
                f"{first_few(dict.fromkeys(fields), 12) or 'its columns'}; name it in "
                "corpus.label_column, or give a table in corpus.labels"
            )
        return rows


def described_members(folder: Folder, corpus: CorpusSettings) -> list[Recording]:
    """With what their own fields say, and the split in their archive's name."""
    files, archive = list(folder.packed), next(iter(folder.packed.values())).archive
    fields = [packed.member.fields for packed in folder.packed.values()]
    plain = [at for at, own in enumerate(fields) if not is_exported(own)]
    rows = [Recording(file) for file in files]
    if plain:
        table = as_rows((at + 1, {FILE: files[at]} | fields[at]) for at in plain)
        header = set(map(simplified, table[0][1]))
        by_number = "cls" if "cls" in header and header.isdisjoint(HEADINGS["label"]) else None
        named = replace(corpus, file_column=FILE, label_column=corpus.label_column or by_number)
        path = folder.root / archive
        for at, row in zip(
            plain, read_table(path, folder, named, labelled=False, rows=table), strict=True
        ):
            rows[at] = row
        del folder.choices.columns[str(path)][FILE]
    tree = Tree((row.file for row in rows if not row.split), corpus.splits, folder.choices)
    return [
        as_exported(row, own, folder)._replace(split=row.split or tree.place_of(row.file).split)
        for row, own in zip(rows, fields, strict=True)
    ]
