"""Languages of new recordings, of any length and format."""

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

NO_SPEECH, UNKNOWN = "no speech", "unknown language"


@dataclass(frozen=True)
class Answer:
    file: Path | None  # None for an array or a file object
    languages: dict[str, float] = field(default_factory=dict)  # the likeliest first
    problem: str | None = None  # "no speech", "unknown language", or why the file cannot be used

    @property
    def language(self) -> str | None:
        return None if self.problem else next(iter(self.languages), None)


@dataclass(frozen=True)
class Span(Answer):
    start: float = 0.0  # seconds
    end: float = 0.0


class Identifier:
    """`Identifier("model.pt").identify("talk.mp3").language`

    A model of the user's own network needs `network`: its class, or "module:Class".
    """

    def __init__(
        self,
        model: Path | str,
        compute: ComputeSettings = ComputeSettings(),
        network: OwnClass = None,
    ) -> None:
        self._classifier = Classifier(Path(model), compute, network)
        self.labels, self.hardware = self._classifier.model.labels, self._classifier.hardware
        self._frontend = self._classifier.model.frontend

    def identify(self, file: Audio, rate: int | None = None) -> Answer:
        """For a path, a binary file object, or an array of samples at `rate`."""
        media = as_media(file, rate)
        path = media if isinstance(media, Path) else None
        seconds = self._frontend.audio.clip_seconds
        try:
            heard = [own for _, own in self._heard(media, seconds, hop=seconds) if own]
        except UnusableAudio as reason:
            return Answer(path, problem=str(reason))
        if not (speech := [own for own in heard if own.is_speech]):
            return Answer(path, self._ranked(heard), NO_SPEECH)
        confidence = fmean([own.confidence for own in speech], [own.sounding for own in speech])
        known = confidence >= self._classifier.judge.threshold
        return Answer(path, self._ranked(speech), None if known else UNKNOWN)

    def timeline(self, file: Audio, rate: int | None = None) -> list[Span]:
        """Spans that cover the recording, each of one language, an unknown one, or no speech."""
        media = as_media(file, rate)
        path = media if isinstance(media, Path) else None
        seconds = min(timeline.WINDOW, self._frontend.audio.clip_seconds)
        try:
            ends, heard = zip(*self._heard(media, seconds, hop=seconds / 3), strict=True)
        except UnusableAudio as reason:
            return [Span(path, problem=str(reason))]
        # A change lies between the middles of two windows.
        edges = [0.0, *(fmean(pair) - seconds / 2 for pair in pairwise(ends)), ends[-1]]
        edges = [round(edge, 2) for edge in edges]
        spans, threshold = [], self._classifier.judge.threshold
        for state, first, last in timeline.runs(heard, len(self.labels), threshold):
            problem = {timeline.NO_SPEECH: NO_SPEECH, timeline.UNKNOWN: UNKNOWN}.get(state)
            own = [verdict for verdict in heard[first:last] if verdict]
            languages = self._ranked([verdict for verdict in own if verdict.is_speech] or own)
            spans.append(Span(path, languages, problem, edges[first], edges[last]))
        return _merged(spans)

    def _heard(
        self, media: Media, seconds: float, *, hop: float
    ) -> Iterator[tuple[float, Verdict | None]]:
        """Where each window ends, and its verdict unless it is silent."""
        audio, rate = self._frontend.audio, self._frontend.rate
        source = AudioFile(media, rate=rate, channel=audio.channel)
        for end, samples in windows(source, rate, seconds, hop):
            if not (silent := is_silent(samples)) and end < min(audio.min_seconds, seconds):
                raise UnusableAudio(
                    f"too short: {end:.3f} s, and audio.min_seconds is {audio.min_seconds}"
                )
            yield end, None if silent else self._classifier.hear(samples)

    def _ranked(self, verdicts: Sequence[Verdict]) -> dict[str, float]:
        if not verdicts:
            return {}
        weights = [own.sounding for own in verdicts]
        mean = np.average([own.probabilities for own in verdicts], 0, weights)
        return {self.labels[at]: float(mean[at]) for at in ranked(mean)}


def _merged(spans: list[Span]) -> list[Span]:
    """Neighbours whose mean probabilities name one language after all."""
    result = spans[:1]
    for span in spans[1:]:
        if (last := result[-1]).language and last.language == span.language:
            longer = max(last, span, key=lambda own: own.end - own.start)
            result[-1] = Span(span.file, longer.languages, None, last.start, span.end)
        else:
            result.append(span)
    return result
