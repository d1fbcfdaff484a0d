import io
import struct
import zlib
from contextlib import suppress

import gdcm
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from builders import dicom, pattern, save
from tubeseg.core import Radiograph, TubesegError, read_radiograph
from tubeseg.core.films import as_radiograph, find_films

IMAGE = pattern()


def assert_reads_as(source, expected=IMAGE, tolerance=0.005):
    expected = (expected - expected.min()) / np.ptp(expected)
    np.testing.assert_allclose(read_radiograph(source).pixels, expected, atol=tolerance)


@pytest.mark.parametrize("extra", [{}, {"PresentationLUTShape": "INVERSE"}])
def test_monochrome1_is_inverted_exactly_once(extra):
    assert_reads_as(dicom(1 - IMAGE, PhotometricInterpretation="MONOCHROME1", **extra))


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 15, 16])
def test_bit_depths(bits, signed, tmp_path):
    assert_reads_as(save(dicom(IMAGE, bits=bits, signed=signed), tmp_path / "film.dcm"))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("kind", ["16", "12", "L", "RGB", "RGBA", "P"])
def test_picture_modes(kind, suffix, tmp_path):
    if kind.isdigit():
        picture = Image.fromarray(np.uint16(IMAGE * (2 ** int(kind) - 1)))
    else:
        picture = Image.fromarray(np.uint8(IMAGE * 255 + 0.5)).convert(kind)
    picture.save(tmp_path / f"film{suffix}")
    assert_reads_as(tmp_path / f"film{suffix}")


def test_rgb_dicom():
    assert_reads_as(dicom(None, bits=8, stored=np.dstack([np.uint8(IMAGE * 255 + 0.5)] * 3)))


def test_exif_rotation_is_applied_once_and_dpi_is_no_spacing(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.uint8(np.rot90(IMAGE) * 255)).save(tmp_path / "film.jpg", exif=exif, quality=98, dpi=(150, 150))
    assert_reads_as(tmp_path / "film.jpg", tolerance=0.03)
    assert read_radiograph(tmp_path / "film.jpg").spacing is None


def encapsulated(syntax, frame, bits=8):
    dataset = dicom(IMAGE, bits=bits)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([frame])
    dataset["PixelData"].VR = "OB"
    return dataset


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.JPEGBaseline8Bit, uid.JPEG2000Lossless])
def test_compressed(syntax, tmp_path):
    if syntax in (uid.RLELossless, uid.JPEGLSLossless):
        dataset = dicom(IMAGE)
        dataset.compress(syntax)
    else:
        options = (
            {"format": "JPEG", "quality": 98}
            if syntax == uid.JPEGBaseline8Bit
            else {"format": "JPEG2000", "no_jp2": True}
        )
        Image.fromarray(np.uint8(IMAGE * 255)).save(frame := io.BytesIO(), **options)
        dataset = encapsulated(syntax, frame.getvalue())
    assert_reads_as(save(dataset, tmp_path / "film.dcm"), tolerance=0.03)


def test_jpeg_lossless(tmp_path):
    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(save(dicom(IMAGE), tmp_path / "plain.dcm")))
    reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    change.Change()
    writer.SetFileName(str(tmp_path / "film.dcm"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    writer.Write()
    assert uid.JPEGLosslessSV1.encode() in (tmp_path / "film.dcm").read_bytes()
    assert_reads_as(tmp_path / "film.dcm")


def test_names_and_sources(tmp_path):
    whole = save(dicom(IMAGE), tmp_path / "a b" / "thorax é.DCM")
    (tmp_path / "no-preamble").write_bytes(whole.read_bytes()[132:])
    bare = dicom(IMAGE)
    del bare.file_meta
    bare.save_as(tmp_path / "no-meta", implicit_vr=True, little_endian=True)
    for source in (
        whole,
        str(whole),
        tmp_path / "no-preamble",
        tmp_path / "no-meta",
        io.BytesIO(whole.read_bytes()),
        whole.read_bytes(),
        bytearray(whole.read_bytes()),
    ):
        assert_reads_as(source)
    assert len(find_films([tmp_path, whole]).paths) == 3


def test_a_folders_other_files_are_skipped_and_counted(tmp_path):
    save(dicom(IMAGE), tmp_path / "IM0001")
    (tmp_path / "damaged.dcm").write_bytes(b"")
    save(dicom(IMAGE, SOPClassUID=uid.MediaStorageDirectoryStorage), tmp_path / "DICOMDIR")
    save(dicom(IMAGE, SOPClassUID=uid.ComprehensiveSRStorage), tmp_path / "report.dcm")
    for name in (".DS_Store", "._film.png", "report.txt"):
        (tmp_path / name).write_text("not a film")
    with suppress(OSError):  # on Windows, links need an administrator
        (tmp_path / "loop").symlink_to(tmp_path)
    found = find_films([tmp_path])
    assert (found.paths, len(found.skipped)) == ([str(tmp_path / "IM0001"), str(tmp_path / "damaged.dcm")], 5)


def png_header(side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)) + chunk(b"IDAT")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (dicom(IMAGE, NumberOfFrames=2), "multi-frame"),
        (dicom(IMAGE, Modality="CT"), "CT"),
        (dicom(IMAGE, Rows=20000, Columns=20000), "100 megapixels"),
        (dicom(IMAGE, PixelData=b"\0\0"), "cannot decode"),
        (io.BytesIO(png_header(10001)), "100 megapixels"),
        (io.BytesIO(png_header(50000)), "100 megapixels"),
        (io.BytesIO(png_header(50)), "truncated"),
        (io.BytesIO(b""), "empty"),
        (io.BytesIO(b"hello"), "not a DICOM"),
        ("missing.dcm", "No such file"),
        (IMAGE, r"use Radiograph\(pixels, spacing\)"),
        (io.StringIO("text"), "open as text"),
        (None, "expected a path, bytes.*not NoneType"),
        (["a.dcm"], "not list"),
    ],
)
def test_unreadable_files_say_why(source, cause):
    with pytest.raises(TubesegError, match=cause):
        read_radiograph(source)


@pytest.mark.parametrize(
    "pixels", [np.zeros(5), np.zeros((0, 3)), np.full((4, 4), np.nan), [["a"]], np.zeros((2, 9, 9))]
)
def test_arrays_that_are_no_film(pixels):
    with pytest.raises(TubesegError, match="pixels"):
        Radiograph(pixels)


def test_models_take_a_film_an_array_or_a_path(tmp_path):
    film = Radiograph(IMAGE)
    assert as_radiograph(film) is film
    for source in (IMAGE, save(IMAGE, tmp_path / "film.png")):
        np.testing.assert_allclose(as_radiograph(source).pixels, IMAGE, atol=0.005)
    with pytest.raises(TubesegError, match="not int"):
        as_radiograph(3)
