"""Checking a network on the `val` split while it trains."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor, nn

from tubeseg.detect.training.settings import Settings
from tubeseg.detect.training.task import Batch, Batches, Task, batch_loss

MOST_BATCHES = 24


class Validation:
    """The loss on fixed batches, which `task` makes from val's films and their real devices."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self.task = task
        self.settings = replace(settings, seed=0, crops_per_film=1)

    @cached_property
    def batches(self) -> list[Batch]:
        """They cost at most a tenth of the steps between checks."""
        steps = min(self.settings.validate_every, self.settings.steps)
        source = Batches(self.task, self.settings)
        return [source[index] for index in range(min(MOST_BATCHES, 1 + steps // 10))]

    @torch.no_grad()
    def __call__(self, network: nn.Module, weights: Mapping[str, Tensor], device: torch.device) -> float:
        """The mean loss of `network` were `weights` its own."""
        candidate = copy.deepcopy(network)
        candidate.load_state_dict(weights)
        candidate.eval()
        return sum(batch_loss(self.task, candidate, batch, device).item() for batch in self.batches) / len(self.batches)
