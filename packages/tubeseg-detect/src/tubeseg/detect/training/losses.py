"""Loss terms that more than one task uses."""

from torch import Tensor


def dice_loss(likelihood: Tensor, target: Tensor) -> Tensor:
    """One less the soft Dice overlap, over the whole batch, averaged over channels."""
    overlap, total = (likelihood * target).sum((0, 2, 3)), (likelihood + target).sum((0, 2, 3))
    return (1 - (2 * overlap + 20) / (total + 20)).mean()


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """The mean of `values` by `weights`, which is 0 if nothing is labelled."""
    return (values * weights).sum() / weights.sum().clamp(min=1)
