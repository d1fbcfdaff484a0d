"""A DICOM dataset's stored values."""

import struct

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import get_frame
from pydicom.pixels import pixel_array

from tubeseg.core.films import header
from tubeseg.core.films.radiograph import MULTI_FRAME, check_pixel_count
from tubeseg.core.geometry import Array, Shape
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.privacy import withholding_library_text

PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
GREY_SPACES = ("MONOCHROME2", "MONOCHROME1", "PALETTE COLOR")
COLOUR_SPACES = ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT")
# pydicom reads these only through further packages, one of which is GPL.
BEYOND_PYDICOM = (uid.JPEGExtended12Bit, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K)
READABLE_SYNTAXES = (
    *uid.UncompressedTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *(uid.RLELossless, uid.JPEGBaseline8Bit, uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEG2000Lossless, uid.JPEG2000),
    *BEYOND_PYDICOM,
)
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
JPEG_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)
JPEG_2000_START = b"\xff\x4f\xff\x51"


def frame_shape(dataset: Dataset) -> Shape:
    """The (rows, cols) of the one frame, if it is small enough to decode."""
    if (header.number(dataset, "NumberOfFrames") or 1) > 1:
        raise TubesegError(MULTI_FRAME)
    rows, cols = _whole(dataset, "Rows"), _whole(dataset, "Columns")
    if rows < 1 or cols < 1:
        raise TubesegError("the header does not give the picture's size")
    check_pixel_count(rows, cols)
    return rows, cols


def colour_space(dataset: Dataset) -> str:
    """The photometric interpretation, or the usual one if the header's is impossible."""
    spaces = COLOUR_SPACES if _whole(dataset, "SamplesPerPixel") == 3 else GREY_SPACES
    stated = header.text(dataset, "PhotometricInterpretation").upper().replace(" ", "")
    return next((space for space in spaces if space.replace(" ", "") == stated), spaces[0])


def decoded_words(dataset: Dataset) -> Array:
    """Every bit of each pixel, including those that the header calls unused."""
    keyword = next((keyword for keyword in PIXEL_KEYWORDS if keyword in dataset), None)
    if keyword is None:
        raise TubesegError("the file has no pixel data: it is truncated, or not an image")
    shape, syntax = frame_shape(dataset), _transfer_syntax(dataset)
    with withholding_library_text(f"cannot decode the pixels ({syntax.name}), which are truncated or damaged"):
        if syntax.is_encapsulated and syntax != uid.RLELossless:
            stream = get_frame(dataset.PixelData, 0, number_of_frames=1)
            check_pixel_count(*_stream_shape(stream))
            if syntax in BEYOND_PYDICOM and colour_space(dataset) in GREY_SPACES:
                return _decoded_stream(stream).reshape(shape)
        words = pixel_array(_essentials(dataset, keyword, syntax), correct_unused_bits=False)
    if words.ndim > (2 if colour_space(dataset) in GREY_SPACES else 3):
        raise TubesegError(MULTI_FRAME)
    return words.astype(words.dtype.newbyteorder("="), copy=False)


def stored_values(words: Array, dataset: Dataset) -> Array:
    """The bits of `words` that hold the picture. BitsStored and HighBit are often wrong, so the pixels have a say."""
    bits = _whole(dataset, "BitsStored")
    spare_bits = 8 * words.itemsize - bits
    if words.dtype.kind == "f" or bits < 1 or spare_bits < 1:
        return words
    limits = np.iinfo(words.dtype)
    lowest, highest = limits.min >> spare_bits, limits.max >> spare_bits
    if lowest <= words.min() and words.max() <= highest:
        return words

    sample = words[::8]
    shift = _whole(dataset, "HighBit") + 1 - bits
    if 0 < shift <= spare_bits and np.mean((sample < lowest) | (sample > highest)) > 0.25:
        return words >> shift
    # Dropping an overlay or junk makes a picture smoother. Dropping its own top bits makes it rougher.
    if _roughness(sample << spare_bits >> spare_bits) <= _roughness(sample):
        return words << spare_bits >> spare_bits
    return words


def _decoded_stream(stream: bytes) -> Array:
    from imagecodecs import jpeg2k_decode, jpeg8_decode

    if not stream.startswith(JPEG_START):
        return jpeg2k_decode(stream)
    if JPEG_END not in stream:  # the decoder would fill the rest with grey
        raise TubesegError("the compressed pixels are truncated")
    return jpeg8_decode(stream)


def _roughness(pixels: Array) -> float:
    return float(np.abs(np.diff(pixels.astype(np.float32), axis=1)).sum())


def _whole(dataset: Dataset, keyword: str) -> int:
    return int(header.number(dataset, keyword) or 0)


def _transfer_syntax(dataset: Dataset) -> uid.UID:
    stated = header.text(getattr(dataset, "file_meta", Dataset()), "TransferSyntaxUID")
    if not stated:
        is_big_endian = dataset.original_encoding[1] is False
        return uid.ExplicitVRBigEndian if is_big_endian else uid.ExplicitVRLittleEndian
    if stated not in uid.AllTransferSyntaxes:
        raise TubesegError("the transfer syntax is private or damaged")
    if stated not in READABLE_SYNTAXES:
        raise TubesegError(f"the transfer syntax is not supported: {uid.UID(stated).name}")
    return uid.UID(stated)


def _essentials(dataset: Dataset, pixel_keyword: str, syntax: uid.UID) -> Dataset:
    """Only what decoding needs, with the usual value for each attribute that is missing or impossible."""
    essentials = Dataset()
    essentials.file_meta = FileMetaDataset()
    essentials.file_meta.TransferSyntaxUID = syntax
    essentials.Rows, essentials.Columns = frame_shape(dataset)
    essentials.PhotometricInterpretation = colour_space(dataset)
    essentials.SamplesPerPixel = 1 if colour_space(dataset) in GREY_SPACES else 3
    essentials.PlanarConfiguration = int(_whole(dataset, "PlanarConfiguration") == 1)
    essentials.PixelRepresentation = int(_whole(dataset, "PixelRepresentation") == 1)
    allocated, stored = _whole(dataset, "BitsAllocated"), _whole(dataset, "BitsStored")
    essentials.BitsAllocated = allocated
    essentials.BitsStored = stored if 0 < stored <= allocated else allocated
    essentials.add(dataset[pixel_keyword])
    return essentials


def _stream_shape(stream: bytes) -> Shape:
    """The size that a JPEG, JPEG-LS or JPEG 2000 stream gives itself. Decoders believe it, and not the header."""
    if not stream.startswith(JPEG_START):
        cols, rows = struct.unpack_from(">II", stream, stream.index(JPEG_2000_START) + 8)
        return rows, cols
    offset = 2
    while stream[offset + 1] not in JPEG_FRAME_MARKERS:
        is_fill_byte = stream[offset + 1] == 0xFF
        offset += 1 if is_fill_byte else 2 + int.from_bytes(stream[offset + 2 : offset + 4])
    rows, cols = struct.unpack_from(">HH", stream, offset + 5)
    return rows, cols
