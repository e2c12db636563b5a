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

MOST_HEARD = 480  # recordings
SECONDS_HEARD = 6  # of each
SHORTEST = 0.1  # seconds
MOST_PROCESSES = 8


def listen_for_speakers(rows: Sequence[Recording], folder: Folder, clues: Clues) -> NamedVoices:
    """Find the speakers that a run would, among the recordings that are whole, loose files."""
    whole = (row for row in rows if not (row.span or row.file in folder.packed))
    clips = [clip for clip in map(_as_clip, whole) if not has_speaker(clip)]
    sample = sample_to_hear(clips, MOST_HEARD, clues)
    processes = min(usable_cores(), MOST_PROCESSES, len(sample) // 32)
    heard = list(in_processes(lambda: map(partial(_hear, folder), sample), processes))
    if not heard:
        return NamedVoices()
    heard_clips = [clip for clip, _ in heard]
    names = [clip.clip for clip in heard_clips]
    timbres = Timbres(names, np.array([timbre for _, timbre in heard]))
    return voices_of(clips, heard_clips, timbres, clues)


def as_settings(
    voices: NamedVoices, rows: Sequence[Recording], folder: Folder, section: Section
) -> Section:
    """Return the settings that name those speakers, or {} if none says exactly the same."""
    part = voices.parts[-1]  # the column, or the part of the path, that goes with the voice
    if isinstance(part, Column):
        settings: Section = {"speaker_column": part.heading}
        return settings if _agree(voices, dict(part.values)) else {}
    old_patterns = each(section.get("pattern"))
    example = next(clip for clip in map(_as_clip, rows) if part.of(clip))
    for patterns in patterns_with(part, old_patterns, example):
        speakers = _speakers_by(patterns, old_patterns, rows, folder)
        if speakers and _agree(voices, speakers):
            return {"pattern": patterns if len(patterns) > 1 else patterns[0]}
    return {}


def _as_clip(row: Recording) -> Clip:
    """Return a whole recording as one clip, without decoding it."""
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
    patterns: list[str], old_patterns: Sequence[str], rows: Sequence[Recording], folder: Folder
) -> dict[str, str]:
    """Return the speaker that the patterns give each recording.

    Returns {} if they miss a recording, or differ from the old ones in more than the speaker.
    """
    speakers = {}
    try:
        old_paths = Paths(old_patterns, "corpus.pattern", folder.root)
        new_paths = Paths(patterns, "corpus.pattern", folder.root)
        for row in rows:
            old_match = old_paths.match(row.file)
            new_match = new_paths.match(row.file, spanning=False)
            if not new_match:
                return {}
            new_values = new_match.groupdict()
            old_values = old_match.groupdict() if old_match else {}
            speakers[row.name] = new_values.pop("speaker", "")
            if new_values != {name: text for name, text in old_values.items() if name != "speaker"}:
                return {}
    except SpeechmillError:
        return {}
    return speakers


def _agree(voices: NamedVoices, speakers: dict[str, str]) -> bool:
    """Tell whether the voices and the speakers match one to one, over the voices' recordings."""
    matches = {(voice, speakers.get(name, "")) for name, voice in voices.speakers.items()}
    matched_speakers = {speaker for _, speaker in matches}
    if "" in matched_speakers:  # some recording has a voice, but no speaker
        return False
    return len(matches) == len(matched_speakers) == len(set(voices.speakers.values()))
