"""Identifies the languages of new recordings, of any length and format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np

from speechmill.audio.decode import AudioFile
from speechmill.audio.given import Audio, Media, as_media
from speechmill.audio.measure import is_silent
from speechmill.audio.windows import windows
from speechmill.config.settings import ComputeSettings
from speechmill.inference import timeline
from speechmill.inference.classifier import Classifier, Verdict
from speechmill.networks.file import OwnClass
from speechmill.runtime.errors import UnusableAudio
from speechmill.training.calibration import ranked

NO_SPEECH = "no speech"
UNKNOWN = "unknown language"
PROBLEM_OF_STATE = {timeline.NO_SPEECH: NO_SPEECH, timeline.UNKNOWN: UNKNOWN}


@dataclass(frozen=True)
class Answer:
    """The probability of each language in a recording, and why none is named, if none is."""

    file: Path | None  # None for an array or a file object
    languages: dict[str, float] = field(default_factory=dict)  # the likeliest first
    problem: str | None = None  # "no speech", "unknown language", or why the file cannot be used

    @property
    def language(self) -> str | None:
        """The likeliest language, or None if there is a problem."""
        return None if self.problem else next(iter(self.languages), None)


@dataclass(frozen=True)
class Span(Answer):
    """The answer for one stretch of a recording."""

    start: float = 0.0  # seconds
    end: float = 0.0


class Identifier:
    """A trained language model, ready to name the language of recordings.

    For example: `Identifier("model.pt").identify("talk.mp3").language`.

    A model of the user's own network needs `network`: its class, or "module:Class".
    """

    def __init__(
        self,
        model: Path | str,
        compute: ComputeSettings = ComputeSettings(),
        network: OwnClass = None,
    ) -> None:
        self._classifier = Classifier(Path(model), compute, network)
        self.labels = self._classifier.model.labels
        self.provenance = self._classifier.model.provenance
        self.hardware = self._classifier.hardware
        self._frontend = self._classifier.model.frontend

    def identify(self, file: Audio, rate: int | None = None) -> Answer:
        """Return the answer for a path, a binary file object, or a sample array at `rate`."""
        media = as_media(file, rate)
        path = media if isinstance(media, Path) else None
        seconds = self._frontend.audio.clip_seconds
        try:
            heard = [verdict for _, verdict in self._heard(media, seconds, hop=seconds) if verdict]
        except UnusableAudio as reason:
            return Answer(path, problem=str(reason))
        speech = [verdict for verdict in heard if verdict.is_speech]
        if not speech:
            return Answer(path, self._ranked(heard), NO_SPEECH)
        weights = [verdict.sounding for verdict in speech]
        confidence = fmean([verdict.confidence for verdict in speech], weights)
        known = confidence >= self._classifier.judge.threshold
        return Answer(path, self._ranked(speech), None if known else UNKNOWN)

    def timeline(self, file: Audio, rate: int | None = None) -> list[Span]:
        """Return spans that cover the recording.

        Each is of one language, an unknown one, or no speech. The arguments are as for `identify`.
        """
        media = as_media(file, rate)
        path = media if isinstance(media, Path) else None
        seconds = min(timeline.WINDOW, self._frontend.audio.clip_seconds)
        try:
            ends, heard = zip(*self._heard(media, seconds, hop=seconds / 3), strict=True)
        except UnusableAudio as reason:
            return [Span(path, problem=str(reason))]
        # A change lies between the middles of two windows.
        changes = [fmean(pair) - seconds / 2 for pair in pairwise(ends)]
        edges = [round(edge, 2) for edge in (0.0, *changes, ends[-1])]
        threshold = self._classifier.judge.threshold
        spans = []
        for state, first, last in timeline.runs(heard, len(self.labels), threshold):
            problem = PROBLEM_OF_STATE.get(state)  # None for a language
            audible = [verdict for verdict in heard[first:last] if verdict]
            speech = [verdict for verdict in audible if verdict.is_speech]
            languages = self._ranked(speech or audible)
            spans.append(Span(path, languages, problem, edges[first], edges[last]))
        return _merged(spans)

    def _heard(
        self, media: Media, seconds: float, *, hop: float
    ) -> Iterator[tuple[float, Verdict | None]]:
        """Yield where each window ends, in seconds, and its verdict, or None if it is silent."""
        audio = self._frontend.audio
        rate = self._frontend.rate
        source = AudioFile(media, rate=rate, channel=audio.channel)
        for end, samples in windows(source, rate, seconds, hop):
            silent = is_silent(samples)
            if not silent and end < min(audio.min_seconds, seconds):
                raise UnusableAudio(
                    f"too short: {end:.3f} s, and audio.min_seconds is {audio.min_seconds}"
                )
            yield end, None if silent else self._classifier.hear(samples)

    def _ranked(self, verdicts: Sequence[Verdict]) -> dict[str, float]:
        """Return each language's mean probability, the likeliest first.

        Each window is weighted by its share of sound.
        """
        if not verdicts:
            return {}
        weights = [verdict.sounding for verdict in verdicts]
        mean = np.average([verdict.probabilities for verdict in verdicts], axis=0, weights=weights)
        return {self.labels[at]: float(mean[at]) for at in ranked(mean)}


def _merged(spans: list[Span]) -> list[Span]:
    """Join neighbouring spans whose mean probabilities name the same language after all."""
    result = spans[:1]
    for span in spans[1:]:
        last = result[-1]
        if last.language and last.language == span.language:
            longer = max(last, span, key=lambda candidate: candidate.end - candidate.start)
            result[-1] = Span(span.file, longer.languages, None, last.start, span.end)
        else:
            result.append(span)
    return result
