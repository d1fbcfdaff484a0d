"""Device types: what each kind of tube looks like and where it runs."""

from tubeseg.core.devices.anatomy import Anatomy
from tubeseg.core.devices.course import Course, Markings
from tubeseg.core.devices.cross_section import CrossSection
from tubeseg.core.devices.device_type import UNKNOWN_TYPE, DeviceType

__all__ = ["UNKNOWN_TYPE", "Anatomy", "Course", "CrossSection", "DeviceType", "Markings"]
