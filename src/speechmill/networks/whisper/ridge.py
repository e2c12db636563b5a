"""Ridge regression from embeddings to classes. It needs no training steps."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional


def class_targets(classes: NDArray[np.int64], count: int) -> tuple[Tensor, Tensor]:
    """Return the clips' targets [clips, count], and their weights [clips], which add up to 1.

    Each class counts equally, or a small one would never come near its target.
    """
    one_hot = functional.one_hot(torch.from_numpy(classes), count).float()
    class_weights = 1 / (one_hot.sum(0) * count).clamp(min=1)
    return one_hot - 1 / count, one_hot @ class_weights


def ridge(inputs: Tensor, targets: Tensor, weights: Tensor, *, penalty: float) -> Tensor:
    """Return the matrix [features, classes] that best maps `inputs` to `targets`.

    They are [clips, views, features] and [clips, views or 1, classes]. Each clip counts by its
    weight, and `penalty` keeps the matrix small.
    """
    _, views, features = inputs.shape
    gram = penalty * torch.eye(features)
    products = torch.zeros(features, targets.shape[2])
    for view, wanted in zip(inputs.unbind(1), targets.expand(-1, views, -1).unbind(1), strict=True):
        weighted = view * weights[:, None] / views
        gram += weighted.T @ view
        products += weighted.T @ wanted
    solution: Tensor = torch.linalg.solve(gram, products)
    return solution
