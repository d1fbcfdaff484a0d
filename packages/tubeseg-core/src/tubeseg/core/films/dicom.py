"""DICOM: what pydicom leaves open about polarity, spacing and age."""

from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut, pixel_array
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian, JPEGExtended12Bit

from tubeseg.core.films import projection
from tubeseg.core.films.age import claimed_age
from tubeseg.core.films.header_spacing import claimed_spacing
from tubeseg.core.films.plausibility import size_problem
from tubeseg.core.films.radiograph import Doubts, Radiograph, check_pixel_count
from tubeseg.core.geometry import Array, Spacing
from tubeseg.core.support.errors import TubesegError

PIXEL_GROUP = 0x7FE00000


def read_dicom(file: BinaryIO, name: str, spacing: Spacing | None) -> Radiograph:
    """Read a DICOM file, with or without its preamble."""
    dataset = pydicom.dcmread(file, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
    return from_dataset(dataset, name, spacing)


def from_dataset(dataset: Dataset, name: str, spacing: Spacing | None) -> Radiograph:
    """Decode `dataset`, which is left unchanged."""
    modality = projection.claimed_modality(dataset)
    if modality in projection.NOT_RADIOGRAPHS:
        raise TubesegError(f"the modality is {modality}, not a radiograph")
    if "PixelData" not in dataset:
        raise TubesegError("the file has no pixel data: it is truncated, or not an image")
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise TubesegError("multi-frame images are not supported")
    check_pixel_count(dataset.Rows, dataset.Columns)
    age = claimed_age(dataset)
    film = Radiograph(
        _displayed(_decoded(dataset), dataset),
        spacing,
        source=name,
        age_years=age.years,
        view=projection.claimed_view(dataset),
        body_part=projection.claimed_body_part(dataset),
        modality=modality,
        header=_without_pixels(dataset),
        doubts=Doubts(age.may_be_placeholder, age.conflict),
    )
    if spacing is None:
        _take_header_spacing(film, dataset)
    return film


def _take_header_spacing(film: Radiograph, dataset: Dataset) -> None:
    def is_possible(spacing: Spacing) -> bool:
        return size_problem(spacing, film.content.shape[1], child=film.is_child) is None

    claim = claimed_spacing(dataset, is_possible)
    film.spacing = claim.spacing
    film.doubts = replace(film.doubts, spacing_conflict=claim.conflict)


def _without_pixels(dataset: Dataset) -> Dataset:
    attributes = Dataset({tag: element for tag, element in dataset.items() if tag < PIXEL_GROUP})
    attributes.set_original_encoding(*dataset.original_encoding, dataset.original_character_set)
    attributes.file_meta = getattr(dataset, "file_meta", FileMetaDataset())
    return attributes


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
        raise TubesegError("cannot decode the pixels") from error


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
