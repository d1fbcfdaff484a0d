"""Stages that say what they are told to, on a chest whose pixels are millimetres."""

from dataclasses import dataclass, field, replace

import numpy as np

from builders import pattern
from tubeseg.core import Device, Landmark, Pipeline, Radiograph
from tubeseg.core.findings import Calibration

PIXELS = pattern((450, 400))
CARINA = (150, 200)
# In (down, left) millimetres from the carina.
ANATOMY = {"cavoatrial": (40, -25), "hiatus": (130, 25), "right_dome": (105, -80), "left_dome": (115, 90)}
INTO_STOMACH = [(-140, 8), (0, 6), (95, 10), (130, 25), (180, 70), (220, 90)]
INTO_CAVA = [(-140, -45), (-60, -28), (0, -24), (25, -25)]


def chest(spacing=1.0, **claims):
    return Radiograph(PIXELS, spacing, **claims)


def mark(down, left=0, confidence=0.9):
    return Landmark(CARINA[0] + down, CARINA[1] + left, confidence)


def line(kind, points, end="tip", confidence=0.9):
    return Device(kind, np.add(points, CARINA), confidence, "stand-in", end)


def tube(distance_mm, end="tip", kind="ett"):
    return line(kind, [(-140, 0), (-distance_mm, 0)], end)


@dataclass
class Says:
    name: str
    gives: tuple = ()
    needs: tuple = ()
    landmarks: dict = field(default_factory=dict)
    devices: tuple = ()
    scores: dict = field(default_factory=dict)
    values: dict = field(default_factory=dict)
    calls: int = 0

    def run(self, film, findings):
        self.calls += 1
        findings = findings.with_evidence({f"{claim}.{self.name}": score for claim, score in self.scores.items()})
        findings = findings.with_devices(self.devices)
        return replace(findings, landmarks={**findings.landmarks, **self.landmarks}, **self.values)


def view(child=0.0, abdomen=0.0, adult_pixel_mm=1.0, unfit=(), **moved):
    anatomy = {name: mark(*place) for name, place in (ANATOMY | moved).items() if place}
    values = {"adult_pixel_mm": adult_pixel_mm, "unfit": unfit}
    return Says("view", ("view",), landmarks=anatomy, scores={"child": child, "abdomen": abdomen}, values=values)


def detector(distance_mm=45, left_mm=0, **scores):
    """Its uncertainty is 5 mm, and its interval ± 11 mm. With no distance it sees no tube."""
    landmarks = {"carina": mark(0)}
    if distance_mm is not None:
        landmarks["ett_tip"] = mark(-distance_mm, left_mm)
    presence = 0.02 if distance_mm is None else 0.95
    scores = {"ett": presence, "ett_course": presence, "tracheostomy": 0.02, **scores}
    values = {"calibration": Calibration(5, 0, 1, 2.2)}
    return Says("detector", ("ett_tip", "carina"), landmarks=landmarks, scores=scores, values=values)


def segmenter(*devices, name="segmenter", **scores):
    return Says(name, ("devices",), devices=devices, scores=scores)


def analyse(*stages, film=None, limits=None):
    return Pipeline(stages, limits=limits)(film or chest())


def verdicts(findings):
    return {found.device: found.verdict for found in findings.assessments}


def reasons(findings, device="ett"):
    return "; ".join(findings.assessment(device).reasons)
