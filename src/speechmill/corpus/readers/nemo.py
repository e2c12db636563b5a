"""NeMo's manifests: JSON lines with `audio_filepath`, usually one file for each split."""

from dataclasses import replace

from speechmill.corpus.folder import Folder
from speechmill.corpus.readers import table
from speechmill.corpus.readers.manifests import json_files
from speechmill.corpus.recording import Recording
from speechmill.corpus.words import split_named
from speechmill.settings import CorpusSettings


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return bool(_manifests(folder))


def read(folder: Folder, corpus: CorpusSettings) -> list[Recording]:
    manifests = _manifests(folder)
    # One table in `labels` trains whatever it is called, but nobody has asked that of this one.
    alone = manifests[0].rpartition("/")[2]
    side = {alone: split_named(manifests[0])} if len(manifests) == 1 else {}
    splits = {name: own for name, own in side.items() if own} | corpus.splits
    tables = tuple(str(folder.root / manifest) for manifest in manifests)
    return table.read(folder, replace(corpus, labels=tables, splits=splits))  # type: ignore[arg-type]


def _manifests(folder: Folder) -> list[str]:
    return [file for file, head in json_files(folder).items() if '"audio_filepath"' in head]
