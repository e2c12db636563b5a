"""Gives a new network the weights of an old one, whose classes may have been others."""

from collections.abc import Sequence

from torch import Tensor, nn

from speechmill.corpus.names import folded
from speechmill.runtime.errors import SpeechmillError

Weights = dict[str, Tensor]


def take_weights(
    network: nn.Module, old: nn.Module, labels: Sequence[str] = (), old_labels: Sequence[str] = ()
) -> None:
    """Copy the weights of `old` into `network`.

    In the output layer, each of the `labels` gets the row that it had among the `old_labels`. A
    new class keeps the row that `network` came with.
    """
    fresh = network.state_dict()
    weights = dict(old.state_dict())
    if fresh.keys() != weights.keys():
        raise SpeechmillError("start_from: that model has other layers than this one")
    if list(labels) != list(old_labels):
        for name in _output_layer(fresh, weights, len(labels), len(old_labels)):
            rows = fresh[name].clone()
            for new_at, old_at in known_classes(labels, old_labels).items():
                rows[new_at] = weights[name][old_at]
            weights[name] = rows
    for name, weight in weights.items():
        if weight.shape != fresh[name].shape:
            raise SpeechmillError(
                f"start_from: that model's {name} has the shape {list(weight.shape)}, and this "
                f"one's has {list(fresh[name].shape)}"
            )
    network.load_state_dict(weights)


def known_classes(labels: Sequence[str], old_labels: Sequence[str]) -> dict[int, int]:
    """Map the position of each label to that among `old_labels`, if it has one there."""
    old_at = {folded(label): at for at, label in enumerate(old_labels)}
    return {at: old_at[folded(label)] for at, label in enumerate(labels) if folded(label) in old_at}


def _output_layer(new: Weights, old: Weights, classes: int, old_classes: int) -> list[str]:
    """Return the names of the tensors of the last layer that has a row for each class."""
    by_class = [
        name
        for name, weight in new.items()
        if weight.shape[:1] == (classes,) and old[name].shape == (old_classes, *weight.shape[1:])
    ]
    if not by_class:
        raise SpeechmillError(
            "start_from: the classes have changed, and no layer has a row for each of them"
        )
    layer = by_class[-1].rpartition(".")[0]
    return [name for name in by_class if name.rpartition(".")[0] == layer]
