"""Which export of a film this is. The same result keeps its UIDs and files; a changed one follows the last."""

import json
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from pydicom import Dataset, dcmread
from pydicom.errors import InvalidDicomError

from tubeseg.core.films.discovery import SOFTWARE_NAME
from tubeseg.core.findings import Findings
from tubeseg.core.reports.dicom.source import Source, derived_uid

KINDS = ("sc", "seg", "sr")
FIRST_SERIES_NUMBERS = {"seg": 901, "sr": 902, "sc": 903}
EXPORTED_KEYS = ("spacing", "landmarks", "devices", "assessments", "unfit", "reviewed", "version", "weights")
IDENTIFYING = ["StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"]


@dataclass(frozen=True)
class Edition:
    """One export of one result: its number from 1, what its UIDs derive from, and the objects that it replaces."""

    source: Source
    findings: Findings
    number: int
    seed: str
    predecessors: dict[str, Dataset]

    @classmethod
    def of(cls, source: Source, findings: Findings, folder: Path, stem: str) -> Edition:
        """The latest edition in `folder` if it is of this result, and else the next."""
        record = findings.to_dict()
        result = json.dumps([record.get(key) for key in EXPORTED_KEYS], sort_keys=True)
        on_disk = list(takewhile(bool, (_read(paths_of(folder, stem, number)) for number in count(1))))

        # A result that returns after a correction is undone needs new UIDs, to replace that correction.
        seeds = (derived_uid(source.key, result, returns) for returns in count())
        seed = next(seed for seed in seeds if not any(_is_from(seed, objects) for objects in on_disk[:-1]))
        earlier = on_disk[:-1] if on_disk and _is_from(seed, on_disk[-1]) else on_disk
        return cls(source, findings, len(earlier) + 1, seed, earlier[-1] if earlier else {})

    @property
    def software_version(self) -> str:
        return self.findings.version or version("tubeseg-core")

    def tracking_uid(self, name: str) -> str:
        """Names one device in both the segmentation and the report."""
        return derived_uid(self.seed, "tracking", name)

    def identity(self, kind: str, description: str) -> dict[str, Any]:
        """The arguments that every highdicom object takes."""
        notes = "reviewed, research only" if self.findings.reviewed else "research only"
        return {
            "series_instance_uid": derived_uid(self.seed, "series", kind),
            "series_number": FIRST_SERIES_NUMBERS[kind] + 10 * (self.number - 1),
            "series_description": f"{description} ({notes})",
            "sop_instance_uid": derived_uid(self.seed, kind),
            "instance_number": 1,
            "manufacturer": SOFTWARE_NAME,
            "manufacturer_model_name": SOFTWARE_NAME,
            "software_versions": self.software_version,
        }


def paths_of(folder: Path, stem: str, number: int) -> dict[str, Path]:
    """The files of one edition, by kind."""
    name = stem if number == 1 else f"{stem}.{number}"
    return {kind: folder / f"{name}.{kind}.dcm" for kind in KINDS}


def read_identity(path: Path) -> Dataset | None:
    """The UIDs of an earlier export, or None if it is gone or is no longer DICOM."""
    try:
        dataset = dcmread(path, stop_before_pixels=True, specific_tags=IDENTIFYING)
    except FileNotFoundError, InvalidDicomError:
        return None
    return dataset if all(keyword in dataset for keyword in IDENTIFYING) else None


def _read(paths: dict[str, Path]) -> dict[str, Dataset]:
    identities = {kind: read_identity(path) for kind, path in paths.items()}
    return {kind: identity for kind, identity in identities.items() if identity}


def _is_from(seed: str, objects: dict[str, Dataset]) -> bool:
    return any(dataset.SOPInstanceUID == derived_uid(seed, kind) for kind, dataset in objects.items())
