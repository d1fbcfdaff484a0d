"""Times every feature through Python and the command line, beside baselines timed in the same run.

python benchmarks/speed.py [python] [command] [batch] [--film PATH]

Times are medians. "×" is the time of torchvision's RetinaNet ResNet-50 at 608 px divided by ours.
"""

import argparse
import copy
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil
import torch
from PIL import Image
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from torchvision.models.detection import retinanet_resnet50_fpn

from tubeseg.core import Pipeline, Radiograph, read_radiograph
from tubeseg.core.geometry import Frame
from tubeseg.core.plugins import installed
from tubeseg.detect import CatheterSegmenter, LandmarkDetector, SegmenterConfig
from tubeseg.ridge import trace_tube
from tubeseg.synth import Synthesizer, chest_phantom

TUBESEG = Path(sys.executable).with_name("tubeseg")
SIDES = (512, 1024, 2500, 3000)
THREE = ["ett", "gastric", "venous"]


def timed(work, repeats=7):
    """The median seconds of `work`, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def row(title, seconds, baseline):
    print(f"| {title} | " + " | ".join(f"{s * 1000:.0f} ms ({baseline / s:.1f}×)" for s in seconds) + " |", flush=True)


def film_at(source: Radiograph, side: int) -> Radiograph:
    film = source.resampled(Frame.of(source.shape).resize((side, side)))
    return Radiograph(film.pixels, film.spacing or 380 / side)


def as_dicom(film: Radiograph, path: Path) -> Path:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID, dataset.Modality = uid.ComputedRadiographyImageStorage, "CR"
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    dataset.PixelSpacing, dataset.WindowCenter, dataset.WindowWidth = film.spacing.mm.round(5).tolist(), 2048, 4096
    dataset.set_pixel_data(np.uint16(film.pixels * 4095), "MONOCHROME2", 12)
    dataset.save_as(path, enforce_file_format=True)
    return path


def unseen(film: Radiograph) -> Radiograph:
    """A copy with nothing cached, so that every timing pays for its own resizing."""
    fresh = copy.copy(film)
    vars(fresh).pop("content", None)
    return fresh


def through_python(source: Radiograph, folder: Path, baseline: float) -> None:
    pipeline, detector, segmenter = Pipeline.default(), LandmarkDetector.pretrained(), CatheterSegmenter.pretrained()
    onnx = LandmarkDetector.pretrained(), CatheterSegmenter.pretrained()
    for model in onnx:
        model.export_onnx(folder / "model.onnx")
        model.use_onnx(folder / "model.onnx")
    paths = [as_dicom(film_at(source, side), folder / f"{side}.dcm") for side in SIDES]
    cases = [(path, film := read_radiograph(path), pipeline(film)) for path in paths]
    writers = installed().writers
    features = {
        "read a DICOM": lambda path, film, found: read_radiograph(path),
        "landmarks": lambda path, film, found: detector(unseen(film)),
        "landmarks, onnxruntime": lambda path, film, found: onnx[0](unseen(film)),
        "ridge trace": lambda path, film, found: trace_tube(unseen(film), found.landmarks["ett_tip"]),
        "segment and link": lambda path, film, found: segmenter(unseen(film)),
        "segment and link, onnxruntime": lambda path, film, found: onnx[1](unseen(film)),
        "file to all findings": lambda path, film, found: pipeline(read_radiograph(path)),
        **{
            f"write {name}": lambda path, film, found, name=name: writers[name].film(film, found, folder, "film")
            for name in ("overlay", "masks", "maps", "dicom")
        },
    }
    print("\n| Python | " + " | ".join(f"{side}²" for side in SIDES) + " |\n" + "| --- " * (len(SIDES) + 1) + "|")
    for title, work in features.items():
        row(
            title,
            [timed(lambda work=work, case=case: work(*case), 3 if "write" in title else 9) for case in cases],
            baseline,
        )
    batches = [timed(lambda film=film: detector([unseen(film) for _ in range(8)]), 1) / 8 for _, film, _ in cases]
    row("landmarks, each of a batch of 8", batches, baseline)

    paper, film = CatheterSegmenter(SegmenterConfig.paper()), cases[1][1]
    theirs, ours = timed(lambda: paper.likelihood_maps(unseen(film)), 1), timed(lambda: segmenter(unseen(film)))
    print(f"\nThe paper preset's network: {theirs:.2f} s, {theirs / ours:.1f}× segmenting and linking")
    if torch.cuda.is_available():
        on_gpu = LandmarkDetector.pretrained(device="cuda")
        seconds = timed(lambda: on_gpu([unseen(film) for _ in range(64)]), 3)
        print(f"Landmarks on CUDA, batched: {64 / seconds:.0f} films a second")
    synthesis()


def synthesis() -> None:
    """The same catheters on a small film and on one of 34 times its area; then catheters that grow with the film."""
    cv2.setNumThreads(1)
    rng, synthesizer = np.random.default_rng(0), Synthesizer()
    small, carina = chest_phantom(rng)
    recipes = [synthesizer.draw(small, rng=rng, carina=carina, devices=THREE) for _ in range(20)]
    wide = Radiograph(np.pad(small.pixels, (0, 3000 - 512), mode="symmetric"), small.spacing)
    fine, fine_carina = chest_phantom(rng, size_px=3000)

    def rates(make):
        sparse = timed(lambda: [make(recipe) for recipe in recipes], 1)
        whole = timed(lambda: [(s.image, s.class_mask, s.device_masks) is None for s in map(make, recipes)], 1)
        return f"{len(recipes) / sparse:.0f} a second; {len(recipes) / whole:.0f} with the image and all masks"

    print("Synthesis on one core, three devices and distractors")
    print("  512², drawn and rendered:", rates(lambda _: synthesizer(small, rng=rng, carina=carina, devices=THREE)))
    print(
        "  3000², the same strokes:", rates(lambda recipe: synthesizer.render(replace(recipe, shape=wide.shape), wide))
    )
    print(
        "  3000², strokes six times finer:",
        rates(lambda _: synthesizer(fine, rng=rng, carina=fine_carina, devices=THREE)),
    )


def measured(*command):
    """The seconds that a command takes, and the peak megabytes of it and its workers together."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while True:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
                if process.wait(0.03):
                    raise SystemExit(f"failed: {command}")
                return time.perf_counter() - start, peak / 1e6
            except (psutil.TimeoutExpired, subprocess.TimeoutExpired, psutil.NoSuchProcess):
                continue


def through_the_command(source: Radiograph, folder: Path) -> None:
    def show(title, *command, repeats=3):
        runs = [
            measured(*(str(part).replace("OUT", tempfile.mkdtemp(dir=folder)) for part in command))
            for _ in range(repeats)
        ]
        seconds, megabytes = np.median(runs, axis=0)
        print(f"| {title} | {seconds:.2f} s | {megabytes:.0f} MB |", flush=True)

    print("\n| Command, from a cold start | Time | Peak memory |\n| --- | --- | --- |")
    show("baseline: import torch and torchvision", sys.executable, "-c", "import torch, torchvision")
    show("`tubeseg --help`", TUBESEG, "--help")
    show("`tubeseg plugins`", TUBESEG, "plugins")
    for side in (512, 1024, 3000, 9500):
        path = as_dicom(film_at(source, side), folder / f"{side}.dcm")
        show(f"`analyze`, one {side}² DICOM", TUBESEG, "analyze", path, "--out", "OUT", repeats=1 if side > 3000 else 3)
    show("`demo`", TUBESEG, "demo", "--out", "OUT", repeats=1)
    show("`synth`, 40 phantoms", TUBESEG, "synth", "--count", 40, "--out", folder / "set", repeats=1)
    labels = folder / "set/labels.jsonl"
    show(
        "`analyze`, those 40",
        TUBESEG,
        "analyze",
        folder / "set/images",
        "--spacing",
        0.742,
        "--out",
        folder / "run",
        repeats=1,
    )
    show("`evaluate` them, with the page", TUBESEG, "evaluate", folder / "run", labels, "--out", "OUT", repeats=1)
    show("`calibrate` on them", TUBESEG, "calibrate", labels, "--out", "OUT/site.json", repeats=1)


def batches(source: Radiograph, folder: Path) -> None:
    film, rng = film_at(source, 1024), np.random.default_rng(0)
    print(
        "\n| `analyze`, 1024² JPEG, every stage, default outputs | Films a second | Peak memory |\n| --- | --- | --- |"
    )
    for count in (100, 1000):
        (films := folder / f"ward-{count}").mkdir()
        for number in range(count):
            shifted = np.roll(film.pixels, rng.integers(-20, 20), axis=1)
            Image.fromarray(np.uint8(shifted * 255)).save(films / f"{number}.jpg", quality=92)
        spacing = ",".join(map(str, film.spacing.mm))
        seconds, megabytes = measured(TUBESEG, "analyze", films, "--spacing", spacing, "--out", folder / f"out-{count}")
        print(f"| {count} films | {count / seconds:.2f} | {megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["python", "command", "batch"])
    parser.add_argument("--film", type=Path, help="A chest film with an ETT. By default, a phantom.")
    arguments = parser.parse_args()
    generator = np.random.default_rng(7)
    phantom, landmark = chest_phantom(generator, size_px=1024)
    chest = (
        read_radiograph(arguments.film)
        if arguments.film
        else Synthesizer()(phantom, rng=generator, carina=landmark, devices=THREE).film
    )

    retinanet = retinanet_resnet50_fpn(
        weights=None, weights_backbone=None, num_classes=2, min_size=608, score_thresh=0.5
    ).eval()
    with torch.inference_mode():
        reference = timed(lambda: retinanet([torch.rand(3, 608, 608)]), 5)
    print(f"Baseline: RetinaNet ResNet-50 at 608 px takes {reference:.2f} s on {torch.get_num_threads()} threads")
    with tempfile.TemporaryDirectory() as scratch:
        if "python" in arguments.parts:
            through_python(chest, Path(scratch), reference)
        if "command" in arguments.parts:
            through_the_command(chest, Path(scratch))
        if "batch" in arguments.parts:
            batches(chest, Path(scratch))
