"""From a DICOM dataset's stored values to grey levels in which dense things are bright.

A window or a VOI table is one choice of display, and hides part of the film. Only its direction is used.
"""

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from tubeseg.core.films import header
from tubeseg.core.films.decoding import colour_space, decoded_words, stored_values
from tubeseg.core.films.shutters import collimated_area, shuttered_area
from tubeseg.core.films.surround import blacken, padded_area, tame_outliers
from tubeseg.core.geometry import Array

PADDING_KEYWORDS = (
    ("PixelPaddingValue", "PixelPaddingRangeLimit"),
    ("FloatPixelPaddingValue", "FloatPixelPaddingRangeLimit"),
    ("DoubleFloatPixelPaddingValue", "DoubleFloatPixelPaddingRangeLimit"),
)
MAX_MERGED_SHARE = 0.02  # of the film's range that a modality table may map to one level


def grey_levels(dataset: Dataset) -> Array:
    """The dataset's picture, with all that is not part of the film made black."""
    words = decoded_words(dataset)
    stored = stored_values(words, dataset)
    if colour_space(dataset) == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    if stored.ndim == 3:
        return blacken(stored, shuttered_area(dataset, stored.shape[:2]))

    grey = _in_modality_units(stored, dataset)
    if _is_negative(dataset):
        grey = -grey if grey.dtype.kind == "f" else ~grey
    grey = blacken(grey, shuttered_area(dataset, grey.shape))
    marked = _marked_as_padding(words, stored, dataset)
    if marked is not None:
        grey = blacken(grey, padded_area(grey, marked))
    grey = tame_outliers(grey)
    return blacken(grey, collimated_area(dataset, grey))


def _is_negative(dataset: Dataset) -> bool:
    """Whether an odd number of the steps from stored values to the screen turn the scale over."""
    modality_table = _table(dataset, "ModalityLUTSequence")
    if modality_table is None:
        rescale_falls = (header.number(dataset, "RescaleSlope") or 1) < 0
    else:
        rescale_falls = _falls(modality_table)
    voi_table = _table(dataset, "VOILUTSequence")
    voi_falls = voi_table is not None and _falls(voi_table)
    # These two say the same thing, and a header may have either or both.
    is_inverted = (
        colour_space(dataset) == "MONOCHROME1" or header.text(dataset, "PresentationLUTShape").upper() == "INVERSE"
    )
    return rescale_falls ^ voi_falls ^ is_inverted


def _in_modality_units(stored: Array, dataset: Dataset) -> Array:
    """Apply the shape of a modality table, less its direction, unless that would hide stored values."""
    table = _table(dataset, "ModalityLUTSequence")
    if table is None or stored.dtype.kind == "f" or stored.itemsize > 2:
        return stored
    descriptor = header.numbers(header.items(dataset, "ModalityLUTSequence")[0], "LUTDescriptor")
    if len(descriptor) != 3 or len(table) != (descriptor[0] or 1 << 16):
        return stored
    first_mapped = int(np.array(int(descriptor[1])).astype(stored.dtype))
    low, high = int(stored.min()), int(stored.max())
    rising = -table if _falls(table) else table
    levels = rising.take(np.arange(low, high + 1) - first_mapped, mode="clip")
    most_merged = np.unique(levels, return_counts=True)[1].max()
    if most_merged > max(1, MAX_MERGED_SHARE * len(levels)):
        return stored
    return levels.astype(np.float32)[np.subtract(stored, low, dtype=np.int32)]


def _table(dataset: Dataset, keyword: str) -> Array | None:
    """The entries of a sequence's first lookup table, if they only rise or only fall."""
    for item in header.items(dataset, keyword)[:1]:
        data = header.value(item, "LUTData")
        if isinstance(data, bytes):
            byte_order = ">" if dataset.original_encoding[1] is False else "<"
            entries = np.frombuffer(data, f"{byte_order}u2", len(data) // 2).astype(np.int64)
        else:
            entries = np.array(header.numbers(item, "LUTData"), np.int64)
        steps = np.diff(entries)
        if (steps > 0).any() != (steps < 0).any():
            return entries
    return None


def _falls(table: Array) -> bool:
    return bool(table[-1] < table[0])


def _marked_as_padding(words: Array, stored: Array, dataset: Dataset) -> Array | None:
    """The pixels that have the padding value, whether or not that lies within the stored bits."""
    for keywords in PADDING_KEYWORDS:
        ends = np.array([end for keyword in keywords for end in header.numbers(dataset, keyword)[:1]])
        if not len(ends):
            continue
        if words.dtype in (np.int16, np.uint16):
            ends = ends.astype(np.int64).astype(words.dtype)  # signed and unsigned are often confused
        low, high = ends.min(), ends.max()
        marked = (words >= low) & (words <= high)
        return marked if stored is words else marked | ((stored >= low) & (stored <= high))
    # A pixel with even its spare bits set is padding, whether or not the header says so.
    return None if stored is words else words == np.iinfo(words.dtype).max
