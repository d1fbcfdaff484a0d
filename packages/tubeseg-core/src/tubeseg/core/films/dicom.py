"""DICOM: what pydicom leaves open about polarity, spacing and age."""

import re
from datetime import date
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut, pixel_array
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian, JPEGExtended12Bit

from tubeseg.core.films.radiograph import Radiograph, check_pixel_count
from tubeseg.core.geometry import Array, Spacing
from tubeseg.core.support.errors import TubesegError, one_line

SPACING_KEYWORDS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
NOT_RADIOGRAPHS = ("CT", "MR", "PT", "NM", "US", "SM", "SEG", "RTDOSE")
YEARS_PER_UNIT = {"": 1, "Y": 1, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}


def read_dicom(file: BinaryIO, name: str, spacing: Spacing | None) -> Radiograph:
    """Read a DICOM file, with or without its preamble."""
    dataset = pydicom.dcmread(file, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
    return from_dataset(dataset, name, spacing)


def from_dataset(dataset: Dataset, name: str, spacing: Spacing | None) -> Radiograph:
    """Decode `dataset`, which is left unchanged."""
    if dataset.get("Modality") in NOT_RADIOGRAPHS:
        raise TubesegError(f"the modality is {dataset.Modality}, not a radiograph")
    if "PixelData" not in dataset:
        raise TubesegError("the file has no pixel data: it is truncated, or not an image")
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise TubesegError("multi-frame images are not supported")
    check_pixel_count(dataset.Rows, dataset.Columns)
    return Radiograph(
        _displayed(_decoded(dataset), dataset),
        spacing or _spacing(dataset),
        source=name,
        age_years=_age_years(dataset),
        view=_code(dataset, "ViewPosition"),
        body_part=_code(dataset, "BodyPartExamined"),
        header=dataset[:0x7FE00000],
    )


def _decoded(dataset: Dataset) -> Array:
    syntax = UID(dataset.file_meta.TransferSyntaxUID)
    try:
        return pixel_array(dataset)
    except Exception as error:
        if syntax == JPEGExtended12Bit and dataset.get("BitsStored") != 8:
            raise TubesegError(
                f"12-bit lossy JPEG ({syntax.name}, {syntax}) needs the packages pylibjpeg and "
                "pylibjpeg-libjpeg, which is GPL and so not installed with tubeseg"
            ) from error
        raise TubesegError(f"cannot decode the pixels ({syntax.name}): {one_line(error)}") from error


def _displayed(stored: Array, dataset: Dataset) -> Array:
    """Apply the modality table, the first VOI table or window, and the polarity."""
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(stored, dataset)
    if stored.ndim == 3:
        return stored
    low, high = int(stored.min()), int(stored.max())
    if high - low >= 1 << 16:
        return _grey_levels(stored, dataset)
    # Transform each grey level once, not each pixel. Negative levels index from the table's end.
    levels = np.arange(low, high + 1).astype(stored.dtype)
    if max(-low, high) >= 1 << 16:
        return _grey_levels(levels, dataset)[stored - low]
    table = np.zeros(1 << 17, np.float32)
    table[levels] = _grey_levels(levels, dataset)
    return table[stored]


def _grey_levels(stored: Array, dataset: Dataset) -> Array:
    is_rescaled = dataset.get("RescaleSlope") and dataset.get("RescaleIntercept") is not None
    values = apply_modality_lut(stored, dataset) if is_rescaled or dataset.get("ModalityLUTSequence") else stored
    width, is_exact = _first(dataset.get("WindowWidth")), dataset.get("VOILUTFunction") in ("LINEAR_EXACT", "SIGMOID")
    if dataset.get("VOILUTSequence"):
        values = apply_voi_lut(np.rint(values).astype(np.int64), dataset)
    elif width > (0 if is_exact else 1) and dataset.get("WindowCenter") is not None:
        values = apply_voi_lut(values, dataset)
    inverted = dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
    return values.astype(np.float32) * (-1 if inverted else 1)


def _first(value: Any) -> float:
    return float(np.ravel(value or 0)[0])


def _code(dataset: Dataset, keyword: str) -> str | None:
    return str(dataset.get(keyword) or "").strip().upper() or None


def _spacing(dataset: Dataset) -> Spacing | None:
    for keyword in SPACING_KEYWORDS:
        try:
            return Spacing.of(dataset[keyword].value, keyword)
        except (KeyError, TypeError, ValueError):  # absent, empty, zero, negative or not a number
            continue
    return None


def _age_years(dataset: Dataset) -> float | None:
    if age := re.fullmatch(r"(\d{1,3}) ?([YMWD]?)", _code(dataset, "PatientAge") or ""):
        return int(age[1]) * YEARS_PER_UNIT[age[2]]
    try:
        born, studied = (date.fromisoformat(str(dataset.get(key))) for key in ("PatientBirthDate", "StudyDate"))
    except ValueError:
        return None
    return (studied - born).days / 365.25 if studied >= born else None
