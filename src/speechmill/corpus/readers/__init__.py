"""One reader for each corpus layout.

A reader is a module or an object with `recognises(folder, corpus)` and `read(folder, corpus)`.
"""

from typing import Any

from speechmill.corpus.folder import Folder
from speechmill.corpus.readers import (
    audiofolder,
    common_voice,
    fleurs,
    folders,
    kaldi,
    lhotse,
    nemo,
    table,
)
from speechmill.corpus.readers.embedded import Embedded
from speechmill.errors import Question, SpeechmillError
from speechmill.settings import CorpusSettings

# The first that recognises a corpus reads it.
READERS: dict[str, Any] = {
    "table": table,
    "kaldi": kaldi,
    "common_voice": common_voice,
    "fleurs": fleurs,
    "audiofolder": audiofolder,
    "lhotse": lhotse,
    "nemo": nemo,
    "parquet": Embedded("parquet"),
    "webdataset": Embedded("tar"),
    "folders": folders,
}


def choose_layout(folder: Folder, corpus: CorpusSettings) -> str:
    if corpus.layout not in ("auto", *READERS):
        known = ", ".join(READERS)
        raise SpeechmillError(f"corpus.layout: should be auto, {known}, not {corpus.layout!r}")
    for name, reader in READERS.items():
        if corpus.layout in ("auto", name) and reader.recognises(folder, corpus):
            return name
    if folder.open_archives():
        return choose_layout(folder, corpus)
    if corpus.layout != "auto":
        raise SpeechmillError(f"corpus.layout: {folder.root} is not laid out as {corpus.layout}")
    if not folder.audio:
        causes = [f"; {row.file}: {row.rejected}" for row in folder.rejects]
        causes += [f"; {file} is not an audio file" for file in folder.packed_others]
        raise SpeechmillError(f"corpus.audio: there is no audio in {folder.root}{[*causes, ''][0]}")
    raise Question(
        f"corpus.audio: nothing in {folder.root} gives the labels; "
        "name a table in corpus.labels, or make a folder for each language"
    )
