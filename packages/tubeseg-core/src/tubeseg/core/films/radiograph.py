"""A film's pixels together with what is known about them."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.geometry import Array, Frame, Shape, Spacing, SpacingLike
from tubeseg.core.support.errors import TubesegError

if TYPE_CHECKING:
    from pydicom import Dataset

MAX_PIXELS = 100_000_000
ADULT_FROM_YEARS = 16
PLAUSIBLE_WIDTH_MM = (220, 550)
NARROWEST_CHILD_MM = 40
TYPICAL_WIDTH_MM = 390
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def check_pixel_count(rows: int, cols: int) -> None:
    """Refuse an image that is too large to decode."""
    if rows * cols > MAX_PIXELS:
        raise TubesegError(f"{rows} × {cols} pixels is over the limit of 100 megapixels")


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
    age_years, view, body_part
        What is known of the patient and the projection, in DICOM's terms.
    header
        The DICOM attributes, for exports that refer to their source.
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
        header: "Dataset | None" = None,
    ) -> None:
        self.pixels = _unit_grey(np.asarray(pixels))
        self.spacing = None if spacing is None else Spacing.of(spacing)
        self.source = source
        self.age_years = age_years
        self.view = view
        self.body_part = body_part
        self.header = header

    def __repr__(self) -> str:
        return f"Radiograph(shape={self.shape}, spacing={self.spacing})"

    @property
    def shape(self) -> Shape:
        """(rows, cols)."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def is_child(self) -> bool:
        """Whether the patient is known to be under 16."""
        return self.age_years is not None and self.age_years < ADULT_FROM_YEARS

    @cached_property
    def content(self) -> Frame:
        """The film less any flat border around it."""
        top, left, part = 0, 0, self.pixels
        for _ in range(2):  # a border may lie around another
            rows, cols = _busy_span(part), _busy_span(part.T)
            top, left, part = top + rows.start, left + cols.start, part[rows, cols]
        return Frame.of(self.shape).crop(top, left, (part.shape[0], part.shape[1]))

    @property
    def spacing_problem(self) -> str | None:
        """Why millimetres cannot be trusted on this film, or None if they can."""
        if self.spacing is None:
            return "no pixel spacing is known"
        narrowest, widest = PLAUSIBLE_WIDTH_MM
        width_mm = self.content.shape[1] * self.spacing.col_mm
        square = 0.5 <= self.spacing.row_mm / self.spacing.col_mm <= 2
        if not square:
            return "implausible spacing: its two values differ more than twofold"
        if not (NARROWEST_CHILD_MM if self.is_child else narrowest) <= width_mm <= widest:
            return (
                f"implausible spacing: the film would be {width_mm / 10:.0f} cm wide "
                "(a resized film with a stale spacing, or an infant of unknown age)"
            )
        return None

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
        aspect = 1.0 if self.spacing is None else np.clip(self.spacing.row_mm / self.spacing.col_mm, 0.5, 2)
        stretch = np.sqrt(np.clip(self.content.shape[0] / self.content.shape[1] * aspect, 0.25, 4))
        return self.content.resize((round(side_px * stretch), round(side_px / stretch)))

    def resampled(self, frame: Frame) -> "Radiograph":
        """This film as seen in `frame`, with its spacing to match."""
        return Radiograph(
            frame.apply(self.pixels),
            self.spacing and frame.spacing(self.spacing),
            source=self.source,
            age_years=self.age_years,
            view=self.view,
            body_part=self.body_part,
        )


def _unit_grey(pixels: Array) -> Array:
    if pixels.dtype.kind not in "buif":
        raise TubesegError(f"pixels must be numbers, not {pixels.dtype}")
    if pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4):
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3] @ LUMA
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


def _busy_span(pixels: Array) -> slice:
    """The rows from the first that is not flat to the last. A few letters leave a row flat."""
    sample = np.sort(pixels[:, :: max(1, pixels.shape[1] // 96)], axis=1)
    margin = sample.shape[1] // 16
    spread = sample[:, -1 - margin] - sample[:, margin]
    busy = np.flatnonzero(spread > 0.025 * spread.max())
    return slice(int(busy[0]), int(busy[-1]) + 1) if len(busy) >= 16 else slice(0, len(pixels))
