"""Finds the clips that Whisper itself is sure are in another language than their label says."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from speechmill.corpus.clips import Clip
from speechmill.corpus.languages import languages_of
from speechmill.evaluation.suspects import Suspect

CANTONESE = "Cantonese"  # most Whispers have no token for it, and hear Chinese


class Opinion(NamedTuple):
    """The language that Whisper hears in a clip, where it is sure of one."""

    clip: str
    language: str
    confidence: float


def contradicted(clips: Sequence[Clip], opinions: Iterable[Opinion]) -> Iterator[Suspect]:
    """Yield the clips outside the test set whose class is a language, but not the one heard.

    Unlike a classifier that learns from the labels, this notices a mistake that many clips share,
    and a language that is no class at all.
    """
    languages = languages_of(sorted({clip.label for clip in clips if clip.label}))
    class_of = {language: label for label, language in languages.items()}
    judged = {label for label, language in languages.items() if language != CANTONESE}
    by_name = {clip.clip: clip for clip in clips if clip.label in judged}
    for opinion in opinions:
        clip = by_name.get(opinion.clip)
        if not clip or "test" in (clip.given_split, clip.split):
            continue
        if opinion.language != languages[clip.label]:
            likelier = class_of.get(opinion.language, opinion.language)
            yield Suspect.of(clip, "wrong label", opinion.confidence, likelier)
