"""What it takes to judge a window of sound, whether torch or onnxruntime runs the model."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from speechmill.audio.pauses import without_pauses
from speechmill.audio.samples import Samples, to_length
from speechmill.config.settings import Frontend
from speechmill.runtime.relay import Relay
from speechmill.training.calibration import Floats


class Verdict(NamedTuple):
    """What a model makes of one clip: a probability for each language, and how sure it is."""

    probabilities: Floats
    confidence: float
    is_speech: bool = True
    sounding: float = 1.0  # the share of the clip that was heard


class Listener(ABC):
    """A language model, ready to give verdicts on clips."""

    labels: list[str]
    frontend: Frontend
    threshold: float  # the least confidence at which it names a language
    provenance: dict[str, Any]
    on_gpu: bool
    relay: Relay[Any, Verdict] | None = None  # by which forked processes reach a model on a GPU

    def predict(self, samples: Samples) -> Verdict:
        """Return the verdict on a prepared clip, taken as it is, as in the workflow."""
        window = to_length(samples, *self.frontend.lengths)
        return self.run(window, len(samples), seeks_speech=False)

    def hear(self, samples: Samples) -> Verdict:
        """Return the verdict on a window of a new recording.

        Unlike a prepared clip, it may be mostly pause, or no speech at all.
        """
        whole = to_length(samples, *self.frontend.lengths)
        window, share = without_pauses(whole, self.frontend.rate)
        sounding = float(share)
        verdict = self.run(window, sounding * min(len(samples), len(window)), seeks_speech=True)
        return verdict._replace(sounding=sounding)

    @abstractmethod
    def run(self, window: Samples, heard: float, *, seeks_speech: bool) -> Verdict:
        """Run the model on a window of a length that it takes.

        `heard` counts the samples of sound that the window was made from. Unless `seeks_speech`,
        it is taken to be speech.
        """
