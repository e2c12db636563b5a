"""Common Voice's Spontaneous Speech: `ss-corpus-<locale>.tsv` beside `audios/`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from speechmill.corpus.folder import Folder
from speechmill.corpus.label_table import read_table
from speechmill.corpus.recording import Recording
from speechmill.corpus.suffixes import is_audio
from speechmill.corpus.text import table_rows
from speechmill.settings import CorpusSettings

LIST = re.compile(r"(?:^|/)ss-corpus-([^/]+)\.tsv$", re.IGNORECASE)


def lists_in(folder: Folder) -> dict[str, str]:
    """Each list's locale."""
    return {file: found[1] for file in folder.others if (found := LIST.search(file))}


def read(folder: Folder, corpus: CorpusSettings) -> Iterator[Recording]:
    """Only transcribed recordings have a split. The others may train."""
    columns = replace(
        corpus,
        file_column="audio_file",
        speaker_column="client_id",
        splits={"unassigned": "none", **corpus.splits},
    )
    for table, locale in lists_in(folder).items():
        path = folder.root / table
        reports = path.with_name(f"ss-reported-audios-{locale}.tsv")
        cells = (row for _, row in (table_rows(reports) if reports.exists() else []))
        reported = {cell for row in cells for cell in row if is_audio(cell)}
        bases = [path.with_name("audios")]
        for row in read_table(path, folder, columns, labelled=False, bases=bases, merged=False):
            unused = "reported by a listener" * (row.file.rpartition("/")[2] in reported)
            yield row._replace(label=row.label if corpus.label_column else locale, unused=unused)
        del folder.choices.columns[str(path)]
