"""What the importers of other people's label files share: names, where films lie, and which end is the tip."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np

from tubeseg.core.devices import DeviceType
from tubeseg.core.films import read_radiograph
from tubeseg.core.findings import Device
from tubeseg.core.geometry import Shape, arc_lengths, from_entry, resample
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.tables import plain_name

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".dcm", ".tif", ".tiff")
# Where labelling tools put the films of an export, from the folder of its label file.
IMAGE_FOLDERS = (".", "images", "train", "../images", "../images/default")
SYNONYMS = {
    "ett": ("et_tube", "endotracheal"),
    "tracheostomy": ("trach", "tracheostomy_tube"),
    "gastric": ("ngt", "ng_tube", "nasogastric_tube", "ogt", "orogastric_tube", "feeding_tube"),
    "venous": ("cvc", "picc", "central_line", "central_venous_catheter", "swan_ganz", "swan_ganz_catheter"),
}
CLASS_SUFFIX = re.compile(r"_(normal|borderline|abnormal|incompletely_imaged|present)$")


class Importer:
    """The state of one import: the folder of films, the device types, and what the user must be told."""

    def __init__(self, folder: Path, device_types: Iterable[DeviceType]) -> None:
        self.folder = folder
        self.notices: dict[str, list[str]] = defaultdict(list)
        self._types = {
            plain_name(name): kind
            for kind in device_types
            for name in (*SYNONYMS.get(kind.name, ()), kind.title, kind.name)
        }

    def device_type(self, name: str) -> DeviceType | None:
        """The type with this name, title or synonym. A class after it, as in ``ETT - Normal``, is ignored."""
        name = plain_name(name)
        return self._types.get(name) or self._types.get(CLASS_SUFFIX.sub("", name))

    def locate(self, name: str) -> tuple[str, Path]:
        """A film's name and the folder that it is relative to, wherever the export has put it.

        A path from another machine is looked for by its last part, and a bare name with each usual suffix.
        """
        name = name.replace("\\", "/")
        names = [name]
        if PureWindowsPath(name).anchor or name.startswith("../"):
            names.append(PurePosixPath(name).name)
        if not name.lower().endswith(PICTURE_SUFFIXES):
            names += [stem + suffix for stem in names for suffix in PICTURE_SUFFIXES]
        for candidate in names:
            for place in IMAGE_FOLDERS:
                if (self.folder / place / candidate).is_file():
                    return candidate, self.folder / place
        return name, self.folder

    def oriented(self, devices: Sequence[Device], film: Path, shape: Shape | None = None) -> list[Device]:
        """One film's `devices`, each in order from entry to tip."""
        if not devices:
            return []
        kinds = [self.device_type(device.type) for device in devices]
        entries = [kind.entry if kind else "outside" for kind in kinds]
        if shape is None and "outside" in entries:
            shape = _film_shape(film)
            if shape is None:
                self.notices["a line's tip may be at its other end, since the film could not be read"].append(film.name)
        shape = shape or _guessed_shape(devices)
        return [
            replace(device, centerline=from_entry(device.centerline, entry, shape))
            for device, entry in zip(devices, entries, strict=True)
        ]


def _film_shape(path: Path) -> Shape | None:
    """A film's (rows, cols), or None if it cannot be read."""
    from PIL import Image

    try:
        with Image.open(path, formats=["JPEG"]) as picture:
            if not picture.getexif():  # nothing turns it, so there is no need to decode it
                return picture.height, picture.width
    except OSError, Image.DecompressionBombError:
        pass
    try:
        return read_radiograph(path).shape
    except TubesegError:
        return None


def _guessed_shape(devices: Sequence[Device]) -> Shape:
    """The size of a square film that holds `devices`, given that tubes run straight down only near its midline."""
    side = max(device.centerline.max() for device in devices)
    upright_cols = []
    for device in devices:
        points = resample(device.centerline, max(arc_lengths(device.centerline)[-1] / 20, 1))
        down, aside = np.abs(np.diff(points, axis=0)).T
        upright_cols += points[1:, 1][down > 2 * aside].tolist()
    if upright_cols:
        side = max(side, 2 * np.median(upright_cols))
    return max(round(side), 1), max(round(side), 1)
