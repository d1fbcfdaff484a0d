"""Finding the films among whatever else a folder holds."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tubeseg.core.films.reading import sniff
from tubeseg.core.support.files import StrPath
from tubeseg.core.support.layout import RUN_MARKER, RecordedOutputs
from tubeseg.core.support.privacy import muted_libraries

SOFTWARE_NAME = "tubeseg"
FILM_SUFFIXES = (".dcm", ".dicom", ".png", ".jpg", ".jpeg", ".tif", ".tiff")
DICOMDIR = "1.2.840.10008.1.3.10"
# Presentation states, segmentations, reports and documents.
NOT_IMAGES = tuple(f"1.2.840.10008.5.1.4.1.1.{branch}." for branch in (11, 66, 88, 104))
MANUFACTURER_TAG = 0x00080070


class Skipped(NamedTuple):
    """A file or folder that is not analysed, and why."""

    path: str
    reason: str


@dataclass
class FoundFilms:
    """The films' paths in a stable order, and all else that was passed over, but for our recorded outputs."""

    paths: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def find_films(paths: Iterable[StrPath]) -> FoundFilms:
    """List each film once. A file that is named outright always counts, so that it gets a result.

    In folders, hidden files, DICOM objects that are not images, other kinds of file and the
    outputs of ``tubeseg analyze`` are skipped. A damaged file with a film's suffix is not.
    """
    search = _Search()
    for path in map(Path, paths):
        if path.is_dir():
            search.walk(path)
        else:
            search.add(path)
    return search.found


class _Search:
    def __init__(self) -> None:
        self.found = FoundFilms()
        self._films: dict[str, str] = {}
        self._walked: set[Path] = set()
        self._outputs: dict[Path, RecordedOutputs | None] = {}

    def add(self, path: Path) -> None:
        real = os.path.realpath(path)
        if real not in self._films:
            self._films[real] = str(path)
            self.found.paths.append(str(path))
        elif path.absolute() != Path(self._films[real]).absolute():
            self._skip(path, f"the same file as {self._films[real]}")

    def walk(self, folder: Path) -> None:
        real = folder.resolve()
        if real in self._walked:  # named twice, or reached again through a link
            return
        self._walked.add(real)
        try:
            entries = sorted(folder.iterdir())
        except OSError:
            self.add(folder)  # reading it will record why it cannot be opened
            return
        records = [record for record in map(self._outputs_in, (real, *real.parents)) if record]
        for path in entries:
            if any(real / path.name in record for record in records):
                continue
            if path.name.startswith("."):
                self._skip(path, "hidden")
            elif path.is_dir():
                self.walk(path)
            elif reason := _why_not_a_film(path):
                self._skip(path, reason)
            else:
                self.add(path)

    def _skip(self, path: Path, reason: str) -> None:
        self.found.skipped.append(Skipped(str(path), reason))

    def _outputs_in(self, folder: Path) -> RecordedOutputs | None:
        if folder not in self._outputs:
            self._outputs[folder] = RecordedOutputs(folder) if os.access(folder / RUN_MARKER, os.R_OK) else None
        return self._outputs[folder]


def _why_not_a_film(path: Path) -> str | None:
    is_named_as_film = path.suffix.lower() in FILM_SUFFIXES
    if not path.exists():
        return None if is_named_as_film else "a broken link"
    if not path.is_file():
        return "not a regular file"  # a pipe must never be opened
    try:
        with path.open("rb") as file:
            kind = sniff(file)
            if kind == "dicom":
                return _why_not_an_image(file)
    except Exception:  # it could not be examined, and reading it will say why
        return None
    return None if kind or is_named_as_film else "not DICOM, PNG, JPEG or TIFF"


def _why_not_an_image(file: BinaryIO) -> str | None:
    from pydicom.filereader import read_partial

    from tubeseg.core.films.dicom import check_inflation

    with muted_libraries():
        check_inflation(file)
        file.seek(0)
        header = read_partial(file, lambda tag, vr, length: tag > MANUFACTURER_TAG, force=True)
        sop_class = str(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID"))
        if header.get("Manufacturer") == SOFTWARE_NAME:
            return f"a DICOM export of {SOFTWARE_NAME}"
    return "DICOM, but not an image" if sop_class.startswith((DICOMDIR, *NOT_IMAGES)) else None
