"""Scores the gastric and venous rules on labelled geometry, with no network: ``python benchmarks/rules.py LABELS``."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from tubeseg.core import Device, DeviceRule, Findings, GastricRule, Landmark, Radiograph, VenousRule
from tubeseg.core.findings import GOOD, INDETERMINATE, Fitness
from tubeseg.core.geometry import Array, resample
from tubeseg.core.labels import Label, read_labels
from tubeseg.synth import Synthesizer

LANDMARK_SD_MM, TIP_SD_MM, LOST_START_MM = 7, 5, 30
NOISY_COPIES = 5
AIRWAY_TUBES = 200
Line = tuple[Label, Device]


def observed(label: Label, device: Device, rng: np.random.Generator | None) -> tuple[Device, Findings]:
    """What stages would have found: the labels themselves, or with `rng`, the labels with a model's errors."""
    assert label.spacing
    mm = label.spacing.mm
    points = {name: np.array(point) for name, point in label.points.items()}
    if rng:
        points = {name: point + rng.normal(0, LANDMARK_SD_MM, 2) / mm for name, point in points.items()}
        line_mm = resample(device.centerline * mm, 1)
        start = min(rng.integers(LOST_START_MM), len(line_mm) // 3)
        device = replace(device, centerline=lengthened(line_mm[start:], rng.normal(0, TIP_SD_MM)) / mm)
    landmarks = {name: Landmark(*point) for name, point in points.items()}
    return device, Findings(shape=label.shape, spacing=label.spacing, landmarks=landmarks, fitness=Fitness())


def lengthened(line_mm: Array, by_mm: float) -> Array:
    """A line of 1 mm steps, carried straight on or cut short."""
    if by_mm < 0:
        return line_mm[: max(2, len(line_mm) + round(by_mm))]
    heading = line_mm[-1] - line_mm[max(-10, -len(line_mm))]
    return np.vstack([line_mm, line_mm[-1] + by_mm * heading / np.hypot(*heading)])


def agreement(rule: DeviceRule, lines: Sequence[Line], rng: np.random.Generator | None) -> str:
    """The figures of one row of the table."""
    alarms = {verdict.name for verdict in rule.verdicts if verdict.urgency.is_alarm}
    pairs = [
        (device.position, rule.judge(*observed(label, device, rng)).verdict)
        for label, device in lines
        for _ in range(NOISY_COPIES if rng else 1)
    ]
    shares = [
        [said != INDETERMINATE.name for _, said in pairs],
        [said == position for position, said in pairs if said != INDETERMINATE.name],
        [said == GOOD.name for position, said in pairs if position in alarms],
        [said in alarms for position, said in pairs if position in (GOOD.name, "tip_not_seen")],
    ]
    return " | ".join(f"{np.mean(share):.1%} of {len(share)}" if share else "none" for share in shares)


def airway_tubes(labels: Sequence[Label], rng: np.random.Generator) -> Iterator[Line]:
    """Synthetic gastric tubes in the airways of the labelled anatomy. No pixel is read or drawn on."""
    synthesizer = Synthesizer(distractors=False, infant=False)
    whole = [label for label in labels if label.carina and "hiatus" in label.points]
    for index in rng.integers(len(whole), size=AIRWAY_TUBES):
        label = whole[index]
        assert label.shape
        film = Radiograph(rng.random(label.shape, np.float32), label.spacing)
        options = {"gastric": {"position": "airway"}}
        sample = synthesizer(
            film, rng=rng, carina=label.carina, landmarks=label.landmarks, devices=["gastric"], options=options
        )
        yield label, sample.devices[0]


def deep_and_lost(label: Label, device: Device) -> Device:
    """The tube carried 80 mm straight down, behind the dome, and lost there."""
    assert label.spacing
    end = device.centerline[-1] + (80 / label.spacing.row_mm, 0)
    return replace(device, centerline=np.vstack([device.centerline, end]), end="lost")


@click.command()
@click.argument("labels_file", type=click.Path(exists=True, path_type=Path))
@click.option("--split", default="val", show_default=True)
def main(labels_file: Path, split: str) -> None:
    """Print how the rules' verdicts agree with the labels' positions, on adults with a spacing."""
    rng = np.random.default_rng(0)
    labels = [
        label
        for label in read_labels(labels_file)
        if label.split == split and label.spacing and not label.is_child and label.columns.get("group") != "child"
    ]
    print("| Line | Geometry | Get a verdict | Agree | Misplaced, called good | Well placed, alarmed |")
    for rule in (GastricRule(), VenousRule()):
        lines = [(label, device) for label in labels for device in label.devices or ()]
        lines = [(label, device) for label, device in lines if device.type == rule.name and device.position]
        print(f"| {rule.name} | as labelled | {agreement(rule, lines, None)} |")
        print(f"| {rule.name} | with errors | {agreement(rule, lines, rng)} |")

    tubes = list(airway_tubes(labels, rng))
    for title, lines in (("as drawn", tubes), ("deep and lost", [(x, deep_and_lost(x, tube)) for x, tube in tubes])):
        verdicts = Counter(GastricRule().judge(*observed(label, tube, rng)).verdict for label, tube in lines)
        print(f"Synthetic tubes in an airway, {title}, with errors: {dict(verdicts)}")


if __name__ == "__main__":
    main()
