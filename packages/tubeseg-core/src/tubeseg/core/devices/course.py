"""A device's route through the patient, and what changes along it."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from numpy.typing import ArrayLike

from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import finite

TipStyle = Literal["plain", "bevel", "weighted"]
Fitting = Literal["hub", "port", "cord", "valve"]
Pairs = tuple[tuple[float, float], ...]
WEIGHTED_TIP_MM = 32


@dataclass(frozen=True, kw_only=True)
class Markings:
    """How a tube changes along its length. Places are real millimetres back from the tip.

    Attributes
    ----------
    gaps_mm, bands_mm, coils_mm
        The (from, to) stretches that have no stripe, an opaque band, or a wire wound in the wall.
    narrow_mm
        The length at the tip that is a single lumen of a double-lumen tube.
    fading
        (place, share of the contrast) pairs in order of place, joined by straight lines. A tube
        that fades to nothing at its tip has a ``lost`` end.
    weight_width_mm
        The width of the metal in a weighted tip. At 0 it fills the tube.
    """

    gaps_mm: Pairs = ()
    bands_mm: Pairs = ()
    coils_mm: Pairs = ()
    narrow_mm: float = 0.0
    fading: Pairs = ()
    weight_width_mm: float = 0.0

    def __post_init__(self) -> None:
        for name in ("gaps_mm", "bands_mm", "coils_mm", "fading"):
            pairs = tuple((finite(first), finite(second)) for first, second in getattr(self, name))
            object.__setattr__(self, name, pairs)
        for name in ("narrow_mm", "weight_width_mm"):
            object.__setattr__(self, name, finite(getattr(self, name)))
        if self.weight_width_mm < 0:
            raise TubesegError("weight_width_mm must not be negative")
        if list(self.fading) != sorted(self.fading):
            raise TubesegError("fading must be in order of distance from the tip")


@dataclass(frozen=True)
class Course:
    """A route from entry to tip: the control points of a B-spline, in `Anatomy`'s millimetres.

    The curve starts at the first point, ends at the last and is drawn towards the others.
    `side_holes_mm` are distances back from the tip at which the stripe is broken. A tube that
    enters `end_on`, along the beam, shows a ring there.

    Attributes
    ----------
    position
        The verdict that this route deserves, for the labels.
    outside_mm
        The length at the start that lies outside the patient. It is drawn and not labelled.
    fitting
        What goes with the tube and is not labelled: a ``"hub"``, a ``"port"`` or the umbilical
        ``"cord"`` where it enters the patient, or a cuff's ``"valve"`` nearby.
    """

    points_mm: ArrayLike
    tip: TipStyle = "plain"
    side_holes_mm: tuple[float, ...] = ()
    end_on: bool = False
    _: KW_ONLY
    markings: Markings = Markings()
    position: str | None = None
    outside_mm: float = 0.0
    fitting: Fitting | None = None
