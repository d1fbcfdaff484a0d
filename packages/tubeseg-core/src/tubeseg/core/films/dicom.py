"""From a DICOM file or dataset to a radiograph."""

import io
import zlib
from dataclasses import replace
from typing import BinaryIO

from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.filereader import read_dataset, read_partial, read_preamble
from pydicom.tag import Tag
from pydicom.uid import DeflatedExplicitVRLittleEndian

from tubeseg.core.films import header, projection
from tubeseg.core.films.age import claimed_age
from tubeseg.core.films.decoding import PIXEL_KEYWORDS, frame_shape
from tubeseg.core.films.grey_levels import grey_levels
from tubeseg.core.films.header_spacing import claimed_spacing
from tubeseg.core.films.plausibility import size_problem
from tubeseg.core.films.radiograph import Doubts, Radiograph
from tubeseg.core.geometry import Spacing
from tubeseg.core.support.errors import TubesegError

PIXEL_GROUP = 0x7FE00000
PIXEL_TAGS = tuple(map(Tag, PIXEL_KEYWORDS))
MAX_HEADER_BYTES = 32 << 20
MAX_BYTES_PER_PIXEL = 4


def parse_dicom(content: bytes) -> Dataset:
    """Parse a DICOM file, with or without its preamble. Whatever follows the pixels is left unread."""
    check_inflation(io.BytesIO(content))
    has_pixels = False

    def follows_pixels(tag: int, vr: str | None, length: int) -> bool:
        nonlocal has_pixels
        if has_pixels:
            return True
        has_pixels = tag in PIXEL_TAGS
        return False

    return read_partial(io.BytesIO(content), follows_pixels, force=True)


def check_inflation(file: BinaryIO) -> None:
    """Refuse a deflated file that holds far more than its picture. pydicom would inflate all of it first."""
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag.group != 2)
    if header.text(meta, "TransferSyntaxUID") != DeflatedExplicitVRLittleEndian:
        return
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    start = inflater.decompress(file.read(), MAX_HEADER_BYTES)
    if len(start) < MAX_HEADER_BYTES:
        return
    # Tags ascend, so stop at the first that does not: a run of zeros would parse as millions of them.
    attributes = read_dataset(
        io.BytesIO(start), False, True, stop_when=lambda tag, vr, length: not 0 < tag < PIXEL_GROUP
    )
    rows, cols = frame_shape(attributes) if "Rows" in attributes else (0, 0)
    allowed_bytes = rows * cols * MAX_BYTES_PER_PIXEL
    while allowed_bytes >= 0:
        inflated_bytes = len(inflater.decompress(inflater.unconsumed_tail, MAX_HEADER_BYTES))
        if not inflated_bytes:
            return
        allowed_bytes -= inflated_bytes
    raise TubesegError("the file inflates to far more than its picture needs")


def from_dataset(dataset: Dataset, name: str, spacing: Spacing | None) -> Radiograph:
    """Decode `dataset`, which is left unchanged. `spacing` overrides its own."""
    modality = projection.claimed_modality(dataset)
    if modality in projection.NOT_RADIOGRAPHS:
        raise TubesegError(f"the modality is {modality}, not a radiograph")
    age = claimed_age(dataset)
    film = Radiograph(
        grey_levels(dataset),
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
    """A copy of the other attributes. They stay unconverted, so that a broken one costs nothing here."""
    attributes = Dataset({tag: element for tag, element in dataset.items() if tag < PIXEL_GROUP})
    is_implicit, is_little_endian = dataset.original_encoding
    attributes.set_original_encoding(is_implicit, is_little_endian, dataset.original_character_set)
    attributes.file_meta = getattr(dataset, "file_meta", FileMetaDataset())
    return attributes
