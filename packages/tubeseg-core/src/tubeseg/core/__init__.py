"""Films, findings, placement rules and the pipeline that joins tubeseg's packages."""

from typing import TYPE_CHECKING

from tubeseg.core.support.lazy import lazy_exports

if TYPE_CHECKING:
    from tubeseg.core.devices import Anatomy, Course, CrossSection, DeviceType
    from tubeseg.core.films import Radiograph, read_radiograph
    from tubeseg.core.findings import Assessment, Device, Findings, Landmark, read_results
    from tubeseg.core.geometry import Point, Spacing
    from tubeseg.core.pipeline import Pipeline
    from tubeseg.core.plugins import hookimpl
    from tubeseg.core.rules import EttRule
    from tubeseg.core.support.errors import TubesegError

__all__ = [
    "Anatomy",
    "Assessment",
    "Course",
    "CrossSection",
    "Device",
    "DeviceType",
    "EttRule",
    "Findings",
    "Landmark",
    "Pipeline",
    "Point",
    "Radiograph",
    "Spacing",
    "TubesegError",
    "hookimpl",
    "read_radiograph",
    "read_results",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "devices": ["Anatomy", "Course", "CrossSection", "DeviceType"],
        "films": ["Radiograph", "read_radiograph"],
        "findings": ["Assessment", "Device", "Findings", "Landmark", "read_results"],
        "geometry": ["Point", "Spacing"],
        "pipeline": ["Pipeline"],
        "plugins": ["hookimpl"],
        "rules": ["EttRule"],
        "support.errors": ["TubesegError"],
    },
)
