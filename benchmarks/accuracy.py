"""Every accuracy figure in the docs, through the installed command.

python benchmarks/accuracy.py LABELS --out DIR [--sets val degraded depths test] [ANALYZE OPTIONS]
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np

from hard_sets import degraded_set, depth_set, write_set
from tubeseg.core import read_results
from tubeseg.core.findings import Calibration
from tubeseg.core.labels import Label, read_labels
from tubeseg.core.metrics.cases import Case, pair
from tubeseg.core.metrics.centerlines import overlap
from tubeseg.core.metrics.statistics import retrieval
from tubeseg.ridge import trace_tube

TUBESEG = Path(sys.executable).with_name("tubeseg")


def analyse(name: str, path: Path, labels: list[Label], out: Path, options: list[str]) -> list[Case]:
    print(f"\n===== {name} =====", flush=True)
    table = out / f"{name}-spacing.csv"
    table.write_text("".join(f"{x.image},{x.spacing.row_mm},{x.spacing.col_mm}\n" for x in labels if x.spacing))
    films = [label.folder / label.image for label in labels]
    command = [TUBESEG, "analyze", *films, "--out", out / name, "--spacing-table", table, *options]
    command += ["--save-maps"] * (name in ("val", "test"))
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    choice = ["--split", name] if name in ("val", "test") else ["--group-by", "depth"] * (name == "depths")
    subprocess.run([TUBESEG, "evaluate", out / name, path, "--out", out / name, *choice], check=True)
    cases = pair(read_results(out / name), labels)
    for kind, some in (
        ("adults", [c for c in cases if c.is_measurable_adult]),
        ("no spacing", [c for c in cases if not c.spacing]),
    ):
        unfit = sum(bool(case.findings.unfit) for case in some)
        small = sum(case.findings.evidence.get("child.view", 0) >= 0.5 for case in some)
        print(f"View check, {kind}: of {len(some)}, {unfit} called unfit and {small} a small child")
    return cases


def cross_coverage(cases: list[Case]) -> None:
    """Calibrate on half of the patients and count how often the interval covers the others, over 20 halvings."""
    measured = [c for c in cases if c.is_measurable_adult and None not in (c.labelled.distance, c.found.distance)]
    confidence = np.array([min(mark.confidence for mark in case.findings.landmarks.values()) for case in measured])
    error = np.array([abs(case.found.distance - case.labelled.distance) for case in measured])
    patients, rng, covered = (
        np.unique([case.patient for case in measured], return_inverse=True)[1],
        np.random.default_rng(0),
        [],
    )
    for _ in range(20):
        fitting = (rng.permutation(patients.max() + 1) % 2 == 0)[patients]
        fit = Calibration.fit(confidence[fitting], error[fitting])
        covered.extend((error <= fit.interval_factor * fit.uncertainty_mm(confidence))[~fitting])
    print(f"\nCoverage on other patients, val and degraded val: {np.mean(covered):.1%} of {len(error)} films")


def ridge_traces(name: str, labels: list[Label]) -> None:
    """From the labelled tip; and, on films with no catheter, from 40 mm above the carina."""
    tubes, empty = (
        [label for label in labels if label.ett_tip],
        [label for label in labels if label.devices == ()],
    )
    for method in ("default", "paper"):
        totals = np.zeros(4)
        for label in tubes:
            tube = trace_tube(label.read_film(), label.ett_tip, method=method)
            totals += overlap([tube] if tube else [], [d for d in label.devices if d.type == "ett"], label.spacing)
        starts = [(x.read_film(), (max(x.carina.row - 40 / x.spacing.row_mm, 0), x.carina.col)) for x in empty]
        false = sum(trace_tube(film, tip, method=method) is not None for film, tip in starts)
        print(f"Ridge on {name}, {method}: {len(tubes)} tubes, {retrieval(*totals)}")
        print(f"  a trace on {false} of {len(empty)} empty films")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=["val", "degraded", "depths", "test", "ridge"])
    arguments, passed_on = parser.parse_known_args()
    out, everything, done = arguments.out, read_labels(arguments.labels), {}
    out.mkdir(parents=True, exist_ok=True)
    adults = {
        split: [x for x in everything if x.split == split and x.spacing and not x.is_child] for split in ("val", "test")
    }
    for name in arguments.sets:
        if name == "ridge":
            for split, labels in adults.items():
                ridge_traces(split, labels)
        elif name in adults:
            done[name] = analyse(name, arguments.labels, [x for x in everything if x.split == name], out, passed_on)
        else:
            path = write_set(
                {"degraded": degraded_set, "depths": depth_set}[name](adults["val"]), out / f"{name}-films"
            )
            done[name] = analyse(name, path, read_labels(path), out, passed_on)
    if {"val", "degraded"} <= set(done):
        cross_coverage(done["val"] + done["degraded"])
