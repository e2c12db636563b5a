"""Kaldi data folders: `wav.scp` and `utt2lang`, and optionally `utt2spk` and `segments`."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from speechmill.corpus.folder import Folder
from speechmill.corpus.recording import SPLIT_WORDS, Recording
from speechmill.corpus.text import numbered_lines, read_text
from speechmill.errors import SpeechmillError
from speechmill.settings import CorpusSettings


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return bool(folder.named("wav.scp"))


def read(folder: Folder, corpus: CorpusSettings) -> Iterator[Recording]:
    places = [(folder.root / scp).parent for scp in folder.named("wav.scp")]
    for place in places:
        # Kaldi's own scripts leave copies in folders such as data/train/split4/1.
        if not any(other in place.parents for other in places):
            yield from _read_one(place, folder)


def read_mapping(path: Path) -> dict[str, str]:
    """A Kaldi table: an id, then the rest of the line. A missing table is empty."""
    mapping: dict[str, str] = {}
    for number, line in numbered_lines(read_text(path)) if path.exists() else []:
        key, value, *_ = [*line.strip().split(maxsplit=1), ""]
        if mapping.setdefault(key, value) != value:
            raise SpeechmillError(f"{path}, line {number}: {key} already has another value")
    return mapping


def _read_one(place: Path, folder: Folder) -> Iterator[Recording]:
    sources, labels, speakers, segments = (
        read_mapping(place / name) for name in ("wav.scp", "utt2lang", "utt2spk", "segments")
    )
    words = re.findall("[a-z]+", place.name.lower()) if place != folder.root else []
    split = next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), "")
    if not labels and split != "test":
        raise SpeechmillError(f"{place / 'utt2lang'} is missing or empty, so there are no labels")
    spans = {utterance: _segment(place, utterance, text) for utterance, text in segments.items()}
    segmented = {key for key, _ in spans.values()}  # some corpora label these, not their segments
    for utterance in [
        *(spans or sources),
        *sorted(labels.keys() - (spans or sources).keys() - segmented),
    ]:
        key, span = spans.get(utterance, (utterance, None))
        source, problem = sources.get(key, ""), ""
        if not source or (segments and span is None):
            problem = f"{key} is not in {'segments' if source else 'wav.scp'}"
        elif source.endswith("|"):
            problem = f"wav.scp gives {key} as a shell pipe, which is never run; list a file there"
        file = key if problem else _locate(source, place, folder)
        label, speaker = (
            table.get(utterance) or table.get(key, "") for table in (labels, speakers)
        )
        yield Recording(file, label, speaker, split, span, name=utterance, rejected=problem)


def _segment(place: Path, utterance: str, text: str) -> tuple[str, tuple[float, float | None]]:
    try:
        key, first, last = text.split()
        start, end = float(first), float(last)
        if 0 <= start < math.inf and (start < end < math.inf or end == -1):
            return key, (start, None if end == -1 else end)
    except ValueError:
        pass
    raise SpeechmillError(
        f"{place / 'segments'}: {utterance} needs a recording, start and later end, not {text!r}"
    )


def _locate(source: str, place: Path, folder: Folder) -> str:
    """Kaldi's paths start from wherever its recipe ran, usually two levels above the table."""
    for base in (place, place.parent, place.parent.parent, Path.cwd()):
        if (base / source).is_file():
            return str(base / source).removeprefix(f"{folder.root}/")
    return folder.find(source) or source
