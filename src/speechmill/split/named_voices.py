"""Finds speakers in a corpus's paths and columns: the names propose, and the sound confirms.

The sound alone cannot tell who is speaking, but it tells well whether a part of the names does.
If that part is the speaker, a clip nearly always shares it with the clip that sounds most like it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.timbre import own_spread
from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip, has_speaker
from speechmill.corpus.propose.columns import ask_about_speakers
from speechmill.prepare.clues import NO_CLUES, Clues
from speechmill.prepare.connected import connect
from speechmill.prepare.traits import Timbres
from speechmill.split.agreement import agreement_of
from speechmill.split.name_parts import Column, Part, cuts_a_running_number, possible_parts
from speechmill.split.sources import Numbers, directions, nearest_outside
from speechmill.split.ties import Inferred, grouped

FEWEST_HEARD, MOST_HEARD = 12, 2400  # recordings whose timbres are compared
STRETCHES = 8  # places in a larger corpus from which those recordings are taken
THINNING = 3  # in each such place, one recording in this many is taken
LEAST_AGREEMENT = 0.4  # of the way from chance to always
REFUTED = 0.25  # on that scale too: a column that surely stays below this names no speakers
SURE = 4.5  # standard errors above chance, since some hundred parts are tried
CLEARLY_BETTER = 1.1  # times the evidence for a plainer part
SMALL_GROUP = 0.1  # of the recordings. A larger group may be a sex, or a whole source corpus
ONE_VOICE = 2.0  # times one source's spread, which such a group's clips may have
MOST_PARTS = 3  # as a take lies in a session, and that belongs to a speaker


@dataclass
class NamedVoices:
    """The speakers that were found, and the parts of the paths, or the columns, that name them."""

    parts: list[Part | Column] = field(default_factory=list)  # the finest first
    speakers: dict[str, str] = field(default_factory=dict)  # by clip


def find_named_voices(
    clips: Sequence[Clip], timbres: Timbres, clues: Clues = NO_CLUES
) -> NamedVoices:
    """Return the speakers that paths or columns give, for the clips that have none."""
    unnamed = [clip for clip in clips if not has_speaker(clip)]
    found = NamedVoices()
    # With several corpora, each path starts with its corpus's name. A lone corpus has no prefix.
    prefixes = [f"{name}/" for name in clues.corpora] or [""]
    for prefix in prefixes:
        in_corpus = [clip for clip in unnamed if clip.file.startswith(prefix)]
        heard = sample_to_hear(in_corpus, MOST_HEARD, clues)
        voices = voices_of(in_corpus, heard, timbres, clues)
        found.parts += voices.parts
        found.speakers |= {clip: prefix + name for clip, name in voices.speakers.items()}
    return found


def voices_of(
    clips: Sequence[Clip], heard: Sequence[Clip], timbres: Timbres, clues: Clues
) -> NamedVoices:
    """Return the speakers of one corpus's clips, judged by the timbres of those that were `heard`.

    Asks about a column that looks like speakers, if the sound neither confirms nor refutes that.
    """
    heard = grouped(heard, SplitSettings(separate="recordings"), Inferred())
    columns = [Column(heading, values) for heading, values in clues.columns.items()]
    parts = _confirmed_parts(heard, timbres, columns) if len(heard) >= FEWEST_HEARD else []
    parts = list(takewhile(lambda part: not cuts_a_running_number(part, clips), parts))
    if not parts:
        for column in columns:
            is_doubtful = column.heading in clues.doubtful and any(map(column.of, clips))
            if is_doubtful and not _is_refuted(column, heard, timbres):
                no_place = ""  # the question names the column, but not its table
                raise ask_about_speakers(no_place, column.heading, column.values.values())
        return NamedVoices()
    speakers = _speakers_by(parts, clips)
    return NamedVoices() if _folders_say_as_much(clips, speakers) else NamedVoices(parts, speakers)


def with_speakers(clips: Sequence[Clip], speakers: Mapping[str, str]) -> list[Clip]:
    """Return the clips with the speakers that were found for them."""
    return [
        clip._replace(speaker=speakers[clip.clip], speaker_guessed=1)
        if clip.clip in speakers
        else clip
        for clip in clips
    ]


def classes_of_speakers(clips: Sequence[Clip], speakers: Mapping[str, str]) -> list[set[str]]:
    """Return the classes in which each speaker is heard, outside the test set."""
    classes = defaultdict(set)
    for clip in clips:
        if clip.clip in speakers and clip.given_split != "test":
            classes[speakers[clip.clip]].add(clip.label)
    return list(classes.values())


def _folders_say_as_much(clips: Sequence[Clip], speakers: dict[str, str]) -> bool:
    """Tell whether the folders that were read as speakers already keep these voices apart.

    They do if each voice keeps to one such folder. Otherwise the folders are topics.
    """
    folders: dict[str, set[str]] = defaultdict(set)  # by voice; "" for a clip that has none
    for clip in clips:
        if clip.clip in speakers:
            folders[speakers[clip.clip]].add(clip.speaker)
    return all(len(names) == 1 and "" not in names for names in folders.values())


def _speakers_by(parts: list[Part | Column], clips: Sequence[Clip]) -> dict[str, str]:
    """Join the clips that share any of the parts, and name each set after its coarsest part."""
    rows = [[part.of(clip) for part in parts] for clip in clips]
    voices = connect([(at, value) for at, value in enumerate(row) if value] for row in rows)
    names: dict[int, str] = {}
    for voice, row in zip(voices, rows, strict=True):
        if coarsest := row[-1]:
            names[voice] = min(coarsest, names.get(voice, coarsest))
    return {
        clip.clip: names[voice] for clip, voice in zip(clips, voices, strict=True) if voice in names
    }


def sample_to_hear(clips: Sequence[Clip], most: int, clues: Clues) -> list[Clip]:
    """Return the first clip of each recording, or of at most `most` recordings.

    The sample is taken from runs of neighbours, since one speaker's recordings often lie together.
    """
    likely_speakers = clues.columns[clues.doubtful[0]] if clues.doubtful else {}
    firsts = [clip for clip in clips if clip.clip == clip.recording]
    firsts.sort(key=lambda clip: (likely_speakers.get(clip.recording, ""), clip.file, clip.clip))
    if len(firsts) <= most:
        return firsts
    rng = np.random.default_rng(0)
    wanted = most // STRETCHES
    chosen: list[int] = []
    for stretch in np.array_split(np.arange(len(firsts)), STRETCHES):
        neighbours = stretch[: THINNING * wanted]
        chosen += rng.permutation(neighbours)[:wanted].tolist()
    return [firsts[at] for at in sorted(chosen)]


def _confirmed_parts(
    clips: list[Clip], timbres: Timbres, columns: list[Column]
) -> list[Part | Column]:
    """Return the part that goes best with the voice, and then those that still do beyond it."""
    sounds = timbres.of(clips)
    units = directions(sounds, sounds.mean(0))
    labels = _numbered([clip.label for clip in clips])
    groups = _numbered([clip.group for clip in clips])
    candidates = _recurring_parts(clips, columns)
    found: list[Part | Column] = []
    while candidates and len(found) < MOST_PARTS and groups.max() > 0:
        neighbours = nearest_outside(units, groups)
        best: Part | Column | None = None
        best_evidence = 0.0
        for part, values in candidates.items():
            agreement = agreement_of(values, neighbours, labels, groups)
            if agreement.share < LEAST_AGREEMENT or agreement.errors < SURE:
                continue
            if best and part.unit == "character" and best.unit != "character":
                break  # characters are the last resort, since they may cut one speaker's takes up
            is_better = agreement.evidence > CLEARLY_BETTER * best_evidence
            if is_better and _could_be_people(_joined(groups, values), clips, sounds, len(found)):
                best = part
                best_evidence = agreement.evidence
        if best is None:
            break
        found.append(best)
        groups = _joined(groups, candidates.pop(best))
    return found


def _is_refuted(column: Column, clips: list[Clip], timbres: Timbres) -> bool:
    """Tell whether the sound shows, beyond luck, that a column does not go with the voice."""
    groups = _numbered([clip.group for clip in clips])
    if len(clips) < FEWEST_HEARD or groups.max() == 0:
        return False
    sounds = timbres.of(clips)
    neighbours = nearest_outside(directions(sounds, sounds.mean(0)), groups)
    labels = _numbered([clip.label for clip in clips])
    return agreement_of(_values(column, clips), neighbours, labels, groups).at_most < REFUTED


def _recurring_parts(clips: list[Clip], columns: list[Column]) -> dict[Part | Column, Numbers]:
    """Return each clip's value of each part, for the parts whose values differ and recur.

    Of several parts that divide the clips in the same way, only the first is kept.
    """
    by_values: dict[bytes, tuple[Part | Column, Numbers]] = {}
    parts: list[Part | Column] = [*columns, *possible_parts()]
    for part in parts:
        values = _values(part, clips)
        recurring = np.bincount(values)[values] > 1
        if values.max() > 0 and recurring.mean() > 0.5:
            by_values.setdefault(values.tobytes(), (part, values))
    return dict(by_values.values())


def _values(part: Part | Column, clips: list[Clip]) -> Numbers:
    """Return a number for each clip's value of a part. Clips that lack it each get a new one."""
    return _numbered([part.of(clip) or f"/{clip.clip}" for clip in clips])


def _could_be_people(
    groups: Numbers, clips: list[Clip], sounds: NDArray[np.float32], parts_before: int
) -> bool:
    """Tell whether each group could be one person.

    Small groups could. Large ones have to sound like one voice each.
    """
    sizes = np.bincount(groups)
    if len(sizes) < (4 if parts_before else 2):
        return False
    expected = own_spread(np.array([clip.seconds for clip in clips]))
    spreads = []
    for large in np.flatnonzero(sizes > SMALL_GROUP * len(groups)):
        members = groups == large
        spread = np.square(sounds[members] - sounds[members].mean(0)).sum()
        spreads.append(spread / expected[members].sum())
    return not spreads or bool(np.median(spreads) < ONE_VOICE)


def _joined(groups: Numbers, values: Numbers) -> Numbers:
    """Return the groups that result when clips with one value are tied too."""
    pairs = zip(groups.tolist(), values.tolist(), strict=True)
    return _numbered(connect((("group", group), ("value", value)) for group, value in pairs))


def _numbered(values: Sequence[str] | Sequence[int]) -> Numbers:
    """Return a number for each value, counting them in the order in which they first come."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])
