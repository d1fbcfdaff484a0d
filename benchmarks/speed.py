"""Times tubeseg on real films, through Python and the command line, beside baselines timed in the same run.

python benchmarks/speed.py LABELS [--quick] [--page docs/benchmarks.md]

The films are the adults with an ETT in the `val` split of LABELS, resampled to 2500² 12-bit DICOMs.
"""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from timing import median_seconds, run, run_watched, seconds, table
from tubeseg.core import Findings, Pipeline, read_radiograph
from tubeseg.core.geometry import Frame
from tubeseg.core.labels import Label, read_labels
from tubeseg.core.plugins import installed

TUBESEG = shutil.which("tubeseg", path=Path(sys.executable).parent)
SIDE_PX = 2500
BITS = 12
PAGE_SECTION = re.compile(r"(?<=<!-- speed.py writes from here -->\n).*(?=<!-- to here -->)", re.DOTALL)


@dataclass(frozen=True)
class Size:
    """How many films go through Python and through each batch, and how often a single timing is repeated."""

    python: int
    dicom_batch: int
    stored_batch: int
    repeats: int


FULL, QUICK = Size(30, 100, 400, 5), Size(6, 20, 20, 2)


def evenly(labels: list[Label], count: int) -> list[Label]:
    """`count` labels from all along the list, which repeat if it is shorter."""
    return [labels[index * len(labels) // count] for index in range(count)]


def write_dicom(label: Label, path: Path) -> Path:
    """The labelled film as a scanner would send it."""
    film = label.read_film()
    film = film.resampled(Frame.of(film.shape).resize((SIDE_PX, SIDE_PX)))
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID, dataset.Modality = uid.ComputedRadiographyImageStorage, "CR"
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    dataset.PixelSpacing = film.spacing.mm.round(5).tolist()
    dataset.WindowCenter, dataset.WindowWidth = 2 ** (BITS - 1), 2**BITS
    dataset.set_pixel_data(np.uint16(film.pixels * (2**BITS - 1)), "MONOCHROME2", BITS)
    dataset.save_as(path, enforce_file_format=True)
    return path


def retinanet_seconds(repeats: int) -> float:
    """torchvision's RetinaNet ResNet-50 on one image of 608 px, the size at which CarinaNet runs it."""
    import torch
    from torchvision.models.detection import retinanet_resnet50_fpn

    network = retinanet_resnet50_fpn(weights=None, weights_backbone=None, num_classes=2, min_size=608, score_thresh=0.5)
    network.eval()
    with torch.inference_mode():
        return median_seconds(lambda: network([torch.rand(3, 608, 608)]), repeats)


class TimedStage:
    """A stage that notes how long each of its runs takes."""

    def __init__(self, stage, times: list[float]) -> None:
        self.stage, self.times = stage, times

    def __getattr__(self, name: str) -> object:
        return getattr(self.stage, name)

    def run(self, film, findings: Findings) -> Findings:
        results = []
        self.times.append(seconds(lambda: results.append(self.stage.run(film, findings))))
        return results[0]


def through_python(paths: list[Path], out: Path) -> tuple[list[float], dict[str, list[float]]]:
    """Each film's time from file to all findings, and the times of each step, writers included."""
    pipeline, steps = Pipeline.default(), defaultdict(list)
    writers = {name: writer.film for name, writer in installed().writers.items() if writer.film}
    warm_up = read_radiograph(paths[0])
    for write in writers.values():
        write(warm_up, pipeline(warm_up), out, "warm-up")
    whole = [seconds(lambda path: pipeline(read_radiograph(path)), path) for path in paths]

    steps["read the DICOM"] = [seconds(read_radiograph, path) for path in paths]
    timed = Pipeline([TimedStage(stage, steps[f"the `{stage.name}` stage"]) for stage in pipeline.stages])
    for path in paths:
        film = read_radiograph(path)
        findings = timed(film)
        for name, write in writers.items():
            steps[f"the `{name}` writer"].append(seconds(write, film, findings, out, path.stem))
    return whole, steps


def cold_starts(paths: list[Path], folder: Path) -> dict[str, float]:
    """The median time of each command. They take turns, so that a change of load touches all alike."""
    times = defaultdict(list)
    for path in paths:
        script = "import sys, tubeseg.core as core; core.Pipeline.default()(core.read_radiograph(sys.argv[1]))"
        commands = {
            "torch": (sys.executable, "-c", "import torch, torchvision"),
            "analyze": (TUBESEG, "analyze", path, "--out", folder / f"one-{path.stem}"),
            "python": (sys.executable, "-c", script, path),
            "help": (TUBESEG, "--help"),
        }
        for name, command in commands.items():
            times[name].append(seconds(run, *command))
    return {name: statistics.median(each) for name, each in times.items()}


def stored_films(labels: list[Label], folder: Path) -> list[object]:
    """The arguments that analyse copies of the films as they are stored, with their spacings."""
    folder.mkdir()
    rows = ["image,row_mm,col_mm"]
    for number, label in enumerate(labels):
        copy = Path(shutil.copy(label.folder / label.image, folder / f"{number}{Path(label.image).suffix}"))
        rows.append(f"{copy.name},{label.spacing.row_mm},{label.spacing.col_mm}")
    spacings = folder.with_suffix(".csv")
    spacings.write_text("\n".join(rows), encoding="utf-8")
    return [folder, "--spacing-table", spacings]


def measure(labels: list[Label], size: Size, folder: Path) -> str:
    """Every figure, as Markdown."""
    intubated = [label for label in labels if label.ett_tip and not label.is_child]
    (folder / "dicom").mkdir()
    chosen = evenly(intubated, size.dicom_batch)
    paths = [write_dicom(label, folder / f"dicom/{number}.dcm") for number, label in enumerate(chosen)]
    stored = evenly(labels, min(size.stored_batch, len(labels)))

    cold = cold_starts(evenly(paths, size.repeats), folder)
    batch_seconds, batch_mb = run_watched(TUBESEG, "analyze", folder / "dicom", "--out", folder / "dicom-out")
    arguments = stored_films(stored, folder / "stored")
    stored_seconds, stored_mb = run_watched(TUBESEG, "analyze", *arguments, "--out", folder / "stored-out")
    whole, steps = through_python(evenly(paths, size.python), folder / "written")
    ours, retinanet = statistics.median(whole), retinanet_seconds(size.repeats)

    machine = (
        f"On {cv2.getNumberOfCPUs()} cores, with onnxruntime {version('onnxruntime')} and torch {version('torch')}."
    )
    ratios = [
        [
            "`tubeseg analyze` on one DICOM from a cold start, outputs included",
            f"{cold['analyze']:.2f} s",
            f"importing torch and torchvision, {cold['torch']:.2f} s",
            f"{cold['analyze'] / cold['torch']:.2f} of it",
        ],
        [
            "Python, from a file to all findings",
            f"{ours:.2f} s",
            f"torchvision's RetinaNet ResNet-50 alone, {retinanet:.2f} s",
            f"{retinanet / ours:.1f}× as fast",
        ],
    ]
    batches = [
        [f"{len(paths)} DICOMs", f"{len(paths) / batch_seconds:.1f}", f"{batch_mb:.0f} MB"],
        [f"{len(stored)} of val's films as stored", f"{len(stored) / stored_seconds:.1f}", f"{stored_mb:.0f} MB"],
    ]
    parts = [
        [step, f"{statistics.median(times) * 1000:.0f} ms", f"{max(times) * 1000:.0f} ms"]
        for step, times in steps.items()
    ]
    return "\n\n".join(
        [
            machine,
            table(["One film", "Median", "Baseline", "Ratio"], ratios),
            f"From a cold start, a Python script gets one film's findings in {cold['python']:.2f} s, "
            f"and `tubeseg --help` takes {cold['help']:.2f} s.",
            table(["`tubeseg analyze`, start and outputs included", "Films a second", "Largest process"], batches),
            table([f"Each step in Python, over {size.python} DICOMs", "Median", "Slowest"], parts),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--quick", action="store_true", help="Few films, so that start-up weighs on the batches.")
    parser.add_argument("--page", type=Path, help="Also put the figures in this page's marked section.")
    arguments = parser.parse_args()
    labels = [label for label in read_labels(arguments.labels) if label.split == "val" and label.spacing]
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure(labels, QUICK if arguments.quick else FULL, Path(scratch))
    print(figures)
    if arguments.page:
        page = arguments.page.read_text(encoding="utf-8")
        arguments.page.write_text(PAGE_SECTION.sub(lambda _: f"\n{figures}\n\n", page), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
