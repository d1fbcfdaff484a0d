"""The seeded, resumable training loop."""

import json
import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from tubeseg.core.support.errors import TubesegError
from tubeseg.detect.training.checkpoint import CHECKPOINT_NAME, RunState
from tubeseg.detect.training.optimizers import optimizer_for
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.training.task import Batch, Batches, Task, batch_loss
from tubeseg.detect.training.validation import Validation
from tubeseg.detect.weights.storage import place, save_network

CHECKPOINT_SECONDS = 120
STEEPEST_GRADIENT = 5.0
LEAST_AVERAGING_SHARE = 0.003
Progress = Callable[[int, float], None]

logger = logging.getLogger(__name__)


def fit(
    network: nn.Module,
    task: Task,
    settings: Settings,
    out: Path,
    *,
    validation: Validation | None = None,
    inputs: Mapping[str, Any] | None = None,
    notes: Mapping[str, Any] | None = None,
    device: str = "cpu",
    workers: int = 0,
    progress: Progress | None = None,
) -> Path:
    """Train `network`, and return the path of the moving average of its weights.

    With a `validation`, those are the weights that did best on it; without, the last. `notes` are stored
    with them. A checkpoint in `out` is resumed if `settings` and `inputs`, which describes the data and the
    starting weights, are those that it was made with.
    """
    target = place(network, device)
    network.train(not settings.only_types)  # the norms' statistics are part of what is to be left alone
    run = json.loads(json.dumps({**asdict(settings), **(inputs or {})}))
    average = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    state = RunState(run, network, optimizer_for(network, settings), average)
    checkpoint, weights = out / CHECKPOINT_NAME, out / f"{task.kind}.safetensors"
    if checkpoint.exists():
        state.restore(checkpoint)

    def save_weights() -> None:
        training = {**run, "steps_done": state.steps_done, "val_loss": state.best_val_loss}
        save_network(weights, task.kind, network.config, average, training=training, **(notes or {}))

    steps, saved_at = range(state.steps_done, settings.steps), time.monotonic()
    batches = DataLoader(
        Batches(task, settings), batch_size=None, sampler=steps, num_workers=workers, pin_memory=target.type == "cuda"
    )
    live = network.state_dict()
    for batch in batches:
        loss = _step(state, task, batch, settings, target)
        _move_average(average, live, _averaging_share(state.steps_done, settings))
        is_last = state.steps_done == settings.steps
        if validation and (is_last or state.steps_done % settings.validate_every == 0):
            val_loss = validation(network, average, target)
            logger.info("Step %d: val loss %.4f", state.steps_done, val_loss)
            if state.best_val_loss is None or val_loss < state.best_val_loss:
                state.best_val_loss = val_loss
                save_weights()
        if is_last or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            if state.best_val_loss is None:
                save_weights()
            state.save(checkpoint)
            saved_at = time.monotonic()
        if progress:
            progress(state.steps_done, loss)
    return weights


def _step(state: RunState, task: Task, batch: Batch, settings: Settings, device: torch.device) -> float:
    """Learn from one batch, and return the loss."""
    step = state.steps_done
    with torch.autocast(device.type, torch.bfloat16, enabled=settings.precision == "bf16"):
        loss = batch_loss(task, state.network, batch, device)
    state.optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(state.network.parameters(), STEEPEST_GRADIENT)
    for group in state.optimizer.param_groups:
        group["lr"] = settings.rate_at(step)
    state.optimizer.step()
    if not math.isfinite(loss.item()):
        raise TubesegError(f"training diverged at step {step}: try a lower learning rate")
    state.steps_done += 1
    return loss.item()


def _averaging_share(steps_done: int, settings: Settings) -> float:
    return 1.0 if settings.recipe == "paper" else max(LEAST_AVERAGING_SHARE, 10 / (steps_done + 9))


def _move_average(average: Mapping[str, Tensor], live: Mapping[str, Tensor], share: float) -> None:
    """All at once, since a GPU spends longer starting each small operation than doing it."""
    floats = [name for name, tensor in live.items() if tensor.is_floating_point()]
    get_ema_multi_avg_fn(1 - share)([average[name] for name in floats], [live[name] for name in floats], None)
    for counter in live.keys() - floats:
        average[counter].copy_(live[counter])
