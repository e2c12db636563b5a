"""A language model with the confidence by which it may answer "unknown language".

Prediction and ONNX share it.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechmill.networks.whisper.module import Head, Whisper
from speechmill.training.task import Model

SHORT_SPEECH = 0.25  # confidence goes with about this power of a clip's length


class Judge(nn.Module):
    """A model's network, with a measure of its confidence and the least at which it answers.

    In its methods, `features` are a network's inputs [views, ...], or for Whisper its embedding
    [1, features].

    The model's `open_set` has what was fitted on validation clips: the `threshold`, the rows of
    `short_speech`, and for Whisper the directions of the `languages`. A model of the first release
    has no `open_set`, and so takes all speech for a known language.
    """

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.network = model.network
        self.threshold: float = model.open_set.get("threshold", -math.inf)

    def features(self, inputs: Tensor) -> Tensor:
        """Return Whisper's embedding of the inputs, or for any other network the inputs."""
        if isinstance(self.network, Whisper):
            return self.network.embed(self.network.mel(inputs))
        return inputs

    def features_of_each(self, clips: list[Tensor]) -> list[Tensor]:
        """Return the `features` of each clip's inputs. Whisper embeds them all in one pass."""
        if isinstance(self.network, Whisper):
            powers = [self.network.mel(inputs) for inputs in clips]
            return list(self.network.embed_each(powers).split(1))
        return clips

    def logits(self, features: Tensor) -> Tensor:
        """Return the logits [views, classes] for a clip's `features`."""
        network = self.network.head if isinstance(self.network, Whisper) else self.network
        logits: Tensor = network(features)
        return logits

    def confidence(self, features: Tensor, probabilities: Tensor, samples: Tensor) -> Tensor:
        """Return how sure the model is of a clip of so many `samples`."""
        if isinstance(self.network, Whisper) and "languages" in self.model.open_set:
            languages = self.model.open_set["languages"]
            confidence = likeness(self.model, languages, features, samples)[0]
        else:
            confidence = probabilities.max()
        return confidence - self._doubt(samples / self.model.frontend.rate)

    def _doubt(self, seconds: Tensor) -> Tensor:
        """Return how much surer the model has to be of short speech.

        That was fitted at a few lengths, and goes with the logarithm of the length between them.
        """
        doubt = torch.zeros_like(seconds)
        fitted = self.model.open_set.get("short_speech", [])  # rows of seconds and the doubt there
        for (short, short_doubt), (long, long_doubt) in pairwise(fitted):
            # It is 0 at `long` seconds or more, and 1 at `short` seconds or fewer.
            towards_short = (long / seconds.clamp(short, long)).log() / math.log(long / short)
            doubt = doubt + towards_short * (short_doubt - long_doubt)
        return doubt


def standardised(head: Head, embeddings: Tensor) -> Tensor:
    """Return embeddings on the CPU, less the head's mean and divided by its deviation."""
    return (embeddings.cpu() - head.mean.cpu()) / head.deviation.cpu()


def likeness(model: Model, languages: Tensor, embeddings: Tensor, samples: Tensor) -> Tensor:
    """Return how far each embedding points along the nearest language's direction, as [batch].

    `languages` [features, classes] has those directions, and `samples` the clips' lengths.
    A head's probabilities would say only which language is nearest, not how near it is. Short
    speech points less surely, which is made up for.
    """
    assert isinstance(model.network, Whisper)
    directions = functional.normalize(standardised(model.network.head, embeddings), dim=1)
    share_of_clip = samples.clamp(*model.frontend.lengths) / model.frontend.clip_samples
    return (directions @ languages).amax(1) / share_of_clip.pow(SHORT_SPEECH)
