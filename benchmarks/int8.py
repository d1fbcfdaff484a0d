"""Tries 8-bit networks: how much CPU time they save, and how far they move the findings.

python benchmarks/int8.py LABELS [--films 30]

Each shipped network is quantized to the ranges that it meets on `train` films, and then run on `val` films.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from speed import evenly
from timing import table
from tubeseg.core import Findings, Pipeline
from tubeseg.core.labels import Label, read_labels
from tubeseg.detect.engines.on_onnxruntime import OnnxRunner, import_onnxruntime
from tubeseg.detect.runner import load_runner
from tubeseg.detect.weights import shipped
from tubeseg.detect.weights.graph import INPUT
from tubeseg.detect.weights.kinds import KINDS

RANGE_FILMS = 8


class Probe:
    """Sits in a runner that the stages share. It notes inputs and CPU time, and can change the network."""

    def __init__(self, runner: OnnxRunner) -> None:
        self.runner, self.network = runner, runner.forward
        self.inputs, self.seconds = [], 0.0
        runner.forward = self

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        self.inputs.append(batch)
        start = time.process_time()
        outputs = self.network(batch)
        self.seconds += time.process_time() - start
        return outputs

    def get_next(self) -> dict[str, np.ndarray] | None:
        """How onnxruntime reads the inputs that set the ranges."""
        return {INPUT: np.ascontiguousarray(self.inputs.pop())} if self.inputs else None

    def quantized(self, folder: Path) -> OnnxRunner:
        """The network with 8-bit convolutions, fitted to the inputs so far."""
        onnxruntime = import_onnxruntime()
        from onnxruntime.quantization import QuantType, quantize_static

        options = onnxruntime.SessionOptions()  # fold the norms first, so that each kernel is a constant
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folder / "folded.onnx")
        options.log_severity_level = 3
        onnxruntime.InferenceSession(self.runner.onnx_model(), options)
        quantize_static(
            folder / "folded.onnx",
            folder / "int8.onnx",
            self,
            per_channel=True,
            reduce_range=True,  # full 8-bit weights overflow on processors without VNNI
            activation_type=QuantType.QUInt8,
        )
        return OnnxRunner(folder / "int8.onnx", self.runner.config, self.runner.header, threads=1)


def analyse(pipeline: Pipeline, labels: list[Label], probes: dict[str, Probe]) -> tuple[list[Findings], dict]:
    """The findings, and each network's CPU milliseconds a film."""
    for probe in probes.values():
        probe.seconds = 0.0
    found = []
    for label in labels:
        found.append(pipeline(label.read_film()))
        for probe in probes.values():
            probe.inputs.clear()
    return found, {kind: 1000 * probe.seconds / len(labels) for kind, probe in probes.items()}


def landmark_errors(labels: list[Label], found: list[Findings]) -> dict[str, list[float]]:
    """The distances in millimetres from each labelled landmark that was found."""
    errors = defaultdict(list)
    for label, findings in zip(labels, found, strict=True):
        for name in label.points.keys() & findings.landmarks.keys():
            offset = np.subtract(findings.landmarks[name].point, label.points[name])
            errors[name].append(float(np.hypot(*(offset * label.spacing.mm))))
    return errors


def verdicts(findings: Findings) -> Counter:
    return Counter((assessment.device, assessment.verdict) for assessment in findings.assessments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--films", type=int, default=30, help="How many of val's intubated films to compare on.")
    arguments = parser.parse_args()
    labels = [label for label in read_labels(arguments.labels) if label.ett_tip and label.spacing]
    val = [label for label in labels if label.split == "val"]
    val = evenly(val, min(arguments.films, len(val)))

    probes = {kind: Probe(load_runner(None, kind, threads=1)) for kind in KINDS if shipped(kind).exists()}
    pipeline = Pipeline.default(threads=1)
    for label in evenly([label for label in labels if label.split == "train"], RANGE_FILMS):
        pipeline(label.read_film())
    with tempfile.TemporaryDirectory() as scratch:
        quantized = {kind: probe.quantized(Path(scratch)) for kind, probe in probes.items()}
    before, time_before = analyse(pipeline, val, probes)
    for kind, probe in probes.items():
        probe.network = quantized[kind].forward
    after, time_after = analyse(pipeline, val, probes)

    rows = [[f"{kind}, CPU ms a film", f"{time_before[kind]:.1f}", f"{time_after[kind]:.1f}"] for kind in probes]
    errors = landmark_errors(val, before), landmark_errors(val, after)
    for name in sorted(errors[0]):
        cells = [f"{np.mean(each[name]):.1f} on {len(each[name])}" if each[name] else "not found" for each in errors]
        rows.append([f"{name}, mean mm from the label", *cells])
    rows.append(["devices traced", *(str(sum(len(each.devices) for each in found)) for found in (before, after))])
    print(table(["", "float32", "int8"], rows))
    changed = sum(verdicts(old) != verdicts(new) for old, new in zip(before, after, strict=True))
    print(f"\nVerdicts changed on {changed} of {len(val)} films.")


if __name__ == "__main__":
    main()
