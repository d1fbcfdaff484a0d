"""What differs between the networks that are trained, and the batches that are made from it."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, Protocol

import numpy as np
from torch import Tensor
from torch.utils.data import Dataset, default_collate

from tubeseg.core.geometry import Array
from tubeseg.detect.training.settings import Settings

Example = dict[str, Array]
"""A (rows, cols, channels) ``image`` and its targets."""
Batch = dict[str, Tensor]


class Task(Protocol):
    """The examples and the loss of one kind of network."""

    kind: str

    def examples(self, rng: np.random.Generator) -> Iterator[Example]:
        """Prepare one random film, and yield as many examples from it as are asked for."""

    def loss(self, network: Any, image: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
        """The loss on a batch."""


class Batches(Dataset[Batch]):
    """Batch i depends on the seed and i alone, whatever the workers or interruptions."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self.task, self.settings = task, settings

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([self.settings.seed, index])
        examples: list[Example] = []
        while len(examples) < self.settings.batch_size:
            examples += islice(self.task.examples(rng), self.settings.crops_per_film)
        return default_collate(examples[: self.settings.batch_size])


def batch_loss(task: Task, network: Any, batch: Batch, device: Any) -> Tensor:
    """Move `batch` to `device`, and return `network`'s loss on it."""
    targets = {name: value.to(device, non_blocking=True) for name, value in batch.items()}
    return task.loss(network, targets.pop("image").permute(0, 3, 1, 2), targets)
