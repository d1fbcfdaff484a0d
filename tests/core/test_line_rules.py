"""Gastric tubes and venous lines. Courses are in (down, left) millimetres from the carina."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stand_ins import INTO_CAVA, INTO_STOMACH, analyse, chest, detector, line, segmenter, view
from tubeseg.core import Findings, GastricRule, Landmark, VenousRule
from tubeseg.core.findings import Fitness
from tubeseg.core.labels import read_labels
from tubeseg.synth import Synthesizer

OESOPHAGUS = INTO_STOMACH[:3]
TRACHEA = [(-140, 0), (-10, 0)]
RIGHT_LUNG = [*TRACHEA, (40, -28), (100, -55)]
LEFT_LUNG = [*TRACHEA, (30, 38), (100, 62)]
RIGHT_ARM, LEFT_ARM = ([(60, 190 * side), (-50, 130 * side), (-80, 70 * side)] for side in (-1, 1))
THROUGH_HEART = [*INTO_CAVA, (85, -15), (105, 25), (70, 55), (15, 30), (20, -35)]


def judge(kind, points, end="tip", *, confidence=0.9, film=None, limits=None, **moved):
    stages = view(**moved), detector(None), segmenter(line(kind, points, end, confidence))
    return analyse(*stages, film=film, limits=limits).assessment(kind)


@pytest.mark.parametrize(
    ("points", "end", "verdict", "reason"),
    [
        (INTO_STOMACH, "tip", "good", ""),
        (INTO_STOMACH[:5], "tip", "good", "side hole"),
        ([*INTO_STOMACH[:5], (170, 110), (135, 95)], "tip", "good", ""),
        (INTO_STOMACH, "leaves_film", "tip_not_seen", "leaves the film"),
        (INTO_STOMACH, "lost", "tip_not_seen", "lost"),
        (INTO_STOMACH, None, "indeterminate", "real tip"),
        (OESOPHAGUS, "tip", "too_short", "advance it"),
        ([(-140, 8), (-20, 6)], "tip", "too_short", "may be in the airway"),
        ([*INTO_STOMACH[:4], (155, 45)], "tip", "too_short", "barely"),
        (OESOPHAGUS, "lost", "indeterminate", "through the diaphragm"),
        ([*OESOPHAGUS, (100, 18), (20, 18)], "tip", "coiled", "doubles back"),
        ([*INTO_STOMACH[:5], (150, 20), (60, 14)], "tip", "coiled", "doubles back"),
        ([*INTO_STOMACH[:5], (150, 100), (80, 100)], "tip", "indeterminate", "above the left dome"),
        (INTO_STOMACH[2:], "tip", "indeterminate", "passing the carina"),
        (RIGHT_LUNG, "tip", "airway", "right lung"),
        (LEFT_LUNG, "tip", "airway", "left lung"),
        ([*LEFT_LUNG, (210, 70)], "tip", "airway", "left lung"),
        ([*LEFT_LUNG, (210, 70)], "lost", "airway", "left lung"),
        ([*RIGHT_LUNG, (210, -60)], "leaves_film", "airway", "right lung"),
        ([*TRACHEA, (30, 22), (130, 35), (210, 40)], "lost", "indeterminate", "bronchus"),
    ],
)
def test_gastric_verdicts(points, end, verdict, reason):
    found = judge("gastric", points, end)
    assert found.verdict == verdict
    assert reason in " ".join(found.reasons) if reason else not found.reasons


@pytest.mark.parametrize(
    ("points", "end", "verdict"),
    [
        (INTO_CAVA, "tip", "good"),
        ([*LEFT_ARM, (-45, 10), (-10, -20), (20, -24)], "tip", "good"),
        ([(10, -70), (-90, -55), (-60, -28), (25, -25)], "tip", "good"),
        (INTO_CAVA, "lost", "indeterminate"),
        ([*INTO_CAVA, (58, -24)], "tip", "indeterminate"),
        ([*INTO_CAVA, (63, -24)], "tip", "indeterminate"),
        ([*INTO_CAVA[:2], (-33, -26)], "tip", "indeterminate"),
        ([*INTO_CAVA, (75, -22)], "tip", "too_deep"),
        ([*INTO_CAVA, (75, -22)], "lost", "too_deep"),
        (INTO_CAVA[:2], "tip", "too_short"),
        (RIGHT_ARM[:2], "tip", "too_short"),
        ([*LEFT_ARM, (-25, 15)], "tip", "too_short"),
        ([*RIGHT_ARM, (-90, -40), (-140, -35)], "lost", "wrong_vessel"),
        ([*RIGHT_ARM, (-40, 0), (-70, 60)], "tip", "wrong_vessel"),
        ([*LEFT_ARM, (-40, 0), (-70, -80)], "tip", "wrong_vessel"),
        ([*LEFT_ARM, (-50, 28), (50, 25)], "tip", "wrong_vessel"),
        ([*INTO_CAVA[:3], (10, -20), (-12, -12)], "tip", "indeterminate"),
        ([*RIGHT_ARM, (-42, 4), (-20, 22), (70, 26)], "tip", "wrong_vessel"),
        ([(-150, 50), (-60, 30), (-38, 0), (-50, -25), (-69, -43)], "tip", "wrong_vessel"),
        (THROUGH_HEART, "tip", "pulmonary_artery"),
        ([(290, -20), (45, -24)], "tip", "indeterminate"),
    ],
)
def test_venous_verdicts(points, end, verdict):
    assert judge("venous", points, end).verdict == verdict


def test_distances_and_their_signs():
    assert judge("gastric", INTO_STOMACH).distance_mm == pytest.approx(112, abs=2)
    assert judge("gastric", OESOPHAGUS).distance_mm == pytest.approx(-38, abs=2)
    assert judge("venous", INTO_CAVA).distance_mm == pytest.approx(15)
    assert judge("venous", [*INTO_CAVA, (75, -22)]).distance_mm == pytest.approx(-35)
    assert judge("venous", INTO_CAVA, "lost").measurements[0].words == "Last seen 15 mm above the cavoatrial junction"


@pytest.mark.parametrize(
    ("kind", "points", "landmark"), [("gastric", INTO_STOMACH, "hiatus"), ("venous", INTO_CAVA, "cavoatrial")]
)
def test_doubt_about_the_anatomy_the_type_or_the_spacing_is_indeterminate(kind, points, landmark):
    for doubt in ({landmark: None}, {landmark: (100, 0, 0.1)}, {"confidence": 0.3}, {"film": chest(None)}):
        assert judge(kind, points, **doubt).verdict == "indeterminate"


def test_a_tube_in_the_lung_is_named_whatever_else_is_in_doubt():
    found = judge("gastric", RIGHT_LUNG, confidence=0.3, hiatus=None)
    assert (found.verdict, found.side, found.urgency.name) == ("airway", "right", "CRITICAL")
    for film in (chest(None), chest(age_years=12)):
        found = judge("gastric", RIGHT_LUNG, film=film)
        assert (found.verdict, "right lung" in found.reasons[0]) == ("indeterminate", True)


def test_limits_are_settings():
    assert judge("gastric", INTO_STOMACH, limits={"gastric.short_mm": 120}).verdict == "too_short"
    assert judge("venous", [*INTO_CAVA, (75, -22)], limits={"venous.deep_mm": 45}).verdict == "good"


@given(
    st.sampled_from(["gastric", "venous"]),
    st.lists(st.tuples(st.integers(-150, 300), st.integers(-200, 200)), min_size=2, max_size=6),
    st.sampled_from(["tip", "lost", "leaves_film", None]),
)
def test_any_course_is_judged_and_good_needs_a_real_tip(kind, points, end):
    found = judge(kind, points, end)
    assert "rule failed" not in " ".join(found.reasons)
    assert found.verdict != "good" or end == "tip"


def on_labels(rule, device, spacing, points):
    landmarks = {name: Landmark(*point) for name, point in points.items()}
    return rule.judge(device, Findings(spacing=spacing, landmarks=landmarks, fitness=Fitness())).verdict


def test_no_synthetic_tube_in_an_airway_passes():
    rng, synthesizer, said = np.random.default_rng(0), Synthesizer(distractors=False), Counter()
    for _ in range(4):
        film, carina, landmarks = synthesizer.labelled_phantom(rng, size_px=256)
        for _ in range(15):
            options = {"gastric": {"position": "airway"}}
            sample = synthesizer(
                film, rng=rng, carina=carina, landmarks=landmarks, devices=["gastric"], options=options
            )
            said[on_labels(GastricRule(), sample.devices[0], film.spacing, {**landmarks, "carina": carina})] += 1
    assert said["good"] == said["tip_not_seen"] == 0
    assert said["airway"] >= 0.9 * said.total()


@pytest.mark.parametrize("rule", [GastricRule(), VenousRule()], ids=lambda rule: rule.name)
def test_verdicts_agree_with_the_positions_labelled_on_val(rule, shared):
    labels = [x for x in read_labels(shared / "labels.jsonl") if x.split == "val" and x.spacing and not x.is_child]
    pairs = [
        (device.position, on_labels(rule, device, label.spacing, label.points))
        for label in labels
        for device in label.devices or ()
        if device.type == rule.name and device.position
    ]
    agreed = [position == verdict for position, verdict in pairs if verdict != "indeterminate"]
    assert len(agreed) > 0.85 * len(pairs)
    assert np.mean(agreed) > 0.95
