"""Identifies the languages of new recordings and live streams, of any length and format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from speechmill.audio.decode import AudioFile
from speechmill.audio.given import (
    Audio,
    Media,
    Pipe,
    as_live_floats,
    as_live_media,
    as_media,
    checked_rate,
    is_file,
)
from speechmill.audio.measure import is_silent
from speechmill.audio.resampling import resampled_blocks
from speechmill.audio.samples import Samples
from speechmill.audio.windows import windows
from speechmill.config.settings import ComputeSettings
from speechmill.inference import timeline
from speechmill.inference.narrowing import narrowed, positions_of
from speechmill.inference.opening import open_listener
from speechmill.inference.tally import Tally
from speechmill.inference.timeline import Heard, Pace, Run
from speechmill.runtime.errors import SpeechmillError, UnusableAudio
from speechmill.training.calibration import ranked

if TYPE_CHECKING:
    from speechmill.networks.file import OwnClass

NO_SPEECH = "no speech"
UNKNOWN = "unknown language"
MOST_THRESHOLD = 2  # a confidence may exceed 1, but more than this was meant as a percentage
PROBLEM_OF_STATE = {timeline.NO_SPEECH: NO_SPEECH, timeline.UNKNOWN: UNKNOWN}


@dataclass(frozen=True)
class Answer:
    """The probability of each language in a recording, and why none is named, if none is."""

    file: Path | None  # None for an array or a file object
    languages: dict[str, float] = field(default_factory=dict)  # the likeliest first
    problem: str | None = None  # "no speech", "unknown language", or why the file cannot be used
    confidence: float | None = field(default=None, kw_only=True)  # None without speech

    @property
    def language(self) -> str | None:
        """The likeliest language, or None if there is a problem."""
        return None if self.problem else next(iter(self.languages), None)

    @property
    def is_unusable(self) -> bool:
        """Whether the problem lies with the file, rather than with what it holds."""
        return self.problem not in (None, NO_SPEECH, UNKNOWN)


@dataclass(frozen=True)
class Span(Answer):
    """The answer for one stretch of a recording."""

    start: float = 0.0  # seconds
    end: float = 0.0


class Identifier:
    """A language model, ready to name the language of recordings.

    For example: `Identifier("model.pt").identify("talk.mp3").language`.

    `model` is a model file, an ONNX file, or a Whisper: "openai/whisper-small", or a folder. A
    model of the user's own network needs `network`: its class, or "module:Class". `languages`
    narrows the choice, and `threshold` replaces the least confidence at which one is named.
    """

    def __init__(
        self,
        model: Path | str,
        compute: ComputeSettings = ComputeSettings(),
        network: OwnClass = None,
        *,
        languages: Iterable[str] | str | None = None,
        threshold: float | None = None,
    ) -> None:
        if threshold is not None and not threshold <= MOST_THRESHOLD:
            raise SpeechmillError(f"threshold: should be a confidence such as 0.8, not {threshold}")
        listener = self._listener = open_listener(model, compute, network)
        self._frontend = listener.frontend
        self._chosen = None if languages is None else positions_of(languages, listener.labels)
        self.labels = [listener.labels[at] for at in self._chosen or range(len(listener.labels))]
        self.threshold = listener.threshold if threshold is None else threshold
        self.provenance = listener.provenance
        self.on_gpu = listener.on_gpu
        self.relay = listener.relay

    def identify(self, file: Audio, rate: int | None = None) -> Answer:
        """Return the answer for a path, a binary file object, or a sample array at `rate`."""
        media = as_media(file, rate)
        path = media if isinstance(media, Path) else None
        seconds = self._frontend.audio.clip_seconds
        tally = Tally()
        try:
            for window in windows(self._decoded(media), self._frontend.rate, seconds, hop=seconds):
                tally += Tally.of(self._hear(seconds, *window).verdict)
        except UnusableAudio as reason:
            return Answer(path, problem=str(reason))
        if not tally.has_speech:
            return Answer(path, self._ranked(tally), NO_SPEECH)
        problem = None if tally.confidence >= self.threshold else UNKNOWN
        return Answer(path, self._ranked(tally), problem, confidence=tally.confidence)

    def timeline(self, file: Audio, rate: int | None = None) -> list[Span]:
        """Return spans that cover the recording.

        Each is of one language, an unknown one, or no speech. The arguments are as for `identify`.
        """
        media = as_media(file, rate)
        path = media if isinstance(media, Path) else None
        try:
            runs = _merged(self._runs(self._decoded(media), timeline.RECORDED))
        except UnusableAudio as reason:
            return [Span(path, problem=str(reason))]
        return [self._span(run, path) for run in runs]

    def stream(self, blocks: Iterable[Any] | Audio, rate: int | None = None) -> Iterator[Span]:
        """Yield spans that cover live audio, each as soon as it is certain.

        `blocks` are arrays of mono samples at `rate`, or a binary file object such as a pipe. A new
        language is announced by a span of its first seconds. The rest follows when it ends.
        """
        given: Any = blocks
        samples: Iterable[Samples]
        if is_file(given):
            samples = self._decoded(as_live_media(given))
        else:
            arrays = [given] if isinstance(given, np.ndarray) and given.ndim == 1 else given
            floats = map(as_live_floats, arrays)
            samples = resampled_blocks(floats, checked_rate(rate), self._frontend.rate)
        try:
            for run in self._runs(samples, timeline.LIVE):
                yield self._span(run, None)
        except UnusableAudio as reason:
            yield Span(None, problem=str(reason))

    def _decoded(self, media: Media | Pipe) -> AudioFile:
        return AudioFile(media, rate=self._frontend.rate, channel=self._frontend.audio.channel)

    def _runs(self, samples: Iterable[Samples], pace: Pace) -> Iterator[Run]:
        """Listen to overlapping windows of the samples, and yield the runs of one answer."""
        pace = pace._replace(window=min(pace.window, self._frontend.audio.clip_seconds))
        cut = windows(samples, self._frontend.rate, pace.window, pace.hop)
        hear = partial(self._hear, pace.window)
        # A live stream cannot wait for a later window, to learn whether it may skip this one.
        heard = starmap(hear, cut) if pace.is_live else timeline.heard_sparingly(cut, hear)
        return timeline.runs(heard, len(self.labels), self.threshold, pace)

    def _hear(self, seconds: float, end: float, samples: Samples) -> Heard:
        """Judge a window that should last `seconds`, and ends at `end` in the recording."""
        if is_silent(samples):
            return Heard(end, None)
        least = self._frontend.audio.min_seconds
        if end < min(least, seconds):
            raise UnusableAudio(f"too short: {end:.3f} s, and audio.min_seconds is {least}")
        verdict = self._listener.hear(samples)
        return Heard(end, narrowed(verdict, self._chosen) if self._chosen else verdict)

    def _span(self, run: Run, path: Path | None) -> Span:
        problem = PROBLEM_OF_STATE.get(run.state)  # None for a language
        has_speech = run.tally.has_speech and problem != NO_SPEECH
        confidence = run.tally.confidence_in_likeliest if has_speech else None
        start, end = round(run.start, 2), round(run.end, 2)
        return Span(path, self._ranked(run.tally), problem, start, end, confidence=confidence)

    def _ranked(self, tally: Tally) -> dict[str, float]:
        """Return each language's mean probability, the likeliest first."""
        means = tally.probabilities
        return {self.labels[at]: float(means[at]) for at in ranked(means)}


def _merged(runs: Iterable[Run]) -> list[Run]:
    """Join neighbouring runs whose mean probabilities name the same language after all."""
    result: list[Run] = []
    for run in runs:
        if result and _language(run) is not None and _language(run) == _language(result[-1]):
            last = result.pop()
            run = run._replace(start=last.start, tally=last.tally + run.tally)
        result.append(run)
    return result


def _language(run: Run) -> int | None:
    """Return the number of the language that a run's span names, if it names one."""
    return None if run.state in PROBLEM_OF_STATE else int(run.tally.probabilities.argmax())
