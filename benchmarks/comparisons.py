"""Short training runs of equal size that compare networks, training data and synthesizer presets.

python benchmarks/comparisons.py LABELS --out DIR [NAME...]
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from fcn8s import Fcn8s
from tubeseg.core import Findings
from tubeseg.core.labels import Label, read_labels
from tubeseg.core.metrics.cases import Case
from tubeseg.core.metrics.centerlines import centerlines
from tubeseg.core.metrics.pixels import pixel_counts
from tubeseg.core.metrics.statistics import differences, retrieval
from tubeseg.core.plugins import installed
from tubeseg.core.reports.masks import device_mask
from tubeseg.core.support.process import reuse_freed_memory
from tubeseg.detect import CatheterSegmenter, DetectorConfig, LandmarkDetector, SegmenterConfig
from tubeseg.detect.linking.cutoffs import Cutoffs
from tubeseg.detect.preprocessing import working_image
from tubeseg.detect.training.loop import fit
from tubeseg.detect.training.runs import TASKS
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.training.start import load_imagenet, new_network
from tubeseg.detect.voting import vote
from tubeseg.detect.weights.storage import read_tensors

BUDGET = Settings(steps=200, crop_px=192, learning_rate=2e-3)
LIGHT = SegmenterConfig(types=tuple(installed().device_types))
RUNS = {
    "recurrent": ("segmenter", LIGHT, BUDGET),
    "no-recurrence": ("segmenter", replace(LIGHT, recurrent=False), BUDGET),
    "fcn8s": ("segmenter", replace(LIGHT, recurrent=False), BUDGET),
    "synthetic-only": ("segmenter", LIGHT, replace(BUDGET, real_devices=False)),
    "real-only": ("segmenter", LIGHT, replace(BUDGET, synthesizer=None)),
    "clahe": ("segmenter", replace(LIGHT, preprocessing="clahe"), BUDGET),
    "clahe-denoise": ("segmenter", replace(LIGHT, preprocessing="clahe-denoise"), BUDGET),
    "tips-default": ("detector", DetectorConfig(), replace(BUDGET, real_devices=False, crop_px=224)),
    "tips-paper": (
        "detector",
        DetectorConfig(),
        replace(BUDGET, real_devices=False, crop_px=224, synthesizer="paper"),
    ),
}


def score_segmenter(segmenter: CatheterSegmenter, labels: list[Label]) -> dict:
    segmenter.cutoffs = Cutoffs(by_type={}, others=0.7)  # these networks have not yet grown confident
    cases, counts = [], []
    for label in [label for label in labels if label.devices][::3]:
        film = label.read_film()
        findings = segmenter.run(film, Findings.of(film))
        likelihood, frame = findings.likelihood
        moved = label.moved(frame)
        counts.append(pixel_counts(likelihood * 255, device_mask(moved.devices, frame.shape, moved.spacing) > 0))
        cases.append(Case(label, findings))
    *fixed, adaptive = (retrieval(*row)["f"] for row in np.sum(counts, 0))
    lines = centerlines(cases)["overall"]
    return {"films": len(cases), "centerlines": lines, "best pixel F": max(fixed), "adaptive pixel F": adaptive}


def score_tips(detector: LandmarkDetector, labels: list[Label]) -> dict:
    """The best-voted tip on every film, however unsure, so that neither preset gains by abstaining."""
    tubes, errors = [label for label in labels if label.ett_tip], []
    for label in tubes:
        pixels, frame = working_image(label.read_film(), detector.config.side_px)
        tip = frame.to_source(vote(detector.looks([pixels])[0], "ett_tip").centre)
        errors.append((tip[0] - label.ett_tip.row) * label.spacing.row_mm)
    return {"tubes": len(tubes), **differences(errors, [label.patient for label in tubes])}


def compare(name: str, labels: list[Label], out: Path) -> dict:
    kind, config, settings = RUNS[name]
    torch.manual_seed(settings.seed)
    network = load_imagenet(Fcn8s(config)) if name == "fcn8s" else new_network(kind, config, imagenet=True)
    task = TASKS[kind]([label for label in labels if label.split == "train"], settings, config)
    network.load_state_dict(read_tensors(fit(network, task, settings, out / name), kind)[0])
    val = [label for label in labels if label.split == "val" and label.spacing and not label.is_child]
    if kind == "detector":
        return {name: score_tips(LandmarkDetector(network), val)}
    return {name: score_segmenter(CatheterSegmenter(network), val)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(RUNS)}")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_intermixed_args()
    reuse_freed_memory()
    films = [
        replace(label, age_years=1.0) if label.columns.get("group") == "child" else label
        for label in read_labels(arguments.labels)
    ]
    for run in arguments.names or RUNS:
        print(json.dumps(compare(run, films, arguments.out)), flush=True)
