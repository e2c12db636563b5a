"""A language model with what it takes to decline an answer. Prediction and ONNX share it."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechmill.networks.whisper.module import Head, Whisper
from speechmill.training.task import Model

SHORT_SPEECH = 0.25  # confidence goes with about this power of a clip's length


class Judge(nn.Module):
    """`features` are a network's inputs [views, ...], or for Whisper its embedding [1, features].

    A model of the first release has no `open_set`, and so takes all speech for a known language.
    """

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model, self.network = model, model.network
        self.threshold: float = model.open_set.get("threshold", -math.inf)

    def features(self, inputs: Tensor) -> Tensor:
        whisper = self.network
        return whisper.embed(whisper.mel(inputs)) if isinstance(whisper, Whisper) else inputs

    def logits(self, features: Tensor) -> Tensor:
        network = self.network.head if isinstance(self.network, Whisper) else self.network
        logits: Tensor = network(features)
        return logits

    def confidence(self, features: Tensor, probabilities: Tensor, samples: Tensor) -> Tensor:
        """Return how sure the model is of a clip of so many `samples`."""
        if isinstance(self.network, Whisper) and "languages" in self.model.open_set:
            sure = likeness(self.model, self.model.open_set["languages"], features, samples)[0]
        else:
            sure = probabilities.max()
        return sure - self._doubt(samples / self.model.frontend.rate)

    def _doubt(self, seconds: Tensor) -> Tensor:
        """Return how much surer the model has to be of short speech.

        That was fitted at a few lengths, and goes with the logarithm of the length between them.
        """
        doubt = torch.zeros_like(seconds)
        for (short, more), (long, less) in pairwise(self.model.open_set.get("short_speech", [])):
            towards_short = (long / seconds.clamp(short, long)).log() / math.log(long / short)
            doubt = doubt + towards_short * (more - less)
        return doubt


def standardised(head: Head, embeddings: Tensor) -> Tensor:
    return (embeddings.cpu() - head.mean.cpu()) / head.deviation.cpu()


def likeness(model: Model, languages: Tensor, embeddings: Tensor, samples: Tensor) -> Tensor:
    """[batch]: how far each embedding points along the nearest of `languages` [features, classes].

    A head's probabilities would say only which language is nearest, not how near it is. Short
    speech points less surely, which is made up for.
    """
    assert isinstance(model.network, Whisper)
    directions = functional.normalize(standardised(model.network.head, embeddings), dim=1)
    share = samples.clamp(*model.frontend.lengths) / model.frontend.clip_samples
    return (directions @ languages).amax(1) / share.pow(SHORT_SPEECH)
