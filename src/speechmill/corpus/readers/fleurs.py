"""FLEURS: `<language>/<split>.tsv` with no header, and `<language>/audio/<split>/`."""

from collections.abc import Iterator

from speechmill.corpus.folder import Folder
from speechmill.corpus.recording import SPLIT_WORDS, Recording
from speechmill.corpus.text import read_text, unquoted_rows
from speechmill.errors import SpeechmillError
from speechmill.settings import CorpusSettings

SPLITS = ("train", "dev", "test")


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    tables = (table for split in SPLITS for table in folder.named(f"{split}.tsv"))
    return any((folder.root / table).with_name("audio").is_dir() for table in tables)


def read(folder: Folder, corpus: CorpusSettings) -> Iterator[Recording]:
    for split in SPLITS:
        for table in folder.named(f"{split}.tsv"):
            path = folder.root / table
            for line, cells in unquoted_rows(read_text(path)):
                if len(cells) < 2:
                    raise SpeechmillError(f"{path}, line {line}: expected an id, a tab and a file")
                file = f"{table[: -len(path.name)]}audio/{split}/{cells[1]}"
                yield Recording(file, path.parent.name, split=SPLIT_WORDS[split])
