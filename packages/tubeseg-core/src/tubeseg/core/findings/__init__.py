"""What was found on a film, and the results file that stores it."""

from tubeseg.core.findings.assessment import (
    GOOD,
    INDETERMINATE,
    NO_TUBE,
    NOT_ASSESSED,
    Assessment,
    Code,
    EttVerdict,
    GastricVerdict,
    Measurement,
    Urgency,
    VenousVerdict,
    Verdict,
)
from tubeseg.core.findings.calibration import Calibration
from tubeseg.core.findings.corrections import Corrections
from tubeseg.core.findings.findings import Findings
from tubeseg.core.findings.fitness import Claims, Fitness
from tubeseg.core.findings.observed import REVIEWER, Conflict, Device, End, Landmark, tip_name
from tubeseg.core.findings.results import RESULTS_NAME, read_results

__all__ = [
    "GOOD",
    "INDETERMINATE",
    "NOT_ASSESSED",
    "NO_TUBE",
    "RESULTS_NAME",
    "REVIEWER",
    "Assessment",
    "Calibration",
    "Claims",
    "Code",
    "Conflict",
    "Corrections",
    "Device",
    "End",
    "EttVerdict",
    "Findings",
    "Fitness",
    "GastricVerdict",
    "Landmark",
    "Measurement",
    "Urgency",
    "VenousVerdict",
    "Verdict",
    "read_results",
    "tip_name",
]
