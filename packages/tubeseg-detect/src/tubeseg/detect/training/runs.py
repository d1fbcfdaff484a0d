"""Whole training runs, from labels to a weights file."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tubeseg.core.labels import Label
from tubeseg.core.support.files import StrPath
from tubeseg.detect.training.detector_task import DetectorTask
from tubeseg.detect.training.loop import fit
from tubeseg.detect.training.segmenter_task import SegmenterTask
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.training.start import starting_network
from tubeseg.detect.training.view_task import ViewTask

TASKS: dict[str, Any] = {"detector": DetectorTask, "segmenter": SegmenterTask, "view": ViewTask}


def train(
    kind: str,
    labels: Sequence[Label],
    out: Path,
    *,
    settings: Settings,
    config: Any,
    init: StrPath,
    **running: Any,
) -> Path:
    """Fit a network of `kind` to `labels`, and return its weights file. `running` goes to `fit`."""
    network = starting_network(kind, init, config, settings.seed)
    records = json.dumps([label.to_dict() for label in labels], default=str)
    inputs = {
        "network": {"kind": kind, **asdict(network.config)},
        "init": Path(init).name,
        "labels": hashlib.sha256(records.encode()).hexdigest()[:16],
    }
    return fit(network, TASKS[kind](labels, settings, network.config), settings, out, inputs=inputs, **running)
