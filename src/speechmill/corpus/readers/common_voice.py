"""Common Voice: `<locale>/clips/` beside unquoted TSVs."""

from collections.abc import Iterator
from pathlib import Path

from speechmill.corpus.folder import Folder
from speechmill.corpus.recording import Recording
from speechmill.corpus.text import read_text, unquoted_rows
from speechmill.errors import SpeechmillError
from speechmill.settings import CorpusSettings

# validated.tsv repeats the other three, so it comes last and adds only what they lack.
LISTS = {"test.tsv": "test", "dev.tsv": "val", "train.tsv": "train", "validated.tsv": ""}


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return any(
        table.endswith("validated.tsv") or (folder.root / table).with_name("clips").is_dir()
        for name in LISTS
        for table in folder.named(name)
    )


def read(folder: Folder, corpus: CorpusSettings) -> Iterator[Recording]:
    taken: set[str] = set()
    for name, split in LISTS.items():
        for table in folder.named(name):
            path = folder.root / table
            for clip, speaker in _clips(path):
                listed = f"{table[: -len(name)]}clips/{clip}"
                file = folder.find(listed) or listed
                if split or file not in taken:
                    taken.add(file)
                    yield Recording(file, path.parent.name, speaker, split)


def _clips(path: Path) -> Iterator[tuple[str, str]]:
    rows = unquoted_rows(read_text(path))
    if not rows:
        return
    header = [cell.lower() for cell in rows[0][1]]
    if not {"path", "client_id"} <= set(header):
        raise SpeechmillError(
            f"{path}: expected tab-separated path and client_id in its first line"
        )
    clip, speaker = header.index("path"), header.index("client_id")
    for line, cells in rows[1:]:
        if len(cells) <= max(clip, speaker):
            raise SpeechmillError(f"{path}, line {line}: the row ends before its path")
        yield cells[clip], cells[speaker]
