"""One film, saved in the many ways that hospitals and converters save it. Each must read as the plain one.

A variant is a function from 12-bit `stored` values and a plain dataset of them to the bytes of a file.
"""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.encaps import encapsulate
from pydicom.tag import Tag

from builders import dicom

TOP = 4095


def plain_dataset(stored, spacing, **attributes):
    """A DX of a 60-year-old."""
    plain = {
        "SOPClassUID": uid.DigitalXRayImageStorageForPresentation,
        "Modality": "DX",
        "PatientAge": "060Y",
        "StudyDate": "20200607",
        "ImagerPixelSpacing": [round(mm, 4) for mm in spacing],
    }
    return dicom(None, stored=stored, **plain | attributes)


def put(dataset, **attributes):
    """Set attributes. None deletes one, and (VR, bytes) is written as it stands, however wrong."""
    for keyword, value in attributes.items():
        if value is None:
            dataset.pop(keyword, None)
        elif isinstance(value, tuple):
            vr, written = value
            written += b" " * (len(written) % 2)
            dataset[Tag(keyword)] = RawDataElement(Tag(keyword), vr, len(written), written, 0, False, True)
        else:
            setattr(dataset, keyword, value)
    return dataset


def file_bytes(dataset):
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax.is_little_endian and not syntax.is_implicit_VR:
        dataset.set_original_encoding(False, True, dataset._character_set)  # so that wrong values are not converted
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def item(**attributes):
    return [put(Dataset(), **attributes)]


def lookup_table(entries, descriptor, dtype="<u2"):
    table = Dataset()
    table.add_new("LUTDescriptor", "US", descriptor)
    table.add_new("LUTData", "OW", np.asarray(entries).astype(dtype).tobytes())
    return [table]


def with_header(pixels=None, **attributes):
    """The variant that has these attributes, and `pixels` of the stored values as its 16-bit words."""

    def build(stored, dataset):
        if pixels:
            dataset.PixelData = pixels(stored).astype("<u2").tobytes()
        return file_bytes(put(dataset, **attributes))

    return build


def negative(stored):
    return TOP - stored


def with_overlay(stored):
    return stored | (np.indices(stored.shape)[0] % 37 == 0) << 15


def as_floats(keyword, dtype):
    def build(stored, dataset):
        put(dataset, PixelData=None, BitsStored=None, HighBit=None, PixelRepresentation=None)
        pixels = (stored / TOP).astype(dtype)
        return file_bytes(put(dataset, BitsAllocated=8 * pixels.itemsize, **{keyword: pixels.tobytes()}))

    return build


def in_syntax(syntax, encode=None):
    def build(stored, dataset):
        dataset.file_meta.TransferSyntaxUID = syntax
        if syntax.is_encapsulated:
            dataset.PixelData = encapsulate([bytes(encode(stored))])
            dataset["PixelData"].VR = "OB"
        elif encode:
            dataset.PixelData = encode(stored)
        return file_bytes(dataset)

    return build


def tiff(pixels=np.asarray, **options):
    def build(stored, dataset):
        tifffile.imwrite(file := io.BytesIO(), pixels(stored), **options)
        return file.getvalue()

    return build


def tiff_pages(*pages):
    def build(stored, dataset):
        with tifffile.TiffWriter(file := io.BytesIO()) as writer:
            for step, options in pages:
                writer.write(stored[::step, ::step], **options)
        return file.getvalue()

    return build


def png(pixels):
    return lambda stored, dataset: bytes(imagecodecs.png_encode(pixels(stored)))


def png_with_damaged_exif(stored, dataset):
    Image.fromarray(stored).save(file := io.BytesIO(), "PNG", exif=b"Exif\0\0not a TIFF at all")
    return file.getvalue()


def in_colour(stored):
    return np.dstack([stored] * 3)


RAMP = np.arange(TOP + 1)
SQUARE_ROOTS = np.round(np.sqrt(RAMP / TOP) * 60000)

DICOM_VARIANTS = {
    "half-window": with_header(WindowCenter=1023, WindowWidth=2047),
    "lung-window": with_header(WindowCenter=-600, WindowWidth=1500),
    "window-misses": with_header(WindowCenter=30000, WindowWidth=100),
    "sigmoid-window": with_header(WindowCenter=500, WindowWidth=100, VOILUTFunction="SIGMOID"),
    "empty-voi-function": with_header(WindowCenter=2047, WindowWidth=4096, VOILUTFunction=""),
    "comma-window": with_header(WindowCenter=("DS", b"2047,5"), WindowWidth=4096),
    "no-voi-item": with_header(VOILUTSequence=[]),
    "empty-voi-table": with_header(VOILUTSequence=lookup_table([], [4096, 0, 12])),
    "short-voi-table": with_header(VOILUTSequence=lookup_table(RAMP[:-1], [4096, 0, 12])),
    "packed-voi-table": with_header(VOILUTSequence=lookup_table(RAMP >> 4, [4096, 0, 8], "u1")),
    "8-bit-voi-table": with_header(VOILUTSequence=lookup_table(RAMP >> 4, [4096, 0, 8])),
    "curved-voi-table": with_header(VOILUTSequence=lookup_table(SQUARE_ROOTS, [4096, 0, 16])),
    "falling-voi-table": with_header(negative, VOILUTSequence=lookup_table(RAMP[::-1], [4096, 0, 12])),
    "voi-is-no-sequence": with_header(VOILUTSequence=("LO", b"none")),
    "empty-modality-table": with_header(ModalityLUTSequence=lookup_table([], [4096, 0, 12])),
    "half-modality-table": with_header(ModalityLUTSequence=lookup_table(RAMP[:2048], [2048, 0, 12])),
    "falling-modality-table": with_header(negative, ModalityLUTSequence=lookup_table(RAMP[::-1], [4096, 0, 12])),
    "slope-minus-1": with_header(negative, RescaleSlope=-1, RescaleIntercept=TOP, WindowCenter=2047, WindowWidth=4096),
    "slope-minus-1-monochrome1": with_header(RescaleSlope=-1, PhotometricInterpretation="MONOCHROME1"),
    "slope-0": with_header(RescaleSlope=0, RescaleIntercept=0),
    "slope-in-words": with_header(RescaleSlope=("DS", b"one"), RescaleIntercept=("DS", b"0,0")),
    "monochrome1-window": with_header(negative, PhotometricInterpretation="MONOCHROME1", WindowCenter=9, WindowWidth=9),
    "high-bit-15": with_header(lambda stored: stored << 4, HighBit=15),
    "high-bit-15-unshifted": with_header(HighBit=15),
    "high-bit-0": with_header(HighBit=0),
    "more-bits-than-stated": with_header(lambda stored: stored << 2),
    "overlay-in-spare-bits": with_header(with_overlay),
    "no-bits-stored": with_header(BitsStored=None, HighBit=None, SamplesPerPixel=None, PixelRepresentation=None),
    "signed-without-extension": with_header(lambda stored: stored ^ 2048, PixelRepresentation=1),
    "frames-empty": with_header(NumberOfFrames=("IS", b"")),
    "frames-0": with_header(NumberOfFrames=0),
    "frames-in-words": with_header(NumberOfFrames=("IS", b"1A")),
    "unknown-character-set": with_header(SpecificCharacterSet=("CS", b"KLINGON"), PatientName=("PN", b"\xff\xfe")),
    "short-number": with_header(PixelPaddingValue=("UL", b"\1\0"), SmallestImagePixelValue=("FD", b"\0\0")),
    "padding-value-in-the-film": with_header(PixelPaddingValue=("US", struct.pack("<H", 2048))),
    "closed-shutter": with_header(ShutterShape="CIRCULAR", CenterOfCircularShutter=[9, 9], RadiusOfCircularShutter=0),
    "shutter-without-edges": with_header(ShutterShape="RECTANGULAR"),
    "junk-after-pixels": lambda stored, dataset: file_bytes(dataset) + b"\xfc\xff\0\0SQ\0\0\xff\xff\xff\xffjunk" * 3,
    "float": as_floats("FloatPixelData", "<f4"),
    "double": as_floats("DoubleFloatPixelData", "<f8"),
    "implicit": in_syntax(uid.ImplicitVRLittleEndian),
    "deflated": in_syntax(uid.DeflatedExplicitVRLittleEndian),
    "big-endian": in_syntax(uid.ExplicitVRBigEndian, lambda stored: stored.astype(">u2").tobytes()),
    "htj2k": in_syntax(uid.HTJ2KLossless, lambda stored: imagecodecs.htj2k_encode(stored, reversible=True)),
    "12-bit-jpeg": in_syntax(uid.JPEGExtended12Bit, lambda stored: imagecodecs.jpeg8_encode(stored, level=100)),
}

PICTURE_VARIANTS = {
    "big-endian-bigtiff": tiff(bigtiff=True, byteorder=">"),
    "float-tiff": tiff(lambda stored: np.float32(stored / TOP)),
    "double-tiff": tiff(lambda stored: stored - 1000.0),
    "signed-tiff": tiff(lambda stored: stored.astype(np.int16) - 2048),
    "tiled-lzw-tiff": tiff(compression="lzw", predictor=True, tile=(32, 32)),
    "white-is-zero-tiff": tiff(negative, photometric="miniswhite"),
    "48-bit-tiff": tiff(in_colour, photometric="rgb"),
    "planar-tiff": tiff(lambda stored: np.stack([stored] * 3), photometric="rgb", planarconfig="separate"),
    "turned-tiff": tiff(np.rot90, extratags=[(274, "H", 1, 6)]),
    "thumbnail-after": tiff_pages((1, {}), (8, {"subfiletype": 1})),
    "thumbnail-first": tiff_pages((8, {"subfiletype": 1}), (1, {})),
    "thumbnail-unmarked": tiff_pages((1, {}), (8, {})),
    "thumbnail-as-parent": tiff_pages((8, {"subfiletype": 1, "subifds": 1}), (1, {})),
    "48-bit-png": png(in_colour),
    "64-bit-png": png(lambda stored: np.dstack([stored] * 3 + [np.full_like(stored, 65535)])),
    "grey-and-alpha-png": png(lambda stored: np.dstack([stored, np.full_like(stored, 65535)])),
    "damaged-exif-png": png_with_damaged_exif,
}


def deflated_with_tail(megabytes):
    """A small deflated film, whose stream goes on with zeros."""
    stored = np.zeros((8, 8), np.uint16)
    content = DICOM_VARIANTS["deflated"](stored, plain_dataset(stored, (1, 1)))
    start = 144 + struct.unpack_from("<I", content, 140)[0]
    deflater = zlib.compressobj(wbits=-15)
    film = deflater.compress(zlib.decompress(content[start:], -15)) + deflater.flush(zlib.Z_FULL_FLUSH)
    megabyte = deflater.compress(bytes(1 << 20)) + deflater.flush(zlib.Z_FULL_FLUSH)
    return content[:start] + film + megabyte * megabytes + deflater.flush()


def corners(shape):
    """What lies outside a circle that cuts the corners off."""
    rows, cols = np.indices(shape)
    return np.hypot(rows / shape[0] - 0.5, cols / shape[1] - 0.5) > 0.6


def on_plate(stored, margin, level=3800, noise=150):
    """`stored` in the middle of a larger picture of noise."""
    shape = np.add(stored.shape, 2 * margin)
    plate = np.clip(np.random.default_rng(0).normal(level, noise, shape), 0, TOP).astype(np.uint16)
    plate[margin:-margin, margin:-margin] = stored
    return plate


def rectangle(device, shape, margin):
    """The attributes of a "Shutter" or "Collimator" around a film of `shape`, `margin` pixels in."""
    return {
        f"{device}Shape": "RECTANGULAR",
        f"{device}UpperHorizontalEdge": margin + 1,
        f"{device}LowerHorizontalEdge": margin + shape[0],
        f"{device}LeftVerticalEdge": margin + 1,
        f"{device}RightVerticalEdge": margin + shape[1],
    }
