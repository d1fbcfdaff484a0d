"""What was found on a film, and the results file that stores it."""

from tubeseg.core.findings.calibration import Calibration
from tubeseg.core.findings.findings import Findings
from tubeseg.core.findings.parts import Assessment, Device, Landmark
from tubeseg.core.findings.results import RESULTS_NAME, read_results

__all__ = ["RESULTS_NAME", "Assessment", "Calibration", "Device", "Findings", "Landmark", "read_results"]
