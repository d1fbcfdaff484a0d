"""The one front door for label files."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tubeseg.core.devices import DeviceType
from tubeseg.core.devices.builtin import BUILTIN_TYPES
from tubeseg.core.labels.carinanet import from_carinanet
from tubeseg.core.labels.clip import read_clip
from tubeseg.core.labels.coco import from_coco
from tubeseg.core.labels.label import Label
from tubeseg.core.labels.tables import read_spacing_table
from tubeseg.core.support.errors import TubesegError, errors_from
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
    """
    path = Path(path)
    folder = Path(images or path.parent)
    with errors_from(path):
        labels = _read(path, folder)
        if not labels:
            raise TubesegError("it labels no film")
        seen: dict[str, Label] = {}
        for label in labels:
            if seen.setdefault(label.image, label) != label:
                raise TubesegError(f"{label.image} is labelled twice, differently")
    spacings = read_spacing_table(Path(spacing_table), seen) if spacing_table else {}
    return [replace(label, spacing=spacings.get(image, label.spacing)) for image, label in seen.items()]


def select_split(labels: list[Label], split: str | None) -> list[Label]:
    """The labels of one split, or all of them."""
    chosen = [label for label in labels if split in (None, label.split)]
    if not chosen:
        splits = sorted({label.split for label in labels if label.split})
        raise TubesegError(f"no film is in the split {split!r}; the labels have: {', '.join(splits) or 'none'}")
    return chosen


def _read(path: Path, folder: Path) -> list[Label]:
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return read_clip(path, folder)
        case ".json":
            content = json.loads(read_text(path))
            if not isinstance(content, dict):
                raise TubesegError("neither COCO nor CarinaNet's annotations, which are JSON objects")
            return from_coco(content, folder) if "images" in content else from_carinanet(content, folder)
    labels = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            with errors_from(f"line {number}"):
                labels.append(Label.from_dict(json.loads(line), folder))
    return labels
