"""Kaldi data folders: `wav.scp` and `utt2lang`, and optionally `utt2spk` and `segments`."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from speechmill.corpus.folder import Folder
from speechmill.corpus.locate import locate
from speechmill.corpus.pipes import Sound, read_pipe, within
from speechmill.corpus.readers.folders import with_what_paths_say
from speechmill.corpus.recording import MISSING, Recording
from speechmill.corpus.text import numbered_lines, read_text
from speechmill.corpus.tree import Tree
from speechmill.corpus.words import split_named
from speechmill.errors import SpeechmillError
from speechmill.settings import CorpusSettings

JOB_COPY = re.compile(r"(^|/)split\d+(utt)?/\d+/")  # Kaldi's scripts leave these behind
CHANNELS = {"A": 0, "B": 1, "a": 0, "b": 1}


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return bool(folder.named("wav.scp"))


def read(folder: Folder, corpus: CorpusSettings) -> list[Recording]:
    lists = [scp for scp in folder.named("wav.scp") if not JOB_COPY.search(scp)]
    labels = {scp: read_mapping((folder.root / scp).with_name("utt2lang")) for scp in lists}
    if not any(labels.values()):
        place = (folder.root / (lists or folder.named("wav.scp"))[0]).parent
        raise SpeechmillError(f"{place / 'utt2lang'} is missing or empty, so there are no labels")
    # Nothing without labels can train, so there is no need to ask what it is.
    wanted = [scp for scp in lists if labels[scp] or split_named(scp) == "test"]
    tree = Tree(wanted, corpus.splits, folder.choices, asks="beside any")
    rows: list[Recording] = []
    for scp in lists:
        split = tree.place_of(scp).split
        unused = "" if labels[scp] or split == "test" else "its Kaldi folder has no utt2lang"
        for row in _read_one(folder.root / scp, labels[scp], folder):
            rows.append(row._replace(split="" if unused else split, unused=unused))
    return rows if any(row.split for row in rows) else with_what_paths_say(rows, folder, corpus)


def read_mapping(path: Path) -> dict[str, str]:
    """A Kaldi table: an id, then the rest of the line. A missing table is empty."""
    mapping: dict[str, str] = {}
    for number, line in numbered_lines(read_text(path)) if path.exists() else []:
        if line.lstrip().startswith("#"):
            continue
        key, value, *_ = [*line.split(maxsplit=1), ""]
        key, value = key.strip('"'), value.strip().strip('"')
        if mapping.setdefault(key, value) != value:
            raise SpeechmillError(f"{path}, line {number}: {key} already has another value")
    return mapping


def _read_one(scp: Path, labels: dict[str, str], folder: Folder) -> Iterator[Recording]:
    place = scp.parent
    for path in (scp, place / "segments", place / "utt2spk"):
        if path.exists() and not read_text(path).strip():
            raise SpeechmillError(f"{path} is empty; restore it, or remove it if it is not needed")
    sources, segments = read_mapping(scp), read_mapping(place / "segments")
    speakers = _speakers(place)
    # Kaldi's paths start from wherever its recipe ran, usually two levels above the table.
    bases = [place, *place.parents[:3], folder.root, Path.cwd()]
    read = {key: read_pipe(s) if s.endswith("|") else Sound(s) for key, s in sources.items()}
    sounds = {key: sound for key, sound in read.items() if sound}
    found = locate(folder, [sound.file for sound in sounds.values()], bases)
    files = dict(zip(sounds, found, strict=True))
    keys = {name: [*text.split(), ""][0] for name, text in segments.items()} or {
        k: k for k in sources
    }
    # Some corpora label whole recordings, not their segments.
    strays = sorted(labels.keys() - keys.keys() - set(keys.values()))
    if speakers and speakers.keys().isdisjoint([*keys, *keys.values()]):
        raise SpeechmillError(f"{place / 'utt2spk'} names none of the utterances beside it")
    for utterance in [*keys, *strays]:
        key = keys.get(utterance, utterance)
        label, speaker = (
            table.get(utterance) or table.get(key, "") for table in (labels, speakers)
        )
        sound = sounds.get(key, Sound(key))
        row = Recording(files.get(key) or sound.file or key, label, speaker, name=utterance)
        if not sources.get(key) or utterance not in keys:
            problem = f"{key} is not in {'segments' if sources.get(key) else 'wav.scp'}"
        elif key not in files:
            problem = f"wav.scp gives {key} as a shell pipe that does more than convert one file"
        else:
            problem = "" if files[key] else MISSING
        row = row._replace(rejected=problem)
        row = _segment(row, segments[utterance]) if utterance in segments else row
        channel = row.channel if sound.channel is None else sound.channel
        yield row._replace(span=within(sound.span, row.span), channel=channel)


def _speakers(place: Path) -> dict[str, str]:
    inverse = read_mapping(place / "spk2utt").items()
    return read_mapping(place / "utt2spk") or {
        utterance: speaker for speaker, utterances in inverse for utterance in utterances.split()
    }


def _segment(row: Recording, text: str) -> Recording:
    """`text` is `recording start end [channel]`. An end of -1 is the recording's."""
    try:
        _, first, last, *extra = text.split()
        start, end = (float(time.replace(",", ".")) for time in (first, last))
        [channel] = [int(CHANNELS.get(word, word)) for word in extra] or [-1]
        if not (0 <= start < math.inf and end < math.inf):
            raise ValueError
    except ValueError:
        problem = f"bad segment: expected a recording, a start and an end, not {text!r}"
        return row._replace(rejected=row.rejected or problem)
    empty = "" if end > start or end == -1 else f"empty: the segment is from {first} to {last} s"
    return row._replace(
        span=(start, None if end == -1 else end),
        channel=channel if channel >= 0 else None,
        rejected=row.rejected or empty,
    )
