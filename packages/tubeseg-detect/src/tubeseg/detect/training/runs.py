"""Whole training runs, from labels to a weights file."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from tubeseg.core.labels import Label
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import StrPath
from tubeseg.detect.linking import cutoffs
from tubeseg.detect.training.checkpoint import CHECKPOINT_NAME, read_checkpoint
from tubeseg.detect.training.detector_task import DetectorTask
from tubeseg.detect.training.follower_task import FollowerTask
from tubeseg.detect.training.loop import fit
from tubeseg.detect.training.paper_task import PaperTask
from tubeseg.detect.training.segmenter_task import SegmenterTask
from tubeseg.detect.training.settings import NEW_STARTS, Settings
from tubeseg.detect.training.start import grown_network, new_network
from tubeseg.detect.training.task import Task
from tubeseg.detect.training.validation import Validation
from tubeseg.detect.training.view_task import ViewTask
from tubeseg.detect.weights import shipped
from tubeseg.detect.weights.files import read_weights
from tubeseg.detect.weights.kinds import KINDS
from tubeseg.detect.weights.trained_on import HEADER_KEY, fingerprint, read_trained_on

TASKS: dict[str, Any] = {
    "detector": DetectorTask,
    "follower": FollowerTask,
    "segmenter": SegmenterTask,
    "view": ViewTask,
}

logger = logging.getLogger(__name__)


def train(
    kind: str,
    labels: Sequence[Label],
    out: Path,
    *,
    settings: Settings,
    config: Any,
    init: StrPath,
    val: Sequence[Label] = (),
    **running: Any,
) -> Path:
    """Fit a network of `kind` to `labels`, and return the file of the weights that do best on `val`.

    `init` is ``"shipped"``, a weights file, ``"imagenet"`` or ``"random"``. `running` goes to `fit`.
    """
    torch.manual_seed(settings.seed)
    start = None if init in NEW_STARTS else shipped(kind) if init == "shipped" else Path(init)
    network = _resumed_network(kind, out)
    if network is None:
        network = (
            grown_network(kind, start, config) if start else new_network(kind, config, imagenet=init == "imagenet")
        )
    if settings.only_types:
        network.requires_grad_(False).body.head.requires_grad_(True)
    records = json.dumps([label.to_dict() for label in labels], default=str)
    inputs = {
        "network": {"kind": kind, **asdict(network.config)},
        "init": Path(init).name,
        "films": hashlib.sha256(records.encode()).hexdigest()[:16],
    }
    task = _task(kind, labels, settings, network.config)
    notes = _notes(kind, labels, start)
    validation = _validation(kind, val, settings, network.config)
    return fit(network, task, settings, out, validation=validation, inputs=inputs, notes=notes, **running)


def _resumed_network(kind: str, out: Path) -> Any:
    """A network of the shape that the checkpoint in `out` holds, if there is one."""
    if not (out / CHECKPOINT_NAME).exists():
        return None
    stored = dict(read_checkpoint(out / CHECKPOINT_NAME)[1]["run"]["network"])
    if stored.pop("kind") != kind:
        raise TubesegError(f"{out} holds a run of another network: choose another --out")
    return new_network(kind, KINDS[kind].config(**stored), imagenet=False)


def _task(kind: str, labels: Sequence[Label], settings: Settings, config: Any) -> Task:
    return (PaperTask if settings.recipe == "paper" else TASKS[kind])(labels, settings, config)


def _validation(kind: str, val: Sequence[Label], settings: Settings, config: Any) -> Validation | None:
    """A check on real devices, unless the run is about synthetic ones."""
    if settings.real_devices and not settings.only_types:
        settings = replace(settings, synthesizer=None)
    try:
        return Validation(_task(kind, val, settings, config), settings)
    except TubesegError as error:
        logger.info("The last weights will be kept, since in val %s", error)
        return None


def _notes(kind: str, labels: Sequence[Label], start: Path | None) -> dict[str, Any]:
    """What the weights' header says beside the run's settings."""
    if kind == "detector":
        return {HEADER_KEY: _fingerprints(labels, start)}
    if kind == "segmenter" and start:
        return {cutoffs.HEADER_KEY: asdict(cutoffs.Cutoffs.of(read_weights(start, kind).header))}
    return {}


def _fingerprints(labels: Sequence[Label], start: Path | None) -> list[str]:
    """Of the films that the weights will have seen, which `tubeseg calibrate` must leave out."""
    seen = {fingerprint(label.read_film().pixels) for label in labels}
    return sorted(seen.union(read_trained_on(start) if start else ()))
