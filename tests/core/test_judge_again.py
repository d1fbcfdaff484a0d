"""A stored result, with other limits or a reviewer's corrections."""

import json
from dataclasses import replace

import pytest

from stand_ins import (
    INTO_CAVA,
    INTO_STOMACH,
    analyse,
    chest,
    detector,
    line,
    mark,
    reasons,
    segmenter,
    tube,
    verdicts,
    view,
)
from tubeseg.core import Corrections, Findings, Spacing, judge_again
from tubeseg.core.findings import Calibration

RELEASE_0_1_0 = {
    "format": 1, "source": "bed4.dcm", "error": None, "shape": [450, 400],
    "spacing": {"row_mm": 1.0, "col_mm": 1.0, "source": "PixelSpacing"},
    "landmarks": {"ett_tip": {"row": 105.0, "col": 200.0, "confidence": 0.9, "box": None},
                  "carina": {"row": 150.0, "col": 200.0, "confidence": 0.9, "box": None}},
    "devices": [{"type": "ett", "found_by": "ridge", "confidence": 0.9, "tip": [105.0, 200.0],
                 "centerline": [[0.0, 200.0], [105.0, 200.0]]}],
    "assessments": [{"device": "ett", "verdict": "good", "distance_mm": 45.0, "uncertainty_mm": 5.0,
                     "interval_mm": [34.0, 56.0], "reasons": []}],
    "evidence": {"ett.landmarks": 0.9, "ett_course.landmarks": 0.9, "child.view": 0.0},
    "unfit": [], "warnings": [], "files": {}, "id": "bed4-1", "stamp": "abc",
}  # fmt: skip


def stored(*stages, **options):
    return Findings.from_dict(json.loads(json.dumps(analyse(*stages, **options).to_dict())))


def correct(findings, **corrections):
    return judge_again(findings, corrections=Corrections.from_dict(Corrections(**corrections).to_dict()))


@pytest.mark.parametrize("claims", [{}, {"age_years": 9}, {"view": "LL"}, {"spacing": None}])
def test_a_stored_result_is_judged_the_same_again(claims):
    lines = segmenter(tube(45), line("gastric", INTO_STOMACH), line("venous", INTO_CAVA))
    found = stored(view(), detector(), lines, film=chest(**claims), limits={"ett.low_mm": 42})
    assert judge_again(found).to_dict() == found.to_dict()


def test_other_limits_another_spacing_an_age_and_a_calibration():
    found = stored(view(), detector(), limits={"ett.low_mm": 42})
    assert [judge_again(found, limits=limits).assessment().verdict for limits in (None, {})] == ["too_low", "good"]
    assert "child" in reasons(judge_again(found, age_years=9))
    biased = Calibration(5, 0, 1, 2, bias_mm=6)
    assert judge_again(found, calibration=biased).assessment().distance_mm == pytest.approx(39)

    unmeasured = stored(view(), detector(), film=chest(None))
    assert judge_again(unmeasured, spacing=1.1).assessment().distance_mm == pytest.approx(49.5)
    assert "implausible" in reasons(correct(unmeasured, spacing=Spacing(0.1, 0.1)))


def test_a_result_of_release_0_1_0_is_judged_again_and_keeps_its_keys():
    found = Findings.from_dict(RELEASE_0_1_0)
    assert judge_again(found).assessment() == found.assessment()
    strict = judge_again(found, limits={"ett.low_mm": 42})
    assert (strict.assessment().verdict, strict.to_dict()["id"]) == ("too_low", "bed4-1")

    child = {
        "device": "ett",
        "verdict": "indeterminate",
        "reasons": ["the patient is a child, and the adult limits do not apply"],
    }
    old = {**RELEASE_0_1_0, "assessments": [RELEASE_0_1_0["assessments"][0] | child]}
    assert "child" in reasons(judge_again(Findings.from_dict(old)))


def test_a_reviewers_tip_settles_the_tube_and_moves_its_trace():
    found = stored(view(), detector(45, tracheostomy=0.5, ett_course=0.1), segmenter(tube(-15), ett=0.2))
    fixed = correct(found, landmarks={"ett_tip": mark(-50).point})
    assert (fixed.assessment().verdict, fixed.assessment().distance_mm, fixed.reviewed) == ("good", 50, True)
    assert (fixed.devices[0].tip, fixed.devices[0].found_by) == (mark(-50).point, "reviewer")
    assert (found.assessment().verdict, found.reviewed) == ("indeterminate", False)


def test_a_reviewers_tip_settles_that_there_is_no_stub():
    found = judge_again(stored(view(), detector()).with_evidence({"ett_stub.landmarks": 1}), limits={"ett.low_mm": 25})
    assert "past a gap" in found.assessment().reasons[0]
    assert correct(found, landmarks={"ett_tip": found.landmarks["ett_tip"].point}).assessment().verdict == "good"


def test_a_correction_lifts_no_other_doubt():
    found = stored(view(child=0.9), detector(45), segmenter(tube(-15)), film=chest(age_years=50))
    assert "where the tube ends" in reasons(correct(found, landmarks={"carina": mark(2).point}, age_years=50))
    assert "infant" in reasons(correct(found, landmarks={"ett_tip": mark(-50).point}))
    assert verdicts(correct(found, landmarks={"ett_tip": mark(-50).point}, age_years=50)) == {"ett": "good"}
    assert verdicts(correct(found, accepted=True)) == {"ett": "indeterminate"}


def test_a_reviewer_adds_removes_and_retypes_a_tube():
    assert verdicts(correct(stored(detector(None)), devices={"new": tube(10)})) == {"ett": "too_low"}
    found = stored(view(), detector(), segmenter(tube(45)))
    gone = correct(found, absent=("ett",))
    assert (verdicts(gone), gone.devices, "ett_tip" in gone.landmarks) == ({"ett": "no_tube"}, (), False)
    assert verdicts(correct(found, devices={"d1": None})) == {"ett": "indeterminate"}
    for kind, verdict in (("tracheostomy", "not_assessed"), ("gastric", "too_short")):
        retyped = correct(found, devices={"d1": replace(found.devices[0], type=kind)})
        assert verdicts(retyped) == {"ett": "no_tube", kind: verdict}


def test_a_reviewer_can_measure_a_film_that_the_gate_refused_and_refuse_one_that_it_passed():
    refused = stored(view(), detector(), film=chest(view="LL"))
    points = {"ett_tip": mark(-45).point, "carina": mark(0).point}
    assert verdicts(correct(refused, landmarks=points)) == {"ett": "indeterminate"}
    assert verdicts(correct(refused, landmarks=points, fit=True)) == {"ett": "good"}
    assert correct(stored(detector(), segmenter(tube(45))), fit=False).devices == ()
