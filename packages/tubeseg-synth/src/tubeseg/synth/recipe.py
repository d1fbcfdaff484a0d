"""Every random choice behind one sample, as versioned JSON."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, get_args

from tubeseg.core.devices import CrossSection, Markings
from tubeseg.core.devices.course import TipStyle
from tubeseg.core.geometry import Point, Shape, Spacing, arc_lengths, as_centerline
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.files import check_format, finite

FORMAT = 1
MAX_ITEMS = 500
MAX_PATH_PX = 200_000
MAX_STROKE_AREA_PX = 4_000_000
MAX_LETTER_PX = 1000
MAX_MOTION_MM = 3

Blend = Literal["local", "physical", "paper"]


@dataclass(frozen=True, kw_only=True)
class Stroke:
    """A cross-section swept along the B-spline of `points`, which are (row, col) pixels.

    `kind` is a device type, or what a distractor stands for. The stripe is seen at `angle_deg`
    at the tip and turns by `twist_deg_per_mm` along the tube. `weight` scales the contrast.
    `motion_mm` blurs it beyond the film's own blur. The first `outside_mm` are drawn and not
    labelled. The other fields are as in a `Course`.
    """

    kind: str
    is_device: bool
    points: tuple[tuple[float, float], ...]
    section: CrossSection
    weight: float = 1.0
    angle_deg: float = 0.0
    twist_deg_per_mm: float = 0.0
    tip: TipStyle = "plain"
    side_holes_mm: tuple[float, ...] = ()
    end_on: bool = False
    markings: Markings = field(default_factory=Markings)
    position: str | None = None
    outside_mm: float = 0.0
    motion_mm: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", tuple(map(tuple, as_centerline(self.points).tolist())))
        object.__setattr__(self, "side_holes_mm", tuple(map(finite, self.side_holes_mm)))
        for name in ("weight", "angle_deg", "twist_deg_per_mm", "outside_mm", "motion_mm"):
            object.__setattr__(self, name, finite(getattr(self, name)))
        if not 0 <= self.motion_mm <= MAX_MOTION_MM:
            raise TubesegError(f"motion_mm must be from 0 to {MAX_MOTION_MM}, not {self.motion_mm}")
        if len(set(self.points)) < 2:
            raise TubesegError("a stroke's points must not all be the same")
        if self.tip not in get_args(TipStyle):
            raise TubesegError(f"tip must be one of {', '.join(get_args(TipStyle))}, not {self.tip!r}")


@dataclass(frozen=True, kw_only=True)
class Plate:
    """A flat object of clutter: a polygon of (row, col) pixels, filled with an attenuation of `weight`."""

    kind: str
    outline: tuple[tuple[float, float], ...]
    weight: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "outline", tuple(map(tuple, as_centerline(self.outline).tolist())))
        object.__setattr__(self, "weight", finite(self.weight))


@dataclass(frozen=True, kw_only=True)
class Lettering:
    """Text whose top left corner is at (`row`, `col`), added to the film at `weight`."""

    text: str
    row: int
    col: int
    height_px: int
    weight: float
    bold: bool = False

    def __post_init__(self) -> None:
        finite(self.weight)
        if not all(isinstance(value, int) for value in (self.row, self.col, self.height_px)):
            raise TubesegError("a lettering's row, col and height_px must be whole numbers")
        if not (1 <= self.height_px <= MAX_LETTER_PX and 1 <= len(self.text) <= 40):
            raise TubesegError(f"lettering holds 1 to 40 characters, 1 to {MAX_LETTER_PX} pixels high")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What to draw on a background of `shape`. The same background gives the same pixels again.

    `blend` is ``"physical"`` (contrast, blur and noise follow the background), ``"local"`` (the
    contrast also follows the detail near each pixel) or ``"paper"`` (each profile peaks at its
    weight). `seed` fixes the noise. `edge_enhancement` is the gain of an unsharp mask, which
    puts a dark halo beside each stroke as some makers' processing does.
    """

    shape: Shape
    spacing: Spacing
    carina: Point
    strokes: tuple[Stroke, ...] = ()
    plates: tuple[Plate, ...] = ()
    letters: tuple[Lettering, ...] = ()
    blend: Blend = "physical"
    seed: int = 0
    edge_enhancement: float = 0.0

    def __post_init__(self) -> None:
        if self.blend not in get_args(Blend):
            raise TubesegError(f"blend must be local, physical or paper, not {self.blend!r}")
        if not isinstance(self.seed, int) or self.seed < 0:
            raise TubesegError(f"seed must be a whole number from 0, not {self.seed!r}")
        if len(self.strokes) + len(self.plates) + len(self.letters) > MAX_ITEMS:
            raise TubesegError(f"a recipe holds at most {MAX_ITEMS} strokes, plates and letterings")
        pixel_mm = self.spacing.mm.min()
        for stroke in self.strokes:
            length_px = arc_lengths(as_centerline(stroke.points) * self.spacing.mm)[-1] / pixel_mm
            width_px = (stroke.section.outer_mm + 4 * self.spacing.mm.max()) / pixel_mm
            if length_px > MAX_PATH_PX or (length_px + 10 * width_px) * width_px > MAX_STROKE_AREA_PX:
                raise TubesegError(f"the {stroke.kind} stroke is too large to draw at this spacing")

    def to_json(self) -> str:
        """One line of JSON."""
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | bytes) -> Recipe:
        """The inverse of `to_json`."""
        with errors_from("recipe"):
            record = json.loads(text)
            check_format(record, FORMAT)
            return cls(
                shape=(int(record["shape"][0]), int(record["shape"][1])),
                spacing=Spacing(**record["spacing"]),
                carina=Point(*map(finite, record["carina"])),
                strokes=tuple(map(_read_stroke, record["strokes"])),
                plates=tuple(Plate(**plate) for plate in record.get("plates", ())),
                letters=tuple(Lettering(**lettering) for lettering in record["letters"]),
                blend=record["blend"],
                seed=record["seed"],
                edge_enhancement=finite(record.get("edge_enhancement", 0)),
            )


def _read_stroke(record: dict[str, Any]) -> Stroke:
    parts = {"section": CrossSection(**record["section"]), "markings": Markings(**record.get("markings", {}))}
    return Stroke(**{**record, **parts})
