"""Every accuracy figure in the docs, through the installed command.

python benchmarks/accuracy.py LABELS --out DIR [--sets val test ...] [ANALYZE OPTIONS]

Each set's scores are printed, and kept in DIR/SET/evaluation.json. views.jsonl must lie beside LABELS.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import hard_sets
from tubeseg.core.labels import Label, read_labels
from tubeseg.core.metrics.centerlines import overlap
from tubeseg.core.metrics.pixels import mask_counts
from tubeseg.core.metrics.statistics import retrieval
from tubeseg.core.reports.masks import device_mask
from tubeseg.ridge import trace_tube

TUBESEG = Path(sys.executable).with_name("tubeseg")
INFANT_SOURCES = ("medpix", "neonatal")
MADE_FROM_ADULTS = {
    "degraded": hard_sets.degraded_set,
    "depths": hard_sets.depth_set,
    "low": hard_sets.low_set,
    "airway": hard_sets.airway_set,
    "masks": hard_sets.mask_set,
}
SETS = ("val", "test", "views", "infants", *MADE_FROM_ADULTS, "umbilical", "ridge")


def analyse(labels: list[Label], path: Path, out: Path, analyze_options: list[str], scoring: list[str]) -> None:
    """Run `analyze` on the films of `labels`, which come from the file `path`, and then `evaluate`."""
    spacings = [f"{x.image},{x.spacing.row_mm},{x.spacing.col_mm}\n" for x in labels if x.spacing]
    command = [TUBESEG, "analyze", *(label.folder / label.image for label in labels), "--out", out, *analyze_options]
    if spacings:
        table = out.with_name(f"{out.name}-spacing.csv")
        table.write_text("".join(spacings))
        command += ["--spacing-table", table]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    subprocess.run([TUBESEG, "evaluate", out, path, "--out", out, "--children", "group=child", *scoring], check=True)


def ridge_traces(name: str, labels: list[Label]) -> None:
    """From the labelled tip; and, on films with no catheter, from 40 mm above the carina."""
    tubes, empty = (
        [label for label in labels if label.ett_tip],
        [label for label in labels if label.devices == () and label.carina],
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


def exact_centerlines(labels: list[Label]) -> None:
    """The pixel score of a perfect tracer that knows only each type's usual width."""
    counts = []
    for label in labels:
        truth = cv2.imread(str(label.folder / label.mask), cv2.IMREAD_GRAYSCALE) > 0
        counts.append(mask_counts(device_mask(label.devices, truth.shape, label.spacing) > 0, truth))
    print(f"The exact centrelines, at their types' widths: {retrieval(*np.sum(counts, axis=0))}")


def run_set(name: str, path: Path, out: Path, options: list[str]) -> None:
    labels = [replace(x, age_years=0.0) if x.columns.get("group") == "child" else x for x in read_labels(path)]
    held_out = [label for label in labels if label.split in ("val", "test")]
    adults = [label for label in held_out if label.spacing and not label.is_child]
    infants = [label for label in held_out if label.is_child and label.columns["source"] in INFANT_SOURCES]
    if name in ("val", "test"):
        analyse([label for label in labels if label.split == name], path, out / name, options, ["--split", name])
    elif name == "views":
        views = path.with_name("views.jsonl")
        analyse([x for x in read_labels(views) if x.split == "val"], views, out / name, options, ["--split", "val"])
    elif name == "infants":
        analyse([label for label in infants if label.devices], path, out / name, options, [])
    elif name == "ridge":
        for split in ("val", "test"):
            ridge_traces(split, [label for label in adults if label.split == split])
    else:
        if name == "umbilical":
            pictures = hard_sets.umbilical_set(infants)
        else:
            pictures = MADE_FROM_ADULTS[name]([label for label in adults if label.split == "val"])
        made = hard_sets.write_set(pictures, out / f"{name}-films")
        exports = ["--export", "masks"] if name == "masks" else []
        scoring = ["--group-by", "gap"] if name == "depths" else []
        analyse(read_labels(made), made, out / name, [*options, *exports], scoring)
        if name == "masks":
            exact_centerlines(read_labels(made))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    arguments, passed_on = parser.parse_known_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for chosen in arguments.sets:
        print(f"\n===== {chosen} =====", flush=True)
        run_set(chosen, arguments.labels, arguments.out, passed_on)
