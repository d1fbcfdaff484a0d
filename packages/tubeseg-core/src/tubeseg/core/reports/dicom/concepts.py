"""Coded concepts: the standard ones that types and rules declare, and private ones for the rest."""

from pydicom.sr.coding import Code

from tubeseg.core.devices import UNKNOWN_TYPE
from tubeseg.core.findings import Measurement
from tubeseg.core.reports.dicom.values import shortened
from tubeseg.core.reports.wording import device_type

PRIVATE_SCHEME = "99TUBESEG"
PHYSICAL_OBJECT = Code("260787004", "SCT", "Physical object")
PLAIN_RADIOGRAPHY = Code("168537006", "SCT", "Plain radiography")
REPLACED = Code("121360", "DCM", "Replaced report")


def private_code(name: str, meaning: str) -> Code:
    """A concept of tubeseg's own scheme, whose value is a name from the results."""
    return Code(name.upper(), PRIVATE_SCHEME, shortened(meaning))


def device_code(name: str) -> Code:
    """A type that declares no code is a catheter."""
    declared = device_type(name).code or device_type(UNKNOWN_TYPE).code
    return Code(*declared) if declared else private_code(name, name)


def measurement_code(measured: Measurement) -> Code:
    return Code(*measured.code) if measured.code else private_code(measured.name, measured.title)
