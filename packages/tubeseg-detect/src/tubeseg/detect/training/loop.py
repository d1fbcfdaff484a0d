"""The seeded, resumable training loop."""

import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from tubeseg.core.geometry import Array
from tubeseg.core.support.errors import TubesegError, UsageError, errors_from
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.weights.storage import place, read_tensors, save_network, write_tensors

CHECKPOINT_SECONDS = 120
Progress = Callable[[int, float], None]


class Task(Protocol):
    """What differs between the things that are trained."""

    kind: str

    def example(self, rng: np.random.Generator) -> dict[str, Array]:
        """One random example: its (rows, cols, channels) ``image`` and its targets."""

    def loss(self, network: Any, image: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
        """The loss on a batch."""


class _Examples(Dataset[dict[str, Array]]):
    """Example i depends on the seed and i alone, whatever the workers or interruptions."""

    def __init__(self, task: Task, seed: int) -> None:
        self.task, self.seed = task, seed

    def __getitem__(self, index: int) -> dict[str, Array]:
        return self.task.example(np.random.default_rng([self.seed, index]))


def fit(
    network: nn.Module,
    task: Task,
    settings: Settings,
    out: Path,
    *,
    inputs: Mapping[str, Any] | None = None,
    device: str = "cpu",
    workers: int = 0,
    progress: Progress | None = None,
) -> Path:
    """Train `network`, and return the path of the moving average of its weights.

    A checkpoint in `out` is resumed if `settings` and `inputs`, which describes the data and the
    starting weights, are those that it was made with.
    """
    target = place(network.train(), device)
    decays = 0.0 if settings.recipe == "paper" else 0.05
    groups = [
        {
            "params": [p for p in network.parameters() if (p.ndim > 1) == decayed],
            "weight_decay": decays * decayed,
        }
        for decayed in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    live = network.state_dict()
    average = {name: tensor.clone() for name, tensor in live.items()}
    run = json.loads(json.dumps({**asdict(settings), **(inputs or {})}))
    checkpoint = _Checkpoint(out / "checkpoint.safetensors", run, network, optimizer, average)
    weights = out / f"{task.kind}.safetensors"
    first, saved_at = checkpoint.restore(), time.monotonic()
    indices = range(first * settings.batch_size, settings.steps * settings.batch_size)
    batches = DataLoader(_Examples(task, settings.seed), settings.batch_size, sampler=indices, num_workers=workers)

    for step, batch in enumerate(batches, first):
        targets = {name: value.to(target) for name, value in batch.items()}
        loss = task.loss(network, targets.pop("image").permute(0, 3, 1, 2), targets)
        if not math.isfinite(loss.item()):
            raise TubesegError(f"training diverged at step {step}: try a lower learning rate")
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        for group in optimizer.param_groups:
            group["lr"] = settings.rate_at(step)
        optimizer.step()
        share = 1.0 if settings.recipe == "paper" else max(0.003, 10 / (step + 10))
        for name, tensor in average.items():
            tensor.lerp_(live[name], share) if tensor.is_floating_point() else tensor.copy_(live[name])
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS or step + 1 == settings.steps:
            save_network(weights, task.kind, network.config, average, training={**run, "steps_done": step + 1})
            checkpoint.save(step + 1)
            saved_at = time.monotonic()
        if progress:
            progress(step + 1, loss.item())
    return weights


class _Checkpoint:
    """The network, its average and the optimiser's moments, in one file."""

    def __init__(
        self,
        path: Path,
        run: dict[str, Any],
        network: nn.Module,
        optimizer: torch.optim.Optimizer,
        average: dict,
    ) -> None:
        self.path, self.run, self.network, self.optimizer, self.average = (
            path,
            run,
            network,
            optimizer,
            average,
        )

    def save(self, steps_done: int) -> None:
        parts = {
            "network": self.network.state_dict(),
            "average": self.average,
            **self.optimizer.state_dict()["state"],
        }
        tensors = {f"{part}/{name}": value for part, state in parts.items() for name, value in state.items()}
        write_tensors(self.path, tensors, {"kind": "checkpoint", "run": self.run, "steps_done": steps_done})

    def restore(self) -> int:
        """Load the checkpoint if there is one, and return the number of steps done."""
        if not self.path.exists():
            return 0
        with errors_from(self.path):
            tensors, header = read_tensors(self.path, "checkpoint")
        if changed := [key for key, value in self.run.items() if header["run"].get(key) != value]:
            raise UsageError(f"{self.path.parent} holds a run with other {', '.join(changed)}: choose another --out")
        parts: dict[str, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = value
        self.network.load_state_dict(parts.pop("network"))
        for name, value in parts.pop("average").items():
            self.average[name].copy_(value)
        moments = {int(index): state for index, state in parts.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})
        for parameter, state in self.optimizer.state.items():  # the fused step needs matching memory layouts
            state.update({name: torch.empty_like(parameter).copy_(state[name]) for name in ("exp_avg", "exp_avg_sq")})
        return int(header["steps_done"])
