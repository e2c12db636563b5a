"""Languages of new recordings, of any length and format."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from speechmill.audio.clips import cut
from speechmill.audio.decode import AudioFile
from speechmill.audio.resampling import resample
from speechmill.corpus.names import nth_clip
from speechmill.errors import SilentAudio, UnusableAudio
from speechmill.evaluation.classifier import Classifier
from speechmill.evaluation.probabilities import ranked
from speechmill.sampling import PICTURE_RATE
from speechmill.settings import ComputeSettings

NO_SPEECH = "no speech"


@dataclass(frozen=True)
class Answer:
    file: Path
    languages: dict[str, float] = field(default_factory=dict)  # the likeliest first
    problem: str | None = None  # "no speech", or why the file cannot be used

    @property
    def language(self) -> str | None:
        return next(iter(self.languages), None)


class Identifier:
    """`Identifier("model.pt").identify("talk.mp3").language`"""

    def __init__(self, model: Path | str, compute: ComputeSettings = ComputeSettings()) -> None:
        self._classifier = Classifier(Path(model), compute)
        self.labels, self.hardware = self._classifier.model.labels, self._classifier.hardware

    def identify(self, file: Path | str) -> Answer:
        """A long recording is cut as in preparation, and its clips' probabilities are averaged."""
        path, classifier = Path(file), self._classifier
        frontend = classifier.model.frontend
        source = AudioFile(path, rate=PICTURE_RATE, channel=frontend.audio.channel)
        total = np.zeros(len(self.labels))
        try:
            for number, (_, clip) in enumerate(cut(source, frontend.audio), 1):
                samples = resample(clip, PICTURE_RATE, frontend.rate)
                inputs = classifier.inputs(samples, nth_clip(path.stem, number))
                total += classifier.probabilities(torch.from_numpy(inputs))
        except UnusableAudio as reason:
            return Answer(
                path, problem=NO_SPEECH if isinstance(reason, SilentAudio) else str(reason)
            )
        return Answer(path, {self.labels[at]: float(total[at] / number) for at in ranked(total)})
