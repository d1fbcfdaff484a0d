"""From a network's logits to chances."""

import numpy as np

from tubeseg.core.geometry import Array


def sigmoid(logits: Array) -> Array:
    """Each logit's own chance."""
    with np.errstate(over="ignore"):  # a very negative logit gives 1 / inf, which is right
        return 1 / (1 + np.exp(-logits))


def softmax(logits: Array) -> Array:
    """Chances that sum to one along the first axis."""
    odds = np.exp(logits - logits.max(axis=0))
    return odds / odds.sum(axis=0)
