"""Listens to some of a corpus's recordings for `init`, to find speakers that it does not name."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from speechmill.audio.timbre import Timbre, timbre_of
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import each
from speechmill.corpus.clips import Clip, has_speaker
from speechmill.corpus.folder import Folder
from speechmill.corpus.paths import Paths
from speechmill.corpus.propose.parts import Section
from speechmill.corpus.recording import Recording
from speechmill.prepare.clues import Clues
from speechmill.prepare.traits import Timbres
from speechmill.runtime.errors import SpeechmillError, UnusableAudio
from speechmill.runtime.machine import usable_cores
from speechmill.runtime.processes import in_processes
from speechmill.split.name_parts import Column
from speechmill.split.named_voices import NamedVoices, sample_to_hear, voices_of
from speechmill.split.part_patterns import patterns_with

MOST_HEARD, SECONDS_HEARD = 480, 6  # recordings, and of each
SHORTEST = 0.1  # seconds
MOST_PROCESSES = 8


def listen_for_speakers(rows: Sequence[Recording], folder: Folder, clues: Clues) -> NamedVoices:
    """Find what a run would, among the recordings that are whole, loose files."""
    whole = (row for row in rows if not (row.span or row.file in folder.packed))
    clips = [clip for clip in map(_as_clip, whole) if not has_speaker(clip)]
    sample = sample_to_hear(clips, MOST_HEARD, clues)
    processes = min(usable_cores(), MOST_PROCESSES, len(sample) // 32)
    heard = list(in_processes(lambda: map(partial(_hear, folder), sample), processes))
    if not heard:
        return NamedVoices()
    names = [clip.clip for clip, _ in heard]
    timbres = Timbres(names, np.array([timbre for _, timbre in heard]))
    return voices_of(clips, [clip for clip, _ in heard], timbres, clues)


def as_settings(
    voices: NamedVoices, rows: Sequence[Recording], folder: Folder, section: Section
) -> Section:
    """Return the settings that name those speakers, or {} if none says exactly the same."""
    part = voices.parts[-1]
    if isinstance(part, Column):
        settings: Section = {"speaker_column": part.heading}
        return settings if _agree(voices, dict(part.values)) else {}
    before = each(section.get("pattern"))
    example = next(clip for clip in map(_as_clip, rows) if part.of(clip))
    for patterns in patterns_with(part, before, example):
        speakers = _speakers_by(patterns, before, rows, folder)
        if speakers and _agree(voices, speakers):
            return {"pattern": patterns if len(patterns) > 1 else patterns[0]}
    return {}


def _as_clip(row: Recording) -> Clip:
    return Clip(
        row.name,
        row.file,
        label=row.label,
        speaker=row.speaker,
        speaker_guessed=int(row.speaker_guessed),
        given_split=row.split,
        recording=row.name,
        file_hash=row.cut_from,
    )


def _hear(folder: Folder, clip: Clip) -> Iterator[tuple[Clip, Timbre]]:
    """Yield the clip with its length, and its timbre; or nothing, if it cannot be decoded."""
    from speechmill.audio.decode import AudioFile  # PyAV is slow to import

    try:
        samples = AudioFile(folder.root / clip.file, rate=SPEECH_RATE).read(SECONDS_HEARD)
    except UnusableAudio:
        return
    if len(samples) >= SHORTEST * SPEECH_RATE:
        yield clip._replace(seconds=len(samples) / SPEECH_RATE), timbre_of(samples, SPEECH_RATE)


def _speakers_by(
    patterns: list[str], before: Sequence[str], rows: Sequence[Recording], folder: Folder
) -> dict[str, str]:
    """Return each recording's speaker, or {} if the patterns would read anything else otherwise."""
    speakers = {}
    try:
        old, new = (Paths(texts, "corpus.pattern", folder.root) for texts in (before, patterns))
        for row in rows:
            was, match = old.match(row.file), new.match(row.file, spanning=False)
            if not match:
                return {}
            values, earlier = match.groupdict(), was.groupdict() if was else {}
            speakers[row.name] = values.pop("speaker", "")
            if values != {name: text for name, text in earlier.items() if name != "speaker"}:
                return {}
    except SpeechmillError:
        return {}
    return speakers


def _agree(voices: NamedVoices, speakers: dict[str, str]) -> bool:
    """Tell whether both sort the recordings into the same sets."""
    pairs = {(found, speakers.get(name, "")) for name, found in voices.speakers.items()}
    named = {name for _, name in pairs}
    return "" not in named and len(pairs) == len(named) == len(set(voices.speakers.values()))
