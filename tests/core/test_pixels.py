"""The models see the stored values the right way round, and nothing that is not film."""

import io
import struct
import tracemalloc

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps
from pydicom import uid

import film_variants as variants
from builders import intubated, pattern
from film_variants import TOP, corners, file_bytes, on_plate, plain_dataset, put, rectangle
from tubeseg.core import Radiograph, TubesegError, read_radiograph
from tubeseg.core.labels import read_labels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # from building wrong files

STORED = np.uint16(np.round(pattern((96, 128)) * TOP))
SPACING = (3.5, 3.0)


def read(stored, **attributes):
    return read_radiograph(file_bytes(put(plain_dataset(stored, SPACING), **attributes)))


def box(film):
    top, left = film.content.to_source((0, 0))
    return top, left, top + film.content.shape[0], left + film.content.shape[1]


def assert_shows_only(film, stored, outside):
    inside = stored[~outside].astype(float)
    np.testing.assert_allclose(film.pixels[~outside], (inside - inside.min()) / np.ptp(inside), atol=1e-3)
    assert not film.pixels[outside].any()


@pytest.fixture(scope="module")
def chest():
    return np.uint16(intubated(size_px=256)[0].pixels * TOP)


@pytest.mark.parametrize("name", variants.DICOM_VARIANTS | variants.PICTURE_VARIANTS)
def test_every_variant_reads_as_the_plain_file(name):
    build = (variants.DICOM_VARIANTS | variants.PICTURE_VARIANTS)[name]
    film = read_radiograph(build(STORED, plain_dataset(STORED, SPACING)))
    np.testing.assert_allclose(film.pixels, STORED / TOP, atol=1e-3)


def test_a_whole_modality_table_is_applied():
    table = variants.lookup_table(variants.SQUARE_ROOTS, [4096, 0, 16])
    np.testing.assert_allclose(read(STORED, ModalityLUTSequence=table).pixels, np.sqrt(STORED / TOP), atol=1e-3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(np.uint8(STORED >> 4)).save(file := io.BytesIO(), "PNG", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    np.testing.assert_allclose(read_radiograph(file.getvalue()).pixels, upright / 255, atol=1e-6)


def padding(value, vr="US"):
    return vr, struct.pack("<H", value)


@pytest.mark.parametrize(
    ("value", "attributes"),
    [
        (65535, {"PixelPaddingValue": padding(65535)}),
        (65535, {"PixelPaddingValue": padding(65535), "BitsStored": 16, "HighBit": 15}),
        (65535, {"PixelPaddingValue": padding(65535, "SS")}),
        (65535, {"BitsStored": 16, "HighBit": 15}),
        (65535, {}),
        (TOP, {"PixelPaddingValue": padding(TOP)}),
        (4090, {"PixelPaddingValue": padding(TOP), "PixelPaddingRangeLimit": padding(4080)}),
        (32768, {"PixelPaddingValue": padding(32768, "SS"), "PixelRepresentation": 1, "BitsStored": 16}),
    ],
)
def test_padding_is_not_film(value, attributes):
    outside = corners(STORED.shape)
    words = np.where(outside, value, STORED).astype("<u2")
    assert_shows_only(read(STORED, PixelData=words.tobytes(), **attributes), STORED, outside)


def test_padding_that_monochrome1_would_show_white_is_not_film():
    outside = corners(STORED.shape)
    stored = np.where(outside, 0, TOP - STORED).astype(np.uint16)
    film = read(stored, PhotometricInterpretation="MONOCHROME1", PixelPaddingValue=padding(0))
    assert_shows_only(film, STORED, outside)


@pytest.mark.parametrize("value", [np.nan, -np.inf, -1e30, 1e30])
def test_a_float_pictures_padding_is_not_film(value):
    outside = corners(STORED.shape)
    content = variants.tiff()(np.where(outside, value, STORED).astype(np.float32), None)
    assert_shows_only(read_radiograph(content), STORED, outside)


def test_anatomy_that_saturates_at_the_padding_value_stays():
    saturated = np.minimum(STORED, 3500)
    np.testing.assert_allclose(read(saturated, PixelPaddingValue=padding(3500)).pixels, saturated / 3500, atol=1e-3)


def test_burned_in_text_does_not_squeeze_the_film():
    stored = STORED.copy()
    stored[10:14, 10:30] = 65535
    film = read(STORED, PixelData=stored.tobytes(), BitsStored=16, HighBit=15)
    assert film.pixels[10, 10] == 1
    assert film.pixels[20:].max() > 0.75


ROWS, COLS = np.indices(STORED.shape) + 1
CIRCLE = {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [40, 70], "RadiusOfCircularShutter": 38}
POLYGON = {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [11, 21, 11, 81, 71, 21]}
BOX = rectangle("Shutter", (50, 70), 20)
OUTSIDE_CIRCLE = np.hypot(ROWS - 40, COLS - 70) > 38
OUTSIDE_BOX = (ROWS <= 20) | (ROWS > 70) | (COLS <= 20) | (COLS > 90)


@pytest.mark.parametrize(
    ("attributes", "outside"),
    [
        (BOX, OUTSIDE_BOX),
        (CIRCLE, OUTSIDE_CIRCLE),
        (POLYGON, (ROWS < 11) | (COLS < 21) | (ROWS + COLS > 92)),
        (BOX | CIRCLE | {"ShutterShape": ["RECTANGULAR", "CIRCULAR"]}, OUTSIDE_BOX | OUTSIDE_CIRCLE),
    ],
)
def test_what_a_shutter_hides_is_not_film(attributes, outside):
    noise = np.random.default_rng(0).integers(3000, TOP, STORED.shape, np.uint16)
    assert_shows_only(read(np.where(outside, noise, STORED), **attributes), STORED, outside)


def test_a_shutter_written_for_a_larger_picture_is_ignored():
    np.testing.assert_allclose(read(STORED, **rectangle("Shutter", (900, 900), 40)).pixels, STORED / TOP, atol=1e-3)


def test_a_collimator_counts_only_if_nothing_shows_behind_it():
    collimator = rectangle("Collimator", STORED.shape, 32)
    assert box(read(on_plate(STORED, 32), **collimator)) == (32, 32, 128, 160)
    np.testing.assert_allclose(read(STORED, **rectangle("Collimator", (40, 40), 20)).pixels, STORED / TOP, atol=1e-3)


@pytest.mark.parametrize("fill", [0, 1])
def test_flat_borders_are_not_content(fill):
    assert box(Radiograph(np.pad(STORED / TOP, ((7, 3), (20, 0)), constant_values=fill))) == (7, 20, 103, 148)


@pytest.mark.parametrize(("level", "noise"), [(3800, 150), (2000, 600), (300, 150)])
@pytest.mark.parametrize("margin", [60, 200])
def test_a_noisy_plate_is_not_content(chest, margin, level, noise):
    film = Radiograph(on_plate(chest, margin, level, noise))
    np.testing.assert_allclose(box(film), (margin, margin, *np.add(chest.shape, margin)), atol=8)


def test_a_noisy_plate_that_fades_into_the_air_around_a_baby_is_not_content():
    rows, cols = np.indices((600, 600))
    baby = np.clip(1 - np.hypot((rows - 300) / 150, (cols - 300) / 90) ** 2, 0, 1)
    film = Radiograph(baby + np.random.default_rng(0).normal(0, 0.03, baby.shape))
    np.testing.assert_allclose(box(film), (150, 210, 450, 390), atol=12)


def test_real_films_keep_their_labelled_points_and_tips(shared):
    for label in read_labels(shared / "labels.jsonl")[::25]:
        film = label.read_film()
        top, left, bottom, right = box(film)
        tips = [device.tip for device in label.devices or () if device.end == "tip"]
        for row, col in (*label.points.values(), *tips):
            assert top <= row < bottom and left <= col < right, label.image


def test_a_file_that_inflates_to_gigabytes_is_refused_without_inflating():
    bomb = variants.deflated_with_tail(megabytes=3000)
    tracemalloc.start()
    try:
        with pytest.raises(TubesegError, match="inflates to far more"):
            read_radiograph(bomb)
        assert tracemalloc.get_traced_memory()[1] < 150 << 20
    finally:
        tracemalloc.stop()


def test_a_large_deflated_film_is_read():
    large = np.repeat(np.repeat(STORED, 40, axis=0), 40, axis=1)
    content = variants.DICOM_VARIANTS["deflated"](large, plain_dataset(large, (0.1, 0.1)))
    assert read_radiograph(content).shape == large.shape


@pytest.mark.parametrize(
    ("syntax", "encode", "marker", "offset", "size"),
    [
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode, b"\xff\xf7", 5, struct.pack(">HH", 60000, 60000)),
        (uid.JPEGExtended12Bit, imagecodecs.jpeg8_encode, b"\xff\xc1", 5, struct.pack(">HH", 60000, 60000)),
        (uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode, b"\xff\x4f\xff\x51", 8, struct.pack(">II", 60000, 60000)),
    ],
)
def test_a_compressed_stream_cannot_be_larger_than_the_limit_either(syntax, encode, marker, offset, size):
    stream = bytearray(encode(STORED))
    start = stream.index(marker) + offset
    stream[start : start + len(size)] = size
    with pytest.raises(TubesegError, match="100 megapixels"):
        read_radiograph(variants.in_syntax(syntax, lambda _: stream)(STORED, plain_dataset(STORED, SPACING)))


@pytest.mark.parametrize(
    ("syntax", "cause"), [(uid.JPEGExtended12Bit, "truncated"), (uid.MPEG2MPML, "not supported: MPEG2")]
)
def test_half_a_stream_is_no_film(syntax, cause):
    build = variants.in_syntax(syntax, lambda stored: imagecodecs.jpeg8_encode(stored)[:1500])
    with pytest.raises(TubesegError, match=cause):
        read_radiograph(build(STORED, plain_dataset(STORED, SPACING)))


def test_a_tiff_of_two_films_is_refused():
    with pytest.raises(TubesegError, match="multi-frame"):
        read_radiograph(variants.tiff_pages((1, {}), (1, {}))(STORED, None))


def test_every_real_dicom_is_read_and_the_compressions_of_one_film_agree(shared):
    films = {path.stem: read_radiograph(path) for path in (shared / "dicom").glob("*.dcm")}
    assert np.corrcoef(films["RG3_JPLL"].pixels.ravel(), films["RG3_JPLY"].pixels.ravel())[0, 1] > 0.99
    assert min(np.divide(films["RG1_J2KI"].content.shape, films["RG1_J2KI"].shape)) > 0.8
