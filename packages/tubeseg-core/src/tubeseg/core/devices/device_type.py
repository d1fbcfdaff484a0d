"""What a plugin declares to add a kind of tube."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tubeseg.core.devices.anatomy import Anatomy
from tubeseg.core.devices.course import Course
from tubeseg.core.devices.cross_section import CrossSection
from tubeseg.core.findings import Code
from tubeseg.core.support.errors import TubesegError

if TYPE_CHECKING:
    from numpy.random import Generator

UNKNOWN_TYPE = "catheter"


@dataclass(frozen=True, kw_only=True)
class DeviceType:
    """A kind of tube or line: how it is drawn, learnt and shown.

    Attributes
    ----------
    name
        The lower-case word used in labels and results.
    title, colour
        The name in reports, and its ``#rrggbb`` in overlays.
    cross_section, course
        Draw one device's build and route at random. A course may take keyword options.
    entry
        The end of a trace at which the device enters: the ``"top"`` one, the ``"bottom"`` one,
        or the one further ``"outside"``, from the middle of the chest.
    width_mm
        A typical adult width, for drawing masks from centrelines.
    adult_share, infant_share
        The chance that a synthetic film holds one when no devices are named.
    site
        Types that share a site, such as ``"airway"``, are never drawn together, and a film has one.
    code
        What DICOM exports call it. Without one it is a catheter.
    weights
        A segmenter's weights file that finds this type. The ``catheters`` stage runs it beside its own.
    """

    name: str
    title: str
    colour: str
    cross_section: "Callable[[Generator, Anatomy], CrossSection]"
    course: Callable[..., Course]
    entry: Literal["top", "bottom", "outside"] = "outside"
    width_mm: float = 3.0
    adult_share: float = 0.2
    infant_share: float = 0.0
    site: str | None = None
    code: Code | None = None
    weights: Path | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", self.name):
            raise TubesegError(f"a device type's name must be a lower-case word, not {self.name!r}")
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", self.colour):
            raise TubesegError(f"{self.name}: colour must be #rrggbb, not {self.colour!r}")
        if self.entry not in ("top", "bottom", "outside"):
            raise TubesegError(f"{self.name}: entry must be top, bottom or outside, not {self.entry!r}")
