"""A film's pixels together with what is known about them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.films import projection
from tubeseg.core.films.age import is_childs_age
from tubeseg.core.films.content import content_box
from tubeseg.core.films.plausibility import MAX_ASPECT, size_problem
from tubeseg.core.geometry import Array, Frame, Shape, Spacing, SpacingLike
from tubeseg.core.support.errors import TubesegError

if TYPE_CHECKING:
    from pydicom import Dataset

MAX_PIXELS = 100_000_000
TOO_MANY_PIXELS = f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels"
MULTI_FRAME = "multi-frame images are not supported"
MAX_FILM_ASPECT = 4
TYPICAL_WIDTH_MM = 390
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def check_pixel_count(rows: int, cols: int) -> None:
    """Refuse an image that is too large to decode."""
    if rows * cols > MAX_PIXELS:
        raise TubesegError(TOO_MANY_PIXELS)


def as_grey(pixels: Array) -> Array:
    """Turn (rows, cols, channels) grey, RGB or RGBA into (rows, cols). Any other shape is left as it is."""
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        return pixels
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3] @ LUMA


@dataclass(frozen=True)
class Doubts:
    """What speaks against a header's own claims. Each text is fit to be a reason.

    Attributes
    ----------
    age_placeholder
        The age is zero: a newborn's, or a blank that was filled in.
    age_conflict
        The stated age and the dates disagree about whether the patient is a child.
    spacing_conflict
        The header gives two spacings that cannot both be right.
    """

    age_placeholder: bool = False
    age_conflict: str | None = None
    spacing_conflict: str | None = None


class Radiograph:
    """One projection radiograph.

    Parameters
    ----------
    pixels
        (rows, cols) grey levels of any numeric type, or (rows, cols, 3 or 4) RGB(A), with dense
        things bright. They are copied and stretched to float32 from 0 to 1.
    spacing
        Millimetres per pixel: one number or (row, col). Without it nothing is measured.
    source
        The name that results carry.
    age_years, view, body_part, modality
        What is known of the patient and the projection, in DICOM's terms.
    header
        The DICOM attributes, for exports that refer to their source.
    doubts
        What the reader found against the header's age and spacing.
    """

    def __init__(
        self,
        pixels: ArrayLike,
        spacing: SpacingLike | None = None,
        *,
        source: str = "",
        age_years: float | None = None,
        view: str | None = None,
        body_part: str | None = None,
        modality: str | None = None,
        header: "Dataset | None" = None,
        doubts: Doubts | None = None,
    ) -> None:
        self.pixels = _unit_grey(np.asarray(pixels))
        self.spacing = None if spacing is None else Spacing.of(spacing)
        self.source = source
        self.age_years = age_years
        self.view = view
        self.body_part = body_part
        self.modality = modality
        self.header = header
        self.doubts = doubts or Doubts()

    def __repr__(self) -> str:
        return f"Radiograph(shape={self.shape}, spacing={self.spacing})"

    @property
    def shape(self) -> Shape:
        """(rows, cols)."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def is_child(self) -> bool:
        """Whether the patient is known to be under 16."""
        return is_childs_age(self.age_years)

    def set_age(self, years: float) -> None:
        """Replace the header's age, and the doubts about it, by one that is known."""
        self.age_years = years
        self.doubts = Doubts(spacing_conflict=self.doubts.spacing_conflict)

    @property
    def objections(self) -> tuple[str, ...]:
        """The reasons that the view, body part and modality give against this being a frontal chest."""
        return projection.objections(self.view, self.body_part, self.modality)

    @property
    def is_tagged_abdomen(self) -> bool:
        """Whether the body part is the abdomen. A newborn's chest is often on such a film."""
        return projection.is_abdomen(self.body_part)

    @cached_property
    def content(self) -> Frame:
        """The film less any border, padding, shutter or unexposed plate around it."""
        rows, cols = content_box(self.pixels)
        return Frame.of(self.shape).crop(rows.start, cols.start, (rows.stop - rows.start, cols.stop - cols.start))

    @property
    def spacing_problem(self) -> str | None:
        """Why millimetres cannot be trusted on this film, or None if they can."""
        age_is_doubted = self.doubts.age_placeholder or self.doubts.age_conflict
        return self.spacing_problem_as(child=self.is_child and not age_is_doubted)

    def spacing_problem_as(self, *, child: bool) -> str | None:
        """`spacing_problem`, once it has been decided whether the patient is a child."""
        return self.doubts.spacing_conflict or size_problem(self.spacing, self.content.shape[1], child=child)

    @property
    def working_mm(self) -> Array:
        """Adult millimetres per (row, col) pixel, for sizing filters. Never measure with it.

        It is the spacing if that is an adult's and plausible, else that of a film 39 cm across.
        """
        if self.spacing and not (self.spacing_problem or self.is_child):
            return self.spacing.mm
        return np.divide(self.upright_frame(TYPICAL_WIDTH_MM).shape, self.content.shape)

    def upright_frame(self, side_px: float) -> Frame:
        """The content on square pixels, with an area of `side_px` squared."""
        pixel_aspect = 1.0 if self.spacing is None else self.spacing.row_mm / self.spacing.col_mm
        rows, cols = self.content.shape
        film_aspect = rows / cols * np.clip(pixel_aspect, 1 / MAX_ASPECT, MAX_ASPECT)
        stretch = np.sqrt(np.clip(film_aspect, 1 / MAX_FILM_ASPECT, MAX_FILM_ASPECT))
        return self.content.resize((round(side_px * stretch), round(side_px / stretch)))

    def resampled(self, frame: Frame) -> Radiograph:
        """This film as seen in `frame`, with its spacing to match."""
        return Radiograph(
            frame.apply(self.pixels),
            self.spacing and frame.spacing(self.spacing),
            source=self.source,
            age_years=self.age_years,
            view=self.view,
            body_part=self.body_part,
            modality=self.modality,
            doubts=self.doubts,
        )


def _unit_grey(pixels: Array) -> Array:
    if pixels.dtype.kind not in "buif":
        raise TubesegError(f"pixels must be numbers, not {pixels.dtype}")
    pixels = as_grey(pixels)
    if pixels.ndim != 2 or not pixels.size:
        raise TubesegError(f"pixels must be (rows, cols) or (rows, cols, 3), not {pixels.shape}")
    check_pixel_count(*pixels.shape)
    low, high = float(pixels.min()), float(pixels.max())
    if not high - low < 1e38:
        raise TubesegError("the pixels hold NaN or infinity")
    grey = np.subtract(pixels, low, dtype=np.float32, order="C")
    grey /= max(float(grey.max()), 1e-30)
    grey.flags.writeable = False
    return grey
