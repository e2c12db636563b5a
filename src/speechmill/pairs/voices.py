"""Checks the speakers that an enhancement corpus's paths suggest against the sound."""

from collections.abc import Sequence

from speechmill.config.sampling import SPEECH_RATE
from speechmill.corpus.clips import Clip, Utterance
from speechmill.prepare.traits import Timbres
from speechmill.split.named_voices import find_named_voices


def with_found_speakers(
    pairs: Sequence[Utterance], timbres: Timbres, val_speakers: Sequence[str] = ()
) -> tuple[list[Utterance], list[str]]:
    """Return the pairs with the speakers that go with their clean voices, and a note if any do.

    `val_speakers` are names as they were guessed, so their pairs are held out before they change.
    """
    voices = find_named_voices([_as_clip(pair) for pair in pairs], timbres)
    if not voices.speakers:
        return list(pairs), []
    found = []
    for pair in pairs:
        if pair.speaker in val_speakers and pair.given_split != "test":
            pair = pair._replace(given_split="val")
        found.append(pair._replace(speaker=voices.speakers.get(pair.clip, pair.speaker)))
    count = len(set(voices.speakers.values()))
    return found, [f"{count} speakers, since {voices.parts[-1]} goes with the voice"]


def _as_clip(pair: Utterance) -> Clip:
    """Return a pair as a clip. The pairs of one clean recording count as one sound."""
    return Clip(
        pair.clip,
        pair.file,
        seconds=pair.samples / SPEECH_RATE,
        speaker=pair.speaker,
        speaker_guessed=pair.speaker_guessed,
        given_split=pair.given_split,
        recording=pair.clip,
        sound_hash=pair.speech_hash,
    )
