"""The one front door for label files."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tubeseg.core.devices import DeviceType
from tubeseg.core.devices.builtin import BUILTIN_TYPES
from tubeseg.core.labels.carinanet import from_carinanet
from tubeseg.core.labels.clip import read_clip
from tubeseg.core.labels.coco_import import from_coco
from tubeseg.core.labels.importing import Importer
from tubeseg.core.labels.label import Label
from tubeseg.core.labels.tables import read_spacing_table
from tubeseg.core.support.errors import TubesegError, errors_from, warn_about
from tubeseg.core.support.files import StrPath, read_text


def read_labels(
    path: StrPath,
    *,
    images: StrPath | None = None,
    spacing_table: StrPath | None = None,
    device_types: Iterable[DeviceType] = BUILTIN_TYPES,
) -> list[Label]:
    """Read our ``.jsonl``, a COCO or CarinaNet ``.json``, or RANZCR CLiP's ``.csv``.

    Parameters
    ----------
    images
        The folder that the films' names are relative to. By default, the label file's.
    spacing_table
        Spacings that add to, or override, the labels'.
    device_types
        The types that other people's categories are matched to, and that say which end of a line is its tip.
    """
    path = Path(path)
    importer = Importer(Path(images or path.parent), device_types)
    with errors_from(path):
        labels = _read(path, importer)
        if not labels:
            raise TubesegError("it labels no film")
        seen: dict[str, Label] = {}
        for label in labels:
            if seen.setdefault(label.image, label) != label:
                raise TubesegError(f"{label.image} is labelled twice, differently")
    for notice, names in importer.notices.items():
        warn_about(f"{path}: {notice}:", names)
    spacings = read_spacing_table(Path(spacing_table), seen) if spacing_table else {}
    return [replace(label, spacing=spacings.get(image, label.spacing)) for image, label in seen.items()]


def select_split(labels: list[Label], split: str | None) -> list[Label]:
    """The labels of one split, or all of them."""
    chosen = [label for label in labels if split in (None, label.split)]
    if not chosen:
        splits = sorted({label.split for label in labels if label.split})
        raise TubesegError(f"no film is in the split {split!r}; the labels have: {', '.join(splits) or 'none'}")
    return chosen


def _read(path: Path, importer: Importer) -> list[Label]:
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt" | ".xls" | ".xlsx":
            return read_clip(path, importer)
        case ".xml" | ".zip":
            raise TubesegError("export the labels as COCO, and name the .json file in the export")
        case ".json":
            content = json.loads(read_text(path))
            if not isinstance(content, dict):
                raise TubesegError("neither COCO nor CarinaNet's annotations: export the labels as COCO")
            return from_coco(content, importer) if "images" in content else from_carinanet(content, importer)
    labels = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            with errors_from(f"line {number}"):
                labels.append(Label.from_dict(json.loads(line), importer.folder))
    return labels
