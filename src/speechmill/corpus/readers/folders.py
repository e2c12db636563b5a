"""A folder for each language, with or without train, dev and test levels; also VoxLingua107."""

import re
from collections import defaultdict
from collections.abc import Iterator

from speechmill.corpus.folder import Folder
from speechmill.corpus.recording import SPLIT_WORDS, Recording
from speechmill.settings import CorpusSettings

VIDEO_ID = re.compile(r"([\w-]{11})__")


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return any(from_path(file).label for file in folder.audio)


def read(folder: Folder, corpus: CorpusSettings) -> Iterator[Recording]:
    recordings = [from_path(file) for file in folder.audio]
    speakers = defaultdict(set)
    for recording in recordings:
        speakers[recording.label].add(recording.speaker)
    for recording in recordings:
        # A language's only subfolder, such as `wav`, is not a speaker.
        alone = len(speakers[recording.label]) == 1
        video = VIDEO_ID.match(recording.file.rpartition("/")[2])
        yield recording._replace(speaker=video[1] if video else "" if alone else recording.speaker)


def from_path(file: str) -> Recording:
    """Read `[split/]label/[split/][speaker/]name`."""
    levels = file.split("/")[:-1]
    split = next((SPLIT_WORDS[name.lower()] for name in levels if name.lower() in SPLIT_WORDS), "")
    label, speaker, *_ = [name for name in levels if name.lower() not in SPLIT_WORDS] + ["", ""]
    return Recording(file, label, speaker, split)
