from .devices import Anatomy, Course, CrossSection, DeviceType
from .films import Radiograph, read_radiograph
from .findings import (
    Assessment,
    Code,
    Corrections,
    Device,
    Findings,
    Landmark,
    Measurement,
    Urgency,
    Verdict,
    read_results,
)
from .geometry import Point, Spacing
from .pipeline import Pipeline, judge_again
from .plugins import DeviceRule, hookimpl
from .rules import EttRule, GastricRule, VenousRule
from .support.errors import TubesegError
from .support.version import __version__

__all__ = [
    "Anatomy",
    "Assessment",
    "Code",
    "Corrections",
    "Course",
    "CrossSection",
    "Device",
    "DeviceRule",
    "DeviceType",
    "EttRule",
    "Findings",
    "GastricRule",
    "Landmark",
    "Measurement",
    "Pipeline",
    "Point",
    "Radiograph",
    "Spacing",
    "TubesegError",
    "Urgency",
    "VenousRule",
    "Verdict",
    "__version__",
    "hookimpl",
    "judge_again",
    "read_radiograph",
    "read_results",
]
