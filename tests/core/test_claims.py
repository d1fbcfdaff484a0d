"""What a header says of the spacing, the patient and the projection."""

import numpy as np
import pytest
from pydicom import uid

from builders import pattern
from film_variants import TOP, file_bytes, item, plain_dataset, put
from tubeseg.core import Radiograph, Spacing, TubesegError, read_radiograph

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # from building wrong files

STORED = np.uint16(pattern((40, 500)) * TOP)
IMAGER = Spacing(0.7, 0.8, "ImagerPixelSpacing")  # a film 40 cm wide


def content(**attributes):
    return file_bytes(put(plain_dataset(STORED, IMAGER.mm), **attributes))


def read(**attributes):
    return read_radiograph(content(**attributes))


def functional_group(macro="PixelMeasuresSequence", keyword="PixelSpacing"):
    return item(**{macro: item(**{keyword: [0.7, 0.8]})})


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"PixelSpacing": [0.65, 0.75]}, Spacing(0.65, 0.75, "PixelSpacing")),
        ({"NominalScannedPixelSpacing": [0.72, 0.82]}, IMAGER),
        ({"EstimatedRadiographicMagnificationFactor": 0.9}, IMAGER),
        *(({"PixelSpacing": wrong}, IMAGER) for wrong in ([1, 1], [0, 0], [-0.7, 0.7], [9, 9], [0.1, 0.1], [1, 2, 3])),
        *(({"PixelSpacing": ("DS", wrong)}, IMAGER) for wrong in (b"", b"NaN\\NaN", b"inf", b"unknown")),
        *(({"ImagerPixelSpacing": ("DS", text)}, IMAGER) for text in (b"0,7\\0,8", b"0.7,0.8", b" .7\\8e-1\0")),
        ({"ImagerPixelSpacing": [0.139, 0.139], "PixelSpacing": [1, 1]}, Spacing(1, 1, "PixelSpacing")),
        ({"ImagerPixelSpacing": [0.139, 0.139], "PixelSpacing": [0.7, 0.8]}, Spacing(0.7, 0.8, "PixelSpacing")),
        (
            {"ImagerPixelSpacing": None, "NominalScannedPixelSpacing": [0.5, 0.6]},
            Spacing(0.5, 0.6, "NominalScannedPixelSpacing"),
        ),
        (
            {"ImagerPixelSpacing": None, "SharedFunctionalGroupsSequence": functional_group()},
            Spacing(0.7, 0.8, "SharedFunctionalGroupsSequence.PixelSpacing"),
        ),
        (
            {
                "ImagerPixelSpacing": None,
                "PerFrameFunctionalGroupsSequence": functional_group("FramePixelDataPropertiesSequence", IMAGER.source),
            },
            Spacing(0.7, 0.8, "PerFrameFunctionalGroupsSequence.ImagerPixelSpacing"),
        ),
    ],
)
def test_the_spacing_and_its_source(attributes, expected):
    film = read(**attributes)
    assert (film.spacing, film.spacing_problem) == (expected, None)


@pytest.mark.parametrize("pixel_spacing", [None, [19610423], [0.352778, 0.352778], [0.264583, 0.264583]])
def test_a_screens_dpi_or_a_stray_number_is_no_spacing(pixel_spacing):
    assert read(ImagerPixelSpacing=None, PixelSpacing=pixel_spacing).spacing is None


def test_two_believable_spacings_that_disagree_are_trusted_only_once_the_user_gives_one():
    conflicting = content(PixelSpacing=[0.5, 0.5])
    assert read_radiograph(conflicting).spacing_problem == "the header's PixelSpacing and ImagerPixelSpacing disagree"
    overridden = read_radiograph(conflicting, spacing=(0.6, 0.7))
    assert (overridden.spacing, overridden.spacing_problem) == (Spacing(0.6, 0.7, "user"), None)


@pytest.mark.parametrize(
    ("width_cm", "age", "plausible"), [(17, None, False), (17, 2, True), (35, None, True), (56, 60, False)]
)
def test_plausible_widths(width_cm, age, plausible):
    film = Radiograph(STORED, width_cm * 10 / STORED.shape[1], age_years=age)
    assert (film.spacing_problem is None) == plausible


def age(text):
    return {"PatientAge": ("AS", text.encode())}


def born(text, **attributes):
    return {"PatientAge": None, "PatientBirthDate": ("DA", text.encode()), **attributes}


@pytest.mark.parametrize(
    ("attributes", "years"),
    [
        *((age(text), 62) for text in ("062Y", "62", "62y", "62 years")),
        (age("003D"), 0.008),
        (age("018M"), 1.5),
        *((age(text), None) for text in ("999Y", "411Y", "999D", "adult", "")),
        *((born(text), 5) for text in ("20150607", "2015.06.07", "2015-06-07", "2015/6/7", "07.06.2015")),
        (born("2015.01.01", StudyDate=("DA", b"2020.01.01")), 5),
        (born("20150607", StudyDate=None, AcquisitionDate="20200607"), 5),
        (born("20150607", StudyDate="19000101", ContentDate="20200607"), 5),
        (born("06/23/1961"), 58.96),
        *((born(text), None) for text in ("19000101", "18991230", "19700101", "00010101", "00000000", "20300405", "")),
        (born("19000101", PatientAge="004Y"), 4),
        (born("20200307", PatientAge="000Y"), 0.25),
    ],
)
def test_ages(attributes, years):
    film = read(**attributes)
    assert film.age_years == pytest.approx(years, abs=0.005)
    assert not (film.doubts.age_placeholder or film.doubts.age_conflict)


@pytest.mark.parametrize(
    ("attributes", "is_placeholder", "is_conflict"),
    [
        (age("000Y"), True, False),
        (age("000D"), True, False),
        (born("20200607"), True, False),
        (born("20200607", PatientAge="060Y"), True, True),
        (born("20150607", PatientAge="060Y"), False, True),
        (born("19600607", PatientAge="005Y"), False, True),
    ],
)
def test_a_doubtful_age_is_a_childs_but_lifts_no_check(attributes, is_placeholder, is_conflict):
    stale = content(ImagerPixelSpacing=[0.3, 0.3], **attributes)
    film = read_radiograph(stale)
    assert film.is_child
    assert (film.doubts.age_placeholder, bool(film.doubts.age_conflict)) == (is_placeholder, is_conflict)
    assert "15 cm wide" in film.spacing_problem
    assert read_radiograph(stale, age_years=0).spacing_problem is None


def code(value, meaning):
    return item(CodeValue=value, CodingSchemeDesignator="SCT", CodeMeaning=meaning)


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"ViewPosition": "LL"}, "says LL"),
        ({"ViewPosition": ("CS", b"lat chest")}, "says LATERAL"),
        ({"ViewCodeSequence": code("399173006", "de profil gauche")}, "says LL"),
        ({"ViewCodeSequence": code("R-102CD", ""), "ViewPosition": "AP"}, "says LATERAL"),
        ({"ViewCodeSequence": code("local", "Left lateral decubitus")}, "says LATERAL"),
        ({"PatientOrientation": ["A", "F"]}, "says LATERAL"),
        ({"BodyPartExamined": "KNEE"}, "says KNEE"),
        ({"AnatomicRegionSequence": code("76752008", "Sein")}, "says BREAST"),
        ({"Modality": "MG"}, "mammogram"),
        ({"SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing}, "mammogram"),
    ],
)
def test_headers_that_deny_a_frontal_chest(attributes, reason):
    (objection,) = read(**attributes).objections
    assert reason in objection


@pytest.mark.parametrize(
    ("attributes", "is_abdomen"),
    [
        ({"ViewPosition": "AP", "PatientOrientation": ["A", "F"], "BodyPartExamined": "CHEST"}, False),
        ({"ViewCodeSequence": code("399348003", "antero-posterior")}, False),
        ({"BodyPartExamined": "CHESTABDOMEN"}, False),
        ({"AnatomicRegionSequence": code("416775004", "Chest, Abdomen and Pelvis")}, False),
        ({"BodyPartExamined": "ABDOMEN"}, True),
        ({"AnatomicRegionSequence": code("818982008", "Abdomen and Pelvis")}, True),
    ],
)
def test_headers_that_allow_one(attributes, is_abdomen):
    film = read(**attributes)
    assert (film.objections, film.is_tagged_abdomen) == ((), is_abdomen)


def test_free_text_is_no_claim():
    film = read(ViewPosition="DOE JANE", BodyPartExamined="DOE JANE", Modality="DOE")
    assert (film.view, film.body_part, film.modality) == (None, None, None)


@pytest.mark.parametrize("attributes", [{"Modality": "CT"}, {"Modality": None, "SOPClassUID": uid.CTImageStorage}])
def test_a_slice_is_no_radiograph(attributes):
    with pytest.raises(TubesegError, match="the modality is CT"):
        read(**attributes)
