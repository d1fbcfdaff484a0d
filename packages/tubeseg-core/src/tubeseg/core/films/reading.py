"""The one front door for DICOM, PNG, JPEG and TIFF."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from tubeseg.core.films.pictures import PICTURE_SIGNATURES, picture_pixels
from tubeseg.core.films.radiograph import Radiograph
from tubeseg.core.geometry import Array, Spacing, SpacingLike
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import StrPath, read_bytes
from tubeseg.core.support.privacy import safe_message, withholding_library_text

if TYPE_CHECKING:
    from pydicom import Dataset

type FilmFile = StrPath | bytes | bytearray | memoryview | BinaryIO | Dataset
type FilmLike = Radiograph | Array | FilmFile

BARE_DICOM_SIGNATURES = (b"\x02\x00", b"\x08\x00")


def sniff(file: BinaryIO) -> str | None:
    """Say from its first bytes whether `file` is ``"dicom"``, a ``"picture"`` or neither."""
    start = file.tell()
    head = file.read(132)
    file.seek(start)
    if head[128:] == b"DICM" or head.startswith(BARE_DICOM_SIGNATURES):
        return "dicom"
    return "picture" if head.startswith(PICTURE_SIGNATURES) else None


def read_radiograph(
    source: FilmFile, *, spacing: SpacingLike | None = None, age_years: float | None = None
) -> Radiograph:
    """Read one film from a path, bytes, an open binary file or a pydicom Dataset.

    Parameters
    ----------
    source
        DICOM, PNG, JPEG or TIFF, known by content and not by name. An EXIF rotation is applied,
        and all coordinates refer to the rotated picture.
    spacing
        Millimetres per pixel, one number or (row, col). It overrides the header's.
    age_years
        The patient's age. It overrides the header's.

    Raises
    ------
    TubesegError
        With the cause in one line, if the source is not one readable radiograph.
    """
    override = None if spacing is None else Spacing.of(spacing)
    try:
        with withholding_library_text("cannot read the file"):
            film = _read(source, override)
    except OSError as error:
        raise TubesegError(f"cannot read the file: {safe_message(error)}") from None
    if age_years is not None:
        film.set_age(age_years)
    return film


def as_radiograph(source: FilmLike) -> Radiograph:
    """Take a Radiograph as it is, an array as its pixels, and anything else as `read_radiograph` does."""
    if isinstance(source, Radiograph):
        return source
    return Radiograph(source) if isinstance(source, np.ndarray) else read_radiograph(source)


def _read(source: object, spacing: Spacing | None) -> Radiograph:
    if isinstance(source, str | os.PathLike):
        return _read_file(read_bytes(Path(source)), os.fspath(source), spacing)
    if isinstance(source, bytes | bytearray | memoryview):
        return _read_file(bytes(source), "", spacing)
    if isinstance(source, io.TextIOBase):
        raise TubesegError('the file is open as text: open it with "rb"')
    if hasattr(source, "read"):
        name = getattr(source, "name", "")
        return _read_file(source.read(), name if isinstance(name, str) else "", spacing)
    if isinstance(source, np.ndarray):
        raise TubesegError("an array is not a file: use Radiograph(pixels, spacing)")

    from pydicom import Dataset

    from tubeseg.core.films.dicom import from_dataset

    if not isinstance(source, Dataset):
        raise TubesegError(f"expected a path, bytes, a binary file or a pydicom Dataset, not {type(source).__name__}")
    return from_dataset(source, "", spacing)


def _read_file(content: bytes, name: str, spacing: Spacing | None) -> Radiograph:
    """Parse from memory, so that a damaged length cannot ask for more than the file holds."""
    match sniff(io.BytesIO(content)):
        case "dicom":
            from tubeseg.core.films.dicom import from_dataset, parse_dicom

            return from_dataset(parse_dicom(content), name, spacing)
        case "picture":
            return Radiograph(picture_pixels(content), spacing, source=name)
    raise TubesegError("not a DICOM, PNG, JPEG or TIFF file" if content else "the file is empty")
