"""PNG, JPEG and TIFF, at their full depth and the right way up."""

import io
import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from tubeseg.core.films.radiograph import MULTI_FRAME, TOO_MANY_PIXELS, as_grey, check_pixel_count
from tubeseg.core.films.surround import tame_outliers
from tubeseg.core.geometry import Array
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.privacy import withholding_library_text

if TYPE_CHECKING:
    from PIL import Image
    from tifffile import TiffFile

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", *TIFF_SIGNATURES)
PNG_DEPTH_BYTE = 24
ORIENTATION_TAG = 274
# For each orientation: quarter turns anticlockwise, then whether to swap left and right.
ORIENTATIONS = {2: (0, True), 3: (2, False), 4: (2, True), 5: (3, True), 6: (3, False), 7: (1, True), 8: (1, False)}
MAX_TIFF_PAGES = 32
MAX_THUMBNAIL_SHARE = 0.25  # of the main picture's area


def picture_pixels(content: bytes) -> Array:
    """The grey levels of a picture file."""
    with withholding_library_text("cannot decode the picture, which is truncated or damaged"):
        grey, orientation = _tiff(content) if content.startswith(TIFF_SIGNATURES) else _png_or_jpeg(content)
    turns, is_mirrored = ORIENTATIONS.get(orientation, (0, False))
    grey = np.rot90(tame_outliers(grey), turns)
    return grey[:, ::-1] if is_mirrored else grey


def _png_or_jpeg(content: bytes) -> tuple[Array, Any]:
    from PIL import Image

    try:
        picture = Image.open(io.BytesIO(content), formats=["PNG", "JPEG"])
    except Image.DecompressionBombError:
        raise TubesegError(TOO_MANY_PIXELS) from None
    check_pixel_count(picture.height, picture.width)
    if picture.format != "MPO" and getattr(picture, "n_frames", 1) > 1:  # MPO: a JPEG with a preview
        raise TubesegError(MULTI_FRAME)
    if picture.mode.startswith("I"):
        grey = np.asarray(picture)
    elif picture.format == "PNG" and content[PNG_DEPTH_BYTE] == 16:
        from imagecodecs import png_decode  # Pillow keeps 8 bits of each colour

        grey = _without_channels(png_decode(content))
    else:
        grey = np.asarray(picture.convert("L"))
    return grey, _exif_orientation(picture)


def _exif_orientation(picture: "Image.Image") -> Any:
    try:
        return picture.getexif().get(ORIENTATION_TAG)
    except Exception:  # damaged notes do not spoil the pixels
        return None


def _tiff(content: bytes) -> tuple[Array, Any]:
    from tifffile import PHOTOMETRIC, TiffFile

    with TiffFile(io.BytesIO(content)) as file:
        page = _main_page(file)
        samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # (planes, rows, cols, samples)
        samples = np.moveaxis(samples[..., 0], 0, -1) if len(samples) > 1 else samples[0]
        match page.photometric:
            case PHOTOMETRIC.PALETTE:
                grey = as_grey(page.colormap.T[samples[..., 0].astype(np.uint16)])
            case PHOTOMETRIC.MINISWHITE:
                grey = -samples[..., 0].astype(np.float32)
            case PHOTOMETRIC.SEPARATED:  # inks, the fourth of them black
                grey = -(as_grey(samples[..., :3]) + samples[..., 3])
            case _:
                grey = _without_channels(samples)
        return grey, page.tags.valueof(ORIENTATION_TAG)


def _main_page(file: "TiffFile") -> Any:
    """The one picture in a TIFF that is not a thumbnail or a mask."""
    pages: list[Any] = list(itertools.islice(file.pages, MAX_TIFF_PAGES))
    pages += itertools.islice(pages[0].pages or (), MAX_TIFF_PAGES)
    main, *others = sorted(pages, key=_area, reverse=True)
    for page in others:
        if not (page.is_reduced or page.is_mask or _area(page) <= MAX_THUMBNAIL_SHARE * _area(main)):
            raise TubesegError(MULTI_FRAME)
    if main.imagedepth > 1 or main.samplesperpixel > 4:
        raise TubesegError(MULTI_FRAME)
    check_pixel_count(main.imagelength, main.imagewidth)
    check_pixel_count(math.prod(main.chunks) // main.samplesperpixel, 1)
    return main


def _area(page: Any) -> int:
    return int(page.imagelength * page.imagewidth)


def _without_channels(samples: Array) -> Array:
    """One level a pixel, from grey or colour samples that may have an alpha."""
    return as_grey(samples[..., 0] if samples.ndim == 3 and samples.shape[2] == 2 else samples)
