"""Received films, which hold identifiers. They are kept in the output folder's private part."""

import hashlib
import os
import shutil
import threading
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path

from pydicom import Dataset, uid

from tubeseg.core.films import header
from tubeseg.core.films.dicom import parse_dicom
from tubeseg.core.films.discovery import SOFTWARE_NAME
from tubeseg.core.folder import private_folder
from tubeseg.core.patients import PseudonymKey
from tubeseg.core.support.files import replacing
from tubeseg.core.support.privacy import muted_libraries, safe_message

FILM_CLASSES = (
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing,
)
# A film whose patient or study was put right at the PACS is another film, whose answers belong elsewhere.
NAMING_KEYWORDS = ("SOPInstanceUID", "StudyInstanceUID", "PatientID")
NAME_BYTES = 10
ROOM_FOR_OUTPUTS = 3  # free space, in film sizes, so that a film that is accepted can also be answered


class Status(IntEnum):
    """C-STORE statuses, from DICOM PS3.4 table B.2-1."""

    SUCCESS = 0x0000
    OUT_OF_RESOURCES = 0xA700
    DOES_NOT_MATCH_CLASS = 0xA900
    CANNOT_UNDERSTAND = 0xC000


class RefusedError(Exception):
    """An object that is not kept. The reason quotes nothing from it."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Inbox:
    """Any thread may `accept`. `has_failed` says whether a film that is here could not be analysed."""

    def __init__(self, out: Path, has_failed: Callable[[Path], bool]) -> None:
        private = private_folder(out)
        self._folder = private / "received"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._names = PseudonymKey.load(private / "received.salt")  # it moves with the folder, so names last
        self._has_failed = has_failed
        self._lock = threading.Lock()
        for unfinished in self._folder.glob(".*.part"):
            unfinished.unlink()

    def films(self) -> list[Path]:
        """Every film that was accepted, the oldest first."""
        return sorted(self._folder.glob("*.dcm"), key=lambda path: path.stat().st_mtime_ns)

    def accept(self, content: bytes) -> tuple[Path, bool]:
        """Put a DICOM file safely on disk. Returns its path, and False if the same film was there already.

        Raises
        ------
        RefusedError
            If the sender must keep it.
        """
        dataset = _film_in(content)
        naming = [header.text(dataset, keyword) for keyword in NAMING_KEYWORDS]
        try:
            with self._lock:  # a second sender of one film must wait until the first's is safe
                path = self._path(*naming)
                if path.exists() and not self._has_failed(path) and _has_other_pixels(dataset, path):
                    path = self._path(*naming, hashlib.sha256(_pixels(dataset)).hexdigest())
                is_new = not path.exists() or self._has_failed(path)
                if is_new:
                    self._write(path, content)
                _sync_folder(self._folder)
        except OSError as error:
            raise RefusedError(Status.OUT_OF_RESOURCES, f"it cannot be stored: {safe_message(error)}") from None
        return path, is_new

    def _path(self, *naming: str) -> Path:
        """No text of the sender's becomes a path, and a name does not lead back to a UID."""
        return self._folder / f"{self._names.sign(*naming)[:NAME_BYTES].hex()}.dcm"

    def _write(self, path: Path, content: bytes) -> None:
        if shutil.disk_usage(self._folder).free < ROOM_FOR_OUTPUTS * len(content):
            raise RefusedError(Status.OUT_OF_RESOURCES, "the disk is full")
        with replacing(path) as scratch:
            scratch.touch(mode=0o600)
            with scratch.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())


def _film_in(content: bytes) -> Dataset:
    """Parse the object, without decoding its pixels, and refuse what is not a film."""
    try:
        with muted_libraries():
            dataset = parse_dicom(content)
    except Exception as error:
        raise RefusedError(Status.CANNOT_UNDERSTAND, f"it cannot be parsed: {safe_message(error)}") from None
    if header.text(dataset, "SOPClassUID") not in FILM_CLASSES:
        raise RefusedError(Status.DOES_NOT_MATCH_CLASS, "it is not a CR or DX image")
    if not header.text(dataset, "SOPInstanceUID"):
        raise RefusedError(Status.DOES_NOT_MATCH_CLASS, "it has no SOP Instance UID")
    if header.text(dataset, "Manufacturer") == SOFTWARE_NAME:
        raise RefusedError(Status.DOES_NOT_MATCH_CLASS, f"it is an output of {SOFTWARE_NAME}")
    return dataset


def _pixels(dataset: Dataset) -> bytes:
    return header.value(dataset, "PixelData") or b""


def _has_other_pixels(dataset: Dataset, path: Path) -> bool:
    """Whether a sender has used one UID for two pictures. Pixels are compared only if they are encoded alike."""
    with muted_libraries():
        earlier = parse_dicom(path.read_bytes())
    syntaxes = [film.file_meta.TransferSyntaxUID for film in (dataset, earlier)]
    are_plain = all(syntax.is_little_endian and not syntax.is_compressed for syntax in syntaxes)
    return (are_plain or syntaxes[0] == syntaxes[1]) and _pixels(dataset) != _pixels(earlier)


def _sync_folder(folder: Path) -> None:
    """Make a file's name as durable as its content. Windows cannot open a folder, and journals names itself."""
    if hasattr(os, "O_DIRECTORY"):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
