from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import pattern
from tubeseg.core import EttRule, Findings, Landmark, Radiograph, TubesegError
from tubeseg.core.findings import Calibration

PIXELS = pattern((200, 100))


def judge(distance_mm, *, rule=None, film=None, aside_mm=0, without=None, **changes):
    """U is 5 mm and the interval ± 12 mm, on pixels 2 mm high and 4 mm wide."""
    marks = {
        "ett_tip": Landmark(100 - distance_mm / 2, 50 + aside_mm / 4, 0.9),
        "carina": Landmark(100, 50, 0.9),
    }
    marks.pop(without, None)
    findings = Findings(
        landmarks=marks, evidence={"ett.a": 0.9, "ett_course.a": 0.9}, calibration=Calibration(5, 0, 1, 2.4)
    )
    return (rule or EttRule())(Radiograph(PIXELS, **{"spacing": (2, 4), **(film or {})}), replace(findings, **changes))


@pytest.mark.parametrize(
    ("distance_mm", "verdict"),
    [(-10, "bronchial"), (0, "bronchial"), (1, "too_low"), (24.9, "too_low"), (25, "indeterminate"),
     (31.9, "indeterminate"), (32, "good"), (63, "good"), (63.1, "indeterminate"), (65.1, "too_high"),
     (70.1, "too_high")],
)  # fmt: skip
def test_depths(distance_mm, verdict):
    found = judge(distance_mm)
    assert found.verdict == verdict
    assert (found.distance_mm, found.uncertainty_mm) == pytest.approx((distance_mm, 5))
    assert found.interval_mm == pytest.approx((distance_mm - 12, distance_mm + 12))


@pytest.mark.parametrize(
    ("distance_mm", "stub", "verdict"),
    [(40, 0.04, "good"), (40, 0.05, "indeterminate"), (44.9, 0.9, "indeterminate"), (45, 0.9, "good"),
     (10, 0.9, "too_low")],
)  # fmt: skip
def test_a_tube_is_not_good_if_a_possible_stub_would_be_too_low(distance_mm, stub, verdict):
    assert judge(distance_mm, evidence={"ett.a": 1, "ett_course.a": 1, "ett_stub.a": stub}).verdict == verdict


@pytest.mark.parametrize(
    ("changes", "reason", "keeps_distance"),
    [
        ({"unfit": ("upside down",), "evidence": {"ett.a": 0}}, "upside down", False),
        ({"film": {"view": "LL"}}, "frontal", False),
        ({"film": {"body_part": "LEG"}}, "not a chest", False),
        ({"evidence": {"ett.a": 0.55}}, "unsure", True),
        ({"evidence": {"ett.a": 0.35}}, "unsure", False),
        ({"evidence": {"ett.a": 1}}, "no stage checked", True),
        ({"evidence": {"ett.a": 1, "ett_course.a": 1, "ett_course.ridge": 0}}, "no tube runs up", True),
        ({"evidence": {"ett.a": 1, "ett.b": 0.05}}, "disagree", True),
        ({"evidence": {"ett.a": 1, "ett_tip.b": 0.05}}, "where the tube ends", True),
        ({"evidence": {"ett.a": 1, "ett_course.b": 0}}, "no tube runs up", True),
        ({"evidence": {"ett.a": 1, "child.a": 0.9}}, "infant", True),
        ({"evidence": {"ett.a": 1, "tracheostomy.a": 0.5}}, "tracheostomy", True),
        ({"without": "carina"}, "carina", False),
        ({"without": "ett_tip"}, "tip", False),
        ({"film": {"spacing": None}}, "no pixel spacing", False),
        ({"film": {"spacing": 1.7}}, "17 cm wide", False),
        ({"film": {"age_years": 15}}, "child", True),
        ({"aside_mm": 50}, "to one side", True),
        ({"calibration": None}, "not calibrated", True),
        ({"rule": EttRule(widest_interval_mm=20)}, "too wide", True),
    ],
)
def test_doubt_is_indeterminate_with_its_reason(changes, reason, keeps_distance):
    found = judge(45, **changes)
    assert found.verdict == "indeterminate"
    assert reason in " ".join(found.reasons)
    assert (found.distance_mm is not None) == keeps_distance


def test_no_tube_needs_a_stage_that_looked():
    found = judge(45, evidence={"ett.a": 0.02, "ett.b": 0.01}, film={"spacing": None})
    assert (found.verdict, found.distance_mm) == ("no_tube", None)
    assert judge(45, evidence={}, without="ett_tip").verdict == "indeterminate"


def test_a_child_is_judged_only_by_the_users_limits():
    rule = EttRule(child_low_mm=5, child_high_mm=25)
    third_size = {"film": {"age_years": 1}, "adult_pixel_mm": 3 * 8**0.5}
    assert [judge(mm, rule=rule, **third_size).verdict for mm in (6, 15, 30)] == ["too_low", "good", "too_high"]
    assert judge(15, rule=rule, **third_size).interval_mm == pytest.approx((11, 19))
    assert judge(20, rule=rule).verdict == "too_low"


@given(st.floats(-50, 120), st.floats(0.5, 30), st.floats(1, 4))
def test_good_means_the_whole_interval_is_safe(distance_mm, doubt_mm, factor):
    found = judge(distance_mm, calibration=Calibration(doubt_mm, 0, 1, factor))
    assert found.verdict != "good" or (found.interval_mm[0] >= 20 and found.distance_mm <= 70)


@pytest.mark.parametrize("limits", [{"low_mm": 80}, {"low_mm": -1}, {"child_low_mm": 5}])
def test_senseless_limits_are_refused(limits):
    with pytest.raises(TubesegError):
        EttRule(**limits)


def test_an_alarm_says_why_which_side_and_how_far():
    assert "less than its uncertainty" in judge(23).reasons[0]
    assert "less than its uncertainty" in judge(67).reasons[0]
    assert judge(12).reasons == ("withdraw it by about 33 mm to reach the middle of the range",)
    assert (judge(85).move_mm, judge(85).reasons[0][:7]) == (40, "advance")
    assert [judge(-15, aside_mm=mm).side for mm in (-8, 0, 12)] == ["right", None, "left"]
    assert judge(-15).rank < judge(-2).rank < judge(5).rank < judge(12).rank < judge(85).rank
