"""Stages observe, and one function compares what they saw."""

from dataclasses import replace
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest

from stand_ins import (
    INTO_CAVA,
    INTO_STOMACH,
    Says,
    analyse,
    detector,
    line,
    mark,
    reasons,
    segmenter,
    tube,
    verdicts,
    view,
)
from tubeseg.core import Assessment, Device, Findings, Landmark, TubesegError


def ridge(score, *devices):
    return Says("ridge", ("devices",), ("ett_tip",), devices=devices, scores={"ett_course": score})


def failing(name, gives):
    return SimpleNamespace(name=name, needs=(), gives=gives, run=lambda film, findings: Landmark(np.nan, 0))


@pytest.mark.parametrize("end", ["tip", "lost", None])
def test_a_trace_that_ends_deeper_than_the_tip_is_a_conflict_and_is_not_cut(end):
    found = analyse(detector(45), segmenter(tube(-15, end)))
    assert verdicts(found) == {"ett": "indeterminate"}
    assert "where the tube ends" in reasons(found)
    assert found.devices[0].tip == mark(15).point


def test_a_trace_that_agrees_but_would_be_too_low_is_not_good():
    assert verdicts(analyse(detector(34), segmenter(tube(34)))) == {"ett": "good"}
    assert "runs on 12 mm" in reasons(analyse(detector(34), segmenter(tube(22))))


def test_a_trace_that_fades_short_is_drawn_on_to_the_tip_but_a_real_tip_there_conflicts():
    found = analyse(detector(45), segmenter(tube(75, "lost")))
    assert (verdicts(found), found.devices[0].tip, found.devices[0].end) == ({"ett": "good"}, mark(-45).point, "tip")
    assert "where the tube ends" in reasons(analyse(detector(45), segmenter(tube(75, "tip"))))


def test_the_ridge_tracer_can_veto():
    assert verdicts(analyse(detector(), ridge(0.9), segmenter(tube(45)))) == {"ett": "good"}
    assert "no tube runs up" in reasons(analyse(detector(), ridge(0.0), segmenter(tube(45))))


@pytest.mark.parametrize("denial", [{"ett": 0.25}, {"ett_course": 0.25}, {"ett_tip": 0.25}])
def test_lowering_absent_below_weakens_no_veto(denial):
    found = analyse(detector(ett=1.0), Says("other", scores=denial), limits={"ett.absent_below": 0.01})
    assert verdicts(found) == {"ett": "indeterminate"}


@pytest.mark.parametrize("traced_mm", [45, 60, -15])
def test_the_order_of_the_stages_makes_no_difference(traced_mm):
    stages = [
        view(),
        detector(),
        segmenter(tube(traced_mm), line("gastric", INTO_STOMACH), line("catheter", INTO_CAVA), ett=0.8),
        segmenter(line("venous", INTO_CAVA), tube(44), name="second"),
    ]
    first, *rest = (analyse(*order).to_dict() for order in permutations(stages))
    assert all(other == first for other in rest)
    assert [(device["id"], device["type"]) for device in first["devices"]] == [
        ("d1", "ett"), ("d2", "gastric"), ("d3", "venous"),
    ]  # fmt: skip


@pytest.mark.parametrize("absent_below", [0.3, 0.5])
@pytest.mark.parametrize("scores", [{}, {"ett": 0.05}, {"ett": 0.4}])
def test_no_tube_never_stands_beside_a_listed_ett(scores, absent_below):
    found = analyse(detector(None), segmenter(tube(45), **scores), limits={"ett.absent_below": absent_below})
    is_denied = scores == {"ett": 0.05}
    assert found.assessment().verdict == ("no_tube" if is_denied else "indeterminate")
    assert [device.type for device in found.devices] == ["catheter" if is_denied else "ett"]


def test_evidence_against_a_tube_leaves_no_marker_trace_or_distance():
    found = analyse(detector(45, ett=0.4), ridge(0.9, tube(45)), segmenter(ett=0.1))
    assert (found.assessment().verdict, found.assessment().distance_mm) == ("indeterminate", None)
    assert (found.devices, found.assessment().measurements, set(found.landmarks)) == ((), (), {"carina"})


def test_a_trace_takes_the_likelier_type_of_its_site_and_a_tracheostomy_is_only_measured():
    found = analyse(detector(None, tracheostomy=0.9), segmenter(tube(55), ett=0.1))
    assert verdicts(found) == {"ett": "no_tube", "tracheostomy": "not_assessed"}
    assert found.assessment("tracheostomy").distance_mm == pytest.approx(55)


def test_a_site_holds_one_tube_however_its_traces_differ():
    stoma_tube = line("tracheostomy", [(-110, 30), (-100, 2), (-45, 0)], confidence=0.6)
    found = analyse(detector(45, tracheostomy=0.6), segmenter(tube(45), stoma_tube))
    assert (len(found.devices), found.assessment("ett").verdict) == (1, "indeterminate")


def test_a_traced_tracheostomy_doubts_the_ett():
    assert "tracheostomy" in reasons(analyse(detector(45), segmenter(tube(45, kind="tracheostomy"))))


def test_one_line_is_one_device():
    upper_part = segmenter(tube(45), replace(tube(47, kind="gastric"), confidence=1.0), line("gastric", INTO_STOMACH))
    found = analyse(view(), detector(), upper_part)
    assert ([device.type for device in found.devices], set(verdicts(found).values())) == (["ett", "gastric"], {"good"})

    found = analyse(
        view(), detector(None), segmenter(line("venous", INTO_CAVA), line("uvc", INTO_CAVA, confidence=0.6))
    )
    assert [device.type for device in found.devices] == ["venous"]
    assert "both venous and uvc" in reasons(found, "venous")


def test_two_lines_in_one_vein_each_get_an_assessment():
    deep = line("venous", [*INTO_CAVA, (80, -22)])
    found = analyse(view(), detector(None), segmenter(line("venous", INTO_CAVA), deep))
    assert [found.assessment_of(device).verdict for device in found.devices] == ["good", "too_deep"]
    assert found.assessment("venous").verdict == "too_deep"


def test_a_second_opinion_on_a_landmark_can_conflict_but_a_stage_that_needs_it_refines_it():
    moved = {"carina": mark(20, confidence=0.5)}
    assert "where the carina is" in reasons(analyse(detector(), Says("other", landmarks=moved)))
    refined = analyse(detector(30), Says("other", needs=("carina",), landmarks=moved)).assessment()
    assert (refined.verdict, refined.distance_mm) == ("good", pytest.approx(50))


@pytest.mark.parametrize(
    "build",
    [
        lambda: Landmark(np.nan, 0),
        lambda: Landmark(0, 0, np.nan),
        lambda: Device("ett", [(0, 0), (1, 1)], np.nan),
        lambda: Findings().with_evidence({"ett.a": np.nan}),
        lambda: Findings(evidence={"ett.a": 1.5}),
        lambda: Findings(adult_pixel_mm=np.nan),
        lambda: Assessment("ett", "good", np.nan),
    ],
)
def test_nan_cannot_be_built(build):
    with pytest.raises(TubesegError):
        build()


@pytest.mark.parametrize(
    ("gives", "verdict"), [(("devices",), "indeterminate"), ((), "indeterminate"), (("rib",), "good")]
)
def test_a_failed_stage_blocks_good_unless_the_rule_has_no_use_for_it(gives, verdict, caplog):
    found = analyse(detector(), failing("faulty", gives))
    assert verdicts(found) == {"ett": verdict}
    assert "the faulty stage failed: nan is not a finite number" in found.warnings
    assert "the faulty stage failed" in caplog.text


def test_a_failed_stage_blocks_no_tube_but_not_an_alarm():
    assert verdicts(analyse(detector(None), failing("faulty", ("devices",)))) == {"ett": "indeterminate"}
    assert verdicts(analyse(detector(-10), failing("faulty", ("devices",)))) == {"ett": "bronchial"}


def test_a_film_fails_when_no_stage_has_anything_to_say():
    with pytest.raises(TubesegError, match="not a finite number"):
        analyse(view(), failing("faulty", ("carina",)))
