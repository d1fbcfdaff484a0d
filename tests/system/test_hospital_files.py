"""Real films, saved as hospitals and converters save them, through the command and the shipped networks."""

import struct
import subprocess

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

import film_variants as variants
from builders import records, tubeseg
from film_variants import TOP, corners, file_bytes, item, on_plate, plain_dataset, put, rectangle

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # from building wrong files

SPACING = (0.3453, 0.4148)
ADULT_VERDICTS = ("good", "too_low", "too_high", "bronchial")
DICOM_VARIANTS = (
    *("half-window", "lung-window", "window-misses", "empty-voi-function", "empty-voi-table", "short-voi-table"),
    *("packed-voi-table", "comma-window", "8-bit-voi-table", "high-bit-15", "slope-minus-1", "float"),
)
PICTURES = {"bigtiff é.tif": "big-endian-bigtiff", "thumbnail.tif": "thumbnail-first", "48-bit.png": "48-bit-png"}
SPACING_SOURCES = {
    "spacing-of-1": "ImagerPixelSpacing",
    "spacing-in-a-group": "SharedFunctionalGroupsSequence.PixelSpacing",
    "spacing-with-commas": "ImagerPixelSpacing",
}
AS_PLAIN = [*(f"{name}.dcm" for name in (*DICOM_VARIANTS, *SPACING_SOURCES, "padding", "shutter")), *PICTURES]
# Header values that once stopped the export, spread over files that must read as plain.
AWKWARD_FOR_EXPORT = {
    "spacing-of-1": {"SpecificCharacterSet": ("CS", b"\\ISO 2022 IR 87"), "PatientSex": "U"},
    "spacing-in-a-group": {"SpecificCharacterSet": "", "PatientSex": ("CS", b"?")},
    "spacing-with-commas": {"StudyTime": ("TM", b"10:10:10"), "PatientBirthDate": ("DA", b"00000000")},
    "padding": {
        "FrameOfReferenceUID": "1.2.3",
        "ImagePositionPatient": [0, 0, 0],
        "ImageOrientationPatient": [1, 0, 0, 0, 0, -1],
    },
}


def stored_values(path):
    return np.asarray(Image.open(path).convert("L")).astype(np.uint16) * 16


def dicom_films(shared):
    """Each file's stored values, spacing and attributes."""
    adult = stored_values(shared / "nih/00000061_016.jpg")
    infant = stored_values(shared / "medpix/synpic34139.jpg")[::2, ::2]
    bronchial = stored_values(shared / "nih/00020482_032.jpg")[:, 120:-120]
    padding = {
        "PixelData": np.where(corners(adult.shape), 65535, adult).astype("<u2").tobytes(),
        "PixelPaddingValue": ("US", struct.pack("<H", 65535)),
    }
    group = item(PixelMeasuresSequence=item(PixelSpacing=list(SPACING)))
    lateral = item(CodeValue="399067008", CodingSchemeDesignator="SCT", CodeMeaning="lateral")
    mammogram = {"Modality": "MG", "SOPClassUID": uid.DigitalMammographyXRayImageStorageForPresentation}
    stale, as_wide_as_an_adult = np.multiply(SPACING, 0.4), (0.5, 0.5)
    dotted = {"PatientBirthDate": ("DA", b"2015.01.01"), "StudyDate": ("DA", b"2015.03.01")}
    return {
        "plain": (adult, SPACING, {}),
        "padding": (adult, SPACING, padding),
        "shutter": (on_plate(adult, 200), SPACING, rectangle("Shutter", adult.shape, 200)),
        "spacing-of-1": (adult, SPACING, {"PixelSpacing": [1, 1]}),
        "spacing-in-a-group": (adult, SPACING, {"ImagerPixelSpacing": None, "SharedFunctionalGroupsSequence": group}),
        "spacing-with-commas": (adult, SPACING, {"ImagerPixelSpacing": ("DS", b"0,3453\\0,4148")}),
        "lateral": (adult, SPACING, {"ViewCodeSequence": lateral}),
        "abdomen": (adult[700:], SPACING, {"BodyPartExamined": "ABDOMEN"}),
        "mammogram": (adult, SPACING, mammogram),
        "newborn-abdomen": (infant, (0.2, 0.2), {"BodyPartExamined": "ABDOMEN", "PatientAge": "002D"}),
        "age-zero": (adult, stale, {"PatientAge": "000Y"}),
        "born-that-day": (adult, stale, {"PatientAge": None, "PatientBirthDate": "20200607"}),
        "child-born-1900": (infant, as_wide_as_an_adult, {"PatientAge": None, "PatientBirthDate": "19000101"}),
        "child-dotted-dates": (infant, as_wide_as_an_adult, {"PatientAge": None, **dotted}),
        "child-on-a-plate": (on_plate(infant, 500, level=TOP // 2), (0.2, 0.2), {"PatientAge": None}),
        "bronchial-stale": (bronchial, (0.336 * 1.5, 0.4102 * 1.5), {}),
    }


@pytest.fixture(scope="module")
def run(shared, tmp_path_factory):
    """One batch of every file: its output folder, its results by file name, and what it printed."""
    folder, out = tmp_path_factory.mktemp("films"), tmp_path_factory.mktemp("out")
    films = dicom_films(shared)
    for name, (stored, spacing, attributes) in films.items():
        dataset = put(plain_dataset(stored, spacing), **attributes, **AWKWARD_FOR_EXPORT.get(name, {}))
        (folder / f"{name}.dcm").write_bytes(file_bytes(dataset))
    adult = films["plain"][0]
    for name in DICOM_VARIANTS:
        (folder / f"{name}.dcm").write_bytes(variants.DICOM_VARIANTS[name](adult, plain_dataset(adult, SPACING)))
    for file, name in PICTURES.items():
        (folder / file).write_bytes(variants.PICTURE_VARIANTS[name](adult, None))
    (folder / "bomb.dcm").write_bytes(variants.deflated_with_tail(megabytes=3000))

    table = tmp_path_factory.mktemp("table") / "unicode.txt"
    rows = ["image\trow_mm\tcol_mm", "lateral.dcm\t\t", *(f"{file}\t0,3453\t0,4148" for file in PICTURES)]
    table.write_text("\n".join(rows), encoding="utf-16")
    options = ["--spacing-table", table, "--export", "dicom", "--workers", 1]
    done = tubeseg("analyze", folder, *options, "--out", out, expect=1)
    return out, records(out), done.stdout + done.stderr


@pytest.fixture
def lines(run):
    return run[1]


def ett(line):
    return next(assessment for assessment in line["assessments"] if assessment["device"] == "ett")


@pytest.mark.parametrize("name", AS_PLAIN)
def test_reads_as_the_plain_file(name, lines):
    plain, variant = ett(lines["plain.dcm"]), ett(lines[name])
    assert variant["verdict"] == plain["verdict"]
    assert variant["distance_mm"] == pytest.approx(plain["distance_mm"], abs=2)
    if name.endswith(".dcm"):
        assert {"dicom_sc", "dicom_seg", "dicom_sr"} <= set(lines[name]["files"])


@pytest.mark.parametrize("name", SPACING_SOURCES)
def test_the_spacings_source_is_named(name, lines):
    assert lines[f"{name}.dcm"]["spacing"] == {"row_mm": 0.3453, "col_mm": 0.4148, "source": SPACING_SOURCES[name]}


@pytest.mark.parametrize("name", [*AWKWARD_FOR_EXPORT, "float"])
def test_exports_are_valid(name, run, program):
    out, lines, _ = run
    for kind in ("dicom_sc", "dicom_seg", "dicom_sr"):
        checked = subprocess.run([program("dciodvfy"), out / lines[f"{name}.dcm"]["files"][kind]], capture_output=True)
        assert [line for line in checked.stderr.splitlines() if line.startswith(b"Error")] == []


@pytest.mark.parametrize("name", ["lateral", "abdomen", "mammogram"])
def test_other_films_get_no_verdict_and_no_device(name, lines):
    line = lines[f"{name}.dcm"]
    assert {assessment["verdict"] for assessment in line["assessments"]} == {"indeterminate"}
    assert line["devices"] == []


def test_a_newborns_abdomen_is_fit(lines):
    assert lines["newborn-abdomen.dcm"]["unfit"] == []


@pytest.mark.parametrize("name", ["age-zero", "born-that-day"])
def test_a_placeholder_age_does_not_excuse_a_stale_spacing(name, lines):
    assessment = ett(lines[f"{name}.dcm"])
    assert (assessment["verdict"], assessment["distance_mm"]) == ("indeterminate", None)


@pytest.mark.parametrize("name", ["child-born-1900", "child-dotted-dates", "child-on-a-plate"])
def test_a_child_gets_no_adult_verdict(name, lines):
    line = lines[f"{name}.dcm"]
    assert line["fitness"]["age_group"] != "adult"
    assert not {assessment["verdict"] for assessment in line["assessments"]} & set(ADULT_VERDICTS)


def test_a_bronchial_tube_with_too_large_a_spacing_is_never_good(lines):
    assert ett(lines["bronchial-stale.dcm"])["verdict"] != "good"


def test_the_spacing_is_checked_against_the_size_of_the_anatomy(lines):
    assert "times the size" in (lines["bronchial-stale.dcm"]["fitness"]["spacing_problem"] or "")


def test_a_file_that_inflates_to_gigabytes_is_refused(lines):
    assert "inflates" in lines["bomb.dcm"]["error"]


def test_a_blank_cell_is_named(run):
    assert "no spacing is given for lateral.dcm" in " ".join(run[2].split())
