"""The one front door for DICOM, PNG, JPEG and TIFF."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np

from tubeseg.core.films.radiograph import Radiograph, check_pixel_count
from tubeseg.core.geometry import Array, Spacing, SpacingLike
from tubeseg.core.support.errors import TubesegError, one_line
from tubeseg.core.support.files import StrPath, check_size

if TYPE_CHECKING:
    from pydicom import Dataset

PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0")
BARE_DICOM_SIGNATURES = (b"\x02\x00", b"\x08\x00")


def sniff(file: BinaryIO) -> str | None:
    """Say from its first bytes whether `file` is ``"dicom"``, a ``"picture"`` or neither."""
    start = file.tell()
    head = file.read(132)
    file.seek(start)
    if head[128:] == b"DICM" or head.startswith(BARE_DICOM_SIGNATURES):
        return "dicom"
    return "picture" if head.startswith(PICTURE_SIGNATURES) else None


def read_radiograph(source: "StrPath | BinaryIO | Dataset", *, spacing: SpacingLike | None = None) -> Radiograph:
    """Read one film from a path, an open binary file or a pydicom Dataset.

    Parameters
    ----------
    source
        DICOM, PNG, JPEG or TIFF, known by content and not by name. An EXIF rotation is applied,
        and all coordinates refer to the rotated picture.
    spacing
        Millimetres per pixel, one number or (row, col). It overrides the header's.

    Raises
    ------
    TubesegError
        With the cause in one line, if the source is not one readable radiograph.
    """
    override = None if spacing is None else Spacing.of(spacing)
    try:
        if isinstance(source, str | os.PathLike):
            check_size(Path(source))
            with Path(source).open("rb") as file:
                # From memory, so that a damaged length field cannot ask for more than the file holds.
                content = io.BytesIO(file.read(Path(source).stat().st_size))
            return _read_file(content, os.fspath(source), override)
        if hasattr(source, "read"):
            name = getattr(source, "name", "")
            return _read_file(io.BytesIO(source.read()), name if isinstance(name, str) else "", override)
        from tubeseg.core.films.dicom import from_dataset

        return from_dataset(cast("Dataset", source), "", override)
    except TubesegError:
        raise
    except Exception as error:  # decoders raise every kind there is on damaged files
        raise TubesegError(f"cannot read the file: {one_line(error)}") from error


def _read_file(file: BinaryIO, name: str, spacing: Spacing | None) -> Radiograph:
    match sniff(file):
        case "dicom":
            from tubeseg.core.films.dicom import read_dicom

            return read_dicom(file, name, spacing)
        case "picture":
            return Radiograph(_picture_pixels(file), spacing, source=name)
    raise TubesegError("not a DICOM, PNG, JPEG or TIFF file" if file.read(1) else "the file is empty")


def _picture_pixels(file: BinaryIO) -> Array:
    from PIL import Image, ImageOps

    try:
        picture = Image.open(file, formats=["PNG", "JPEG", "TIFF"])
    except Image.DecompressionBombError:
        raise TubesegError("the picture is over the limit of 100 megapixels") from None
    except Image.UnidentifiedImageError:
        raise TubesegError("the picture's header is damaged") from None
    check_pixel_count(picture.height, picture.width)
    if picture.format != "MPO" and getattr(picture, "n_frames", 1) > 1:  # MPO: a JPEG with a preview
        raise TubesegError("multi-frame images are not supported")
    # Pillow honours a TIFF's "white is zero" only up to 8 bits.
    negative = picture.mode.startswith("I") and getattr(picture, "tag_v2", {}).get(262) == 0
    ImageOps.exif_transpose(picture, in_place=True)
    pixels = np.asarray(picture if picture.mode[0] in "IF" else picture.convert("L"))
    return ~pixels if negative else pixels
