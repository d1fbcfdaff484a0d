"""RANZCR CLiP's train_annotations.csv."""

import json
from collections import defaultdict
from pathlib import Path

from tubeseg.core.findings import Device
from tubeseg.core.geometry import as_centerline
from tubeseg.core.labels.label import Label, airway_labels, from_entry
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.tables import read_table

TYPES = {"ett": "ett", "ngt": "gastric", "cvc": "venous", "swan": "venous"}


def read_clip(path: Path, folder: Path) -> list[Label]:
    """Read one row per device. Films are ``<StudyInstanceUID>.jpg``, in `folder` or its ``train``."""
    studies: dict[str, list[Device]] = defaultdict(list)
    for row in read_table(path, ("studyinstanceuid", "label", "data")):
        study, label, data = (row.text(column) for column in ("studyinstanceuid", "label", "data"))
        with errors_from(f"line {row.line} ({study})"):
            if (kind := TYPES.get(label.replace("-", " ").split()[0].lower())) is None:
                raise TubesegError(f"the label {label!r} does not start with ETT, NGT, CVC or Swan")
            device = from_entry(Device(kind, as_centerline(json.loads(data))[:, ::-1]))
        if device not in studies[study]:
            studies[study].append(device)
    folder = folder / "train" if (folder / "train").is_dir() else folder
    return [
        Label(image=f"{study}.jpg", folder=folder, devices=tuple(devices), **airway_labels(tuple(devices)))
        for study, devices in studies.items()
    ]
