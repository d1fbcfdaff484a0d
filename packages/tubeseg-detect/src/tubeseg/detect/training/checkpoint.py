"""A run's state on disk, so that the same command can carry on."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tubeseg.core.support.errors import UsageError, errors_from
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.weights.storage import read_tensors, write_tensors

CHECKPOINT_NAME = "checkpoint.safetensors"


@dataclass
class RunState:
    """The network, the moving average of its weights, the optimiser's moments and how far the run has come.

    `run` describes the settings, the data and the start. A checkpoint of another run is refused.
    """

    run: dict[str, Any]
    network: nn.Module
    optimizer: torch.optim.Optimizer
    average: dict[str, Tensor]
    steps_done: int = 0
    best_val_loss: float | None = None

    def save(self, path: Path) -> None:
        """Write all of it to one file."""
        parts = {"network": self.network.state_dict(), "average": self.average, **self.optimizer.state_dict()["state"]}
        tensors = {f"{part}/{name}": value for part, state in parts.items() for name, value in state.items()}
        header = {"run": self.run, "steps_done": self.steps_done, "best_val_loss": self.best_val_loss}
        write_tensors(path, tensors, {"kind": "checkpoint", **header})

    def restore(self, path: Path) -> None:
        """Take up what `save` wrote."""
        tensors, header = read_checkpoint(path)
        # The network is built from the checkpoint's own settings, and a setting that it lacks is newer than it.
        compared = (key for key in self.run if key in header["run"] and key != "network")
        if changed := [key for key in compared if header["run"][key] != self.run[key]]:
            raise UsageError(f"{path.parent} holds a run with other {', '.join(changed)}: choose another --out")
        parts: dict[str, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = value
        self.network.load_state_dict(parts.pop("network"))
        for name, value in parts.pop("average").items():
            self.average[name].copy_(value)
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        for index, moments in parts.items():
            parameter = parameters[int(index)]
            # The fused step needs each moment in its parameter's memory layout.
            self.optimizer.state[parameter] = {
                name: value.to(parameter.device) if name == "step" else torch.empty_like(parameter).copy_(value)
                for name, value in moments.items()
            }
        self.steps_done, self.best_val_loss = int(header["steps_done"]), header.get("best_val_loss")


def stored_settings(out: Path) -> Settings | None:
    """The settings of the run that was begun in `out`, if one was."""
    if not (out / CHECKPOINT_NAME).exists():
        return None
    run = read_checkpoint(out / CHECKPOINT_NAME)[1]["run"]
    stored = {field.name: run[field.name] for field in fields(Settings) if field.name in run}
    # A checkpoint that names no optimizer holds AdamW's moments.
    return Settings(**{"optimizer": "adamw", **stored, "only_types": tuple(run.get("only_types", ()))})


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """A checkpoint's tensors and header."""
    with errors_from(path):
        return read_tensors(path, "checkpoint")
