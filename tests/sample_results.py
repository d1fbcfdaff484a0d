"""Findings as rules would leave them, for the tests of writers."""

from dataclasses import replace

from builders import dicom, pattern, write_lines
from tubeseg.core import Assessment, Device, Findings, Landmark, Point, read_radiograph
from tubeseg.core.findings import Measurement, Urgency, Verdict
from tubeseg.core.findings.assessment import height_words

TIP, CARINA = Point(60, 70), Point(81, 72)
WORDS = height_words(42, "the carina", 5, (31, 53))
HEIGHT = Measurement("above_carina", "Height above the carina", 42, WORDS, TIP, CARINA)
GOOD_TUBE = Assessment(
    "ett", "good", 42.0, 5.0, (31.0, 53.0), device_id="d1", title="ETT depth", measurements=(HEIGHT,)
)
TUBE = Device("ett", [(0, 75), TIP], id="d1", end="tip")
GASTRIC = Device("gastric", [(0, 85), (190, 100)], id="d2", end="lost")
PROBE = Device("probe", [(150, 5), (120, 40)], id="d3", end="tip")
KINKED = Assessment(
    "probe",
    "kinked",
    12.0,
    reasons=("it bends sharply",),
    device_id="d3",
    title="Sonde à œsophage",
    meaning=Verdict("kinked", "kinked badly", Urgency.CRITICAL),
)


def film(**attributes):
    return read_radiograph(dicom(pattern((200, 150)), **{"PixelSpacing": [2, 2.5], **attributes}))


def found(radiograph, **changes):
    """A good ETT, and a gastric tube that no rule judged."""
    marks = {"ett_tip": Landmark(*TIP, 0.9), "carina": Landmark(*CARINA, 0.8)}
    findings = replace(Findings.of(radiograph), landmarks=marks, devices=(TUBE, GASTRIC), assessments=(GOOD_TUBE,))
    return replace(findings, **changes)


def tube_called(verdict):
    return Assessment("ett", verdict, reasons=("why",), device_id="d1", title="ETT depth")


def write_results(out, films):
    lines = [{"id": f"film-{number}", **findings.to_dict()} for number, findings in enumerate(films)]
    write_lines(out / "results.jsonl", lines)
    return out
