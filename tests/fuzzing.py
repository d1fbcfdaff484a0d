"""Seeded truncations and corruptions of every kind of input, each read under a cap on time and memory.

python tests/fuzzing.py 2000
"""

import faulthandler
import io
import json
import os
import re
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from builders import film_dicom, intubated, save, write_lines
from film_variants import DICOM_VARIANTS, PICTURE_VARIANTS, TOP, plain_dataset
from tubeseg.core import Pipeline, TubesegError, read_results
from tubeseg.core.batch import Analysis, run_batch
from tubeseg.core.findings import Calibration
from tubeseg.core.labels import read_labels
from tubeseg.core.labels.coco import coco_annotation, to_coco
from tubeseg.core.labels.tables import read_spacing_table
from tubeseg.core.pipeline import Plan
from tubeseg.synth import Recipe, Synthesizer

SECONDS, MEMORY_BYTES = 30, 4 << 30
RARER_FILMS = {
    "deflated": ".dcm",
    "12-bit-jpeg": ".dcm",
    "falling-modality-table": ".dcm",
    "tiled-lzw-tiff": ".tif",
    "thumbnail-as-parent": ".tif",
    "48-bit-png": ".png",
}
ODD_VALUES = (b"null", b"NaN", b"1e999", b"-1", b"0", b"999999999", b"1e-12", b'"x"', b"[]", b"{}")


def damaged(content, rng, *, is_text):
    content = bytearray(content)
    reach = len(content) if rng.random() < 0.4 else min(len(content), 1200)  # headers matter most
    at, choice = rng.integers(reach), rng.random()
    if choice < 0.2:
        del content[at:]
    elif is_text and choice < 0.7:
        numbers = list(re.finditer(rb"\d+\.?\d*", bytes(content)))
        content[slice(*numbers[rng.integers(len(numbers))].span())] = rng.choice(ODD_VALUES)
    elif choice < 0.85:
        for place in rng.integers(reach, size=rng.integers(1, 6)):
            content[place] = rng.integers(256)
    else:
        content[at : at + rng.integers(1, 40)] = rng.bytes(rng.integers(0, 40))
    return content


def film_files(folder):
    film = intubated(size_px=96)[0]
    files = [save(film.pixels, folder / f"film.{suffix}") for suffix in ("png", "jpg", "tif")]
    for syntax in (
        uid.ExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLSLossless,
        uid.JPEGBaseline8Bit,
        uid.JPEG2000Lossless,
    ):
        dataset = film_dicom(film, bits=8, PatientAge="062Y", WindowCenter=128, WindowWidth=256)
        dataset.StudyInstanceUID = dataset.SeriesInstanceUID = dataset.SOPInstanceUID = "1.2.3"
        if syntax in (uid.RLELossless, uid.JPEGLSLossless):
            dataset.compress(syntax, generate_instance_uid=False)
        elif syntax.is_compressed:
            Image.fromarray(dataset.pixel_array).save(
                frame := io.BytesIO(), "JPEG" if "Base" in syntax.name else "JPEG2000", no_jp2=True
            )
            dataset.file_meta.TransferSyntaxUID, dataset.PixelData = syntax, encapsulate([frame.getvalue()])
        files.append(save(dataset, folder / f"{syntax.keyword}.dcm"))
    stored = np.uint16(film.pixels * TOP)
    for name, suffix in RARER_FILMS.items():
        dataset = plain_dataset(stored, film.spacing.mm, StudyInstanceUID="1.2.3", SeriesInstanceUID="1.2.3")
        dataset.SOPInstanceUID = "1.2.3"
        files.append(folder / f"{name}{suffix}")
        files[-1].write_bytes((DICOM_VARIANTS | PICTURE_VARIANTS)[name](stored, dataset))
    return files


def other_files(folder):
    """Each file with the function that reads it."""
    from tubeseg.detect import CatheterSegmenter
    from tubeseg.detect.weights import shipped

    film, label = intubated(size_px=96)
    coco = to_coco([label], [[coco_annotation(label.devices[0], np.eye(96, dtype=bool))]])
    del coco["annotations"][0]["centerline"]
    texts = {
        "spacing.csv": "image;row_mm;col_mm\na.png;0,1;0,2\nb.png;0,3;0,4\n",
        "clip.csv": 'StudyInstanceUID,label,data\n1.2,ETT - Normal,"[[5, 9], [6, 50]]"\n',
        "carinanet.json": '{"a.png": {"ETT": [3, 4], "CARINA": [5, 6], "qualite": 2}}',
        "coco.json": json.dumps(coco),
        "recipe.json": Synthesizer().draw(film, rng=np.random.default_rng(2), devices=["ett", "gastric"]).to_json(),
        "calibration.json": json.dumps(Calibration(3, 20, 4, 2).to_dict()),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    result = replace(Pipeline([])(film), devices=label.devices).to_dict()
    return {
        folder / "spacing.csv": lambda path: read_spacing_table(path, ["a.png", "b.png"]),
        **{folder / name: read_labels for name in ("clip.csv", "carinanet.json", "coco.json")},
        write_lines(folder / "labels.jsonl", [label.to_dict()]): read_labels,
        write_lines(folder / "results.jsonl", [result]): lambda path: list(read_results(path)),
        folder / "recipe.json": lambda path: Synthesizer().render(Recipe.from_json(path.read_bytes()), film).image,
        folder / "calibration.json": Calibration.load,
        shipped("segmenter"): CatheterSegmenter.pretrained,
    }


def cap_memory():
    if sys.platform == "linux":  # other systems do not enforce it
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def fuzz(count, folder):
    """Count the outcomes. Anything but a result or one clear error is raised."""
    rng, outcomes = np.random.default_rng(0), Counter()
    films, others = film_files(folder), other_files(folder)
    cap_memory()
    for number in range(count - count // 2):
        original = list(others)[number % len(others)]
        path = folder / f"damaged{original.suffix}"
        path.write_bytes(damaged(original.read_bytes(), rng, is_text=original.suffix != ".safetensors"))
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        try:
            others[original](path)
            outcomes["result"] += 1
        except TubesegError as error:
            assert "\n" not in str(error) and "MemoryError" not in str(error), error
            outcomes["error"] += 1
        faulthandler.cancel_dump_traceback_later()

    # Films go through a real batch, since a decoder may crash its process.
    paths = [folder / f"{number}{films[number % len(films)].suffix}" for number in range(count // 2)]
    for number, path in enumerate(paths):
        path.write_bytes(damaged(films[number % len(films)].read_bytes(), rng, is_text=False))
    run_batch(Analysis(Plan([]), ("worklist",), folder / "out"), list(map(str, paths)))
    for findings in read_results(folder / "out"):
        error = findings.error or ""
        assert not findings.warnings and not re.search("\n|analysis failed|took over|MemoryError", error), findings
        outcomes["decoder crash" if "crashed" in error else "error" if error else "result"] += 1
    return outcomes


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TUBESEG_KEY_FILE"] = str(Path(scratch) / "key")
        print(json.dumps(fuzz(int(sys.argv[1]), Path(scratch))))
