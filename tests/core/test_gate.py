"""The header's claims, weighed against the pixels."""

import pytest

from builders import dicom
from stand_ins import (
    INTO_CAVA,
    INTO_STOMACH,
    PIXELS,
    analyse,
    chest,
    detector,
    line,
    reasons,
    segmenter,
    tube,
    verdicts,
    view,
)
from tubeseg.core import read_radiograph

CHILD_LIMITS = {"ett.child_low_mm": 5, "ett.child_high_mm": 25}


def film(spacing=1.0, **attributes):
    return read_radiograph(dicom(PIXELS, PixelSpacing=[spacing, spacing], **attributes))


def lines():
    return segmenter(tube(45), line("gastric", INTO_STOMACH), line("venous", INTO_CAVA))


@pytest.mark.parametrize(
    ("seen", "header", "reason"),
    [
        ({"unfit": ("the film looks upside down",)}, {}, "upside down"),
        ({}, {"ViewPosition": "LL"}, "frontal"),
        ({}, {"BodyPartExamined": "KNEE"}, "not a chest"),
        ({}, {"Modality": "MG"}, "mammogram"),
        ({}, {"BodyPartExamined": "ABDOMEN", "PatientAge": "060Y"}, "ABDOMEN"),
        ({"abdomen": 0.9}, {}, "abdomen alone"),
        ({"abdomen": 0.9}, {"PatientAge": "000Y"}, "abdomen alone"),
    ],
)
def test_on_an_unfit_film_no_later_stage_runs_and_nothing_is_listed(seen, header, reason):
    later = [detector(), lines()]
    found = analyse(*later, view(**seen), film=film(**header))
    assert [stage.calls for stage in later] == [0, 0]
    assert (found.devices, found.landmarks, verdicts(found)) == ((), {}, {"ett": "indeterminate"})
    assert reason in reasons(found)
    assert reason in found.unfit[0]


@pytest.mark.parametrize(
    ("seen", "header", "age_group", "reason"),
    [
        ({}, {}, "adult", None),
        ({}, {"PatientAge": "060Y"}, "adult", None),
        ({}, {"PatientAge": "012Y"}, "child", "is a child"),
        ({}, {"PatientAge": "000Y"}, "unsure", "age is zero"),
        ({}, {"PatientBirthDate": "20200304", "StudyDate": "20200304"}, "unsure", "age is zero"),
        ({}, {"PatientAge": "006M"}, "unsure", "does not look like one"),
        ({}, {"PatientAge": "060Y", "PatientBirthDate": "20150304", "StudyDate": "20200304"}, "unsure", "disagree"),
        ({"child": 0.9}, {"PatientAge": "060Y"}, "unsure", "looks like an infant"),
        ({"child": 0.9}, {"PatientBirthDate": "19000101", "StudyDate": "20200304"}, "unsure", "looks like an infant"),
    ],
)
def test_only_an_undoubted_adult_gets_an_adults_verdicts(seen, header, age_group, reason):
    found = analyse(view(**seen), detector(), lines(), film=film(**header))
    assert found.fitness.age_group == age_group
    assert {verdict == "good" for verdict in verdicts(found).values()} == {reason is None}
    assert all((reason or "") in reasons(found, device) for device in ("ett", "gastric", "venous"))


@pytest.mark.parametrize("adult_pixel_mm", [1.0, None])
def test_a_false_age_lifts_no_check_on_the_spacing(adult_pixel_mm):
    stale = film(0.37, PatientAge="000Y")
    found = analyse(view(adult_pixel_mm=adult_pixel_mm), detector(), film=stale, limits=CHILD_LIMITS)
    assert (found.assessment().verdict, found.assessment().distance_mm) == ("indeterminate", None)
    assert "stale spacing" in reasons(found)


@pytest.mark.parametrize("times_too_large", [1.5, 0.65])
def test_a_spacing_of_a_believable_film_but_an_unbelievable_body_measures_nothing(times_too_large):
    found = analyse(view(adult_pixel_mm=1 / times_too_large), detector(), lines())
    assert {(x.verdict, x.distance_mm) for x in found.assessments} == {("indeterminate", None)}
    assert "size of a typical adult" in reasons(found)


@pytest.mark.parametrize("header", [{"PatientAge": "003D", "BodyPartExamined": "ABDOMEN"}, {"PatientAge": "000D"}, {}])
def test_a_newborn_is_measured_at_its_own_scale(header):
    stages = (
        view(child=0.95),
        detector(45),
        segmenter(line("gastric", INTO_STOMACH), line("uvc", [(290, 0), (95, -20)])),
    )
    found = analyse(*stages, film=film(0.3, **header))
    assert verdicts(found) == {"ett": "indeterminate", "gastric": "not_assessed", "uvc": "not_assessed"}
    assert [x.distance_mm for x in found.assessments] == pytest.approx([13.5, 33.6, 3], abs=0.5)
    assert found.assessment().uncertainty_mm == pytest.approx(1.5)
    assert analyse(*stages, film=film(0.3, **header), limits=CHILD_LIMITS).assessment().verdict == "good"


def test_a_newborns_abdomen_has_lines_but_no_carina_and_no_ett():
    stages = view(child=0.95, abdomen=0.9), detector(), segmenter(tube(45), line("uac", [(290, 10), (120, 10)]))
    found = analyse(*stages, film=chest(None))
    assert (found.unfit, [device.type for device in found.devices]) == ((), ["uac", "catheter"])
    assert not {"carina", "ett_tip", "cavoatrial"} & set(found.landmarks)
    assert "out of view" in reasons(found)
    (height,) = found.assessment("uac").measurements
    assert (height.value_mm, height.words) == (None, "Tip below the right dome")
