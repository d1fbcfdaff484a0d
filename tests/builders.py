"""Films, files and command runs that the tests build for themselves."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ComputedRadiographyImageStorage, ExplicitVRLittleEndian, generate_uid

from tubeseg.core import Radiograph
from tubeseg.core.labels import Label

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
TUBESEG = str(Path(sys.executable).with_name("tubeseg"))


def pattern(shape=(48, 64)):
    """Grey levels from 0 to 1 that no flip or transposition leaves alone."""
    rows, cols = np.indices(shape)
    image = rows / shape[0] + 0.5 * cols / shape[1] + 0.2 * np.sin(cols / 5) * np.cos(rows / 7)
    return (image - image.min()) / np.ptp(image)


@cache
def intubated(distance_mm=45, *, seed=2, size_px=512, devices=("ett",), side=None, contrast=1.0):
    """A phantom with a tube at a known depth, and its label."""
    from tubeseg.synth import Synthesizer, chest_phantom

    rng = np.random.default_rng(seed)
    phantom, carina = chest_phantom(rng, size_px=size_px)
    plain = {"tube": "plain", "stub": False, "fading": False}
    options = {"ett": {"distance_mm": distance_mm, "side": side, **plain}, "gastric": {"route": "stomach"}}
    sample = Synthesizer(distractors=False)(
        phantom, rng=rng, carina=carina, devices=devices, options=options, contrast=contrast
    )
    label = Label(
        image="phantom",
        shape=phantom.shape,
        spacing=phantom.spacing,
        airway_tube="none",
        carina=carina,
        devices=(),
    )
    return Radiograph(sample.image, phantom.spacing), label.with_devices(sample.devices)


def dicom(image, *, bits=12, signed=False, stored=None, **attributes):
    """A CR dataset of `image` (0 to 1), or of the exact `stored` values."""
    if stored is None:
        levels = np.round(image * (2**bits - 1)) - signed * 2 ** (bits - 1)
        stored = levels.astype(f"{'i' if signed else 'u'}{1 if bits == 8 else 2}")
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.Modality = ComputedRadiographyImageStorage, "CR"
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = generate_uid(), generate_uid()
    dataset.set_pixel_data(stored, "MONOCHROME2" if stored.ndim == 2 else "RGB", bits)
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def save(content, path):
    """Write a dataset as DICOM, or grey levels from 0 to 1 as an 8-bit picture."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Dataset):
        content.save_as(path, enforce_file_format=True)
    else:
        Image.fromarray(np.uint8(np.clip(content, 0, 1) * 255 + 0.5)).save(path)
    return path


def film_dicom(film, **attributes):
    return dicom(film.pixels, **{"PixelSpacing": [round(mm, 6) for mm in film.spacing.mm], **attributes})


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def records(out):
    """The lines of a results file, by the film's file name."""
    lines = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
    assert len({line["source"] for line in lines}) == len(lines), "a film has two lines"
    return {Path(line["source"]).name: line for line in lines}


def tubeseg(*arguments, expect=0, plugins=None, **options):
    """Run the installed command."""
    done = subprocess.run(
        [TUBESEG, *map(str, arguments)], capture_output=True, text=True, env=environment(plugins), **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == expect, done.stdout + done.stderr
    return done


def environment(plugins):
    search_path = filter(None, [plugins and str(plugins), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(search_path)}


def install_plugin(folder, name, source):
    """Lay out a distribution with one module and one entry point, for PYTHONPATH."""
    module = name.replace("-", "_")
    info = folder / f"{module}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[tubeseg]\n{module} = {module}\n")
    (folder / f"{module}.py").write_text(source)
    return folder
