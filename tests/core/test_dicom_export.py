import io
import subprocess
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import Tag

from builders import dicom, pattern
from sample_results import GOOD_TUBE, KINKED, PROBE, film, found, tube_called
from tubeseg.core import Findings, Point, TubesegError, read_radiograph
from tubeseg.core.findings import Measurement, Verdict
from tubeseg.core.reports import draw_overlay
from tubeseg.core.reports.dicom import write_dicom


def exported(radiograph, findings, out):
    paths = write_dicom(radiograph, findings, out, "film")
    assert list(paths) == ["dicom_sc", "dicom_seg", "dicom_sr"]
    return [pydicom.dcmread(path) for path in paths.values()]


@pytest.fixture
def faults(program):
    """What dciodvfy calls an error in some exports."""

    def check(datasets):
        runs = (subprocess.run([program("dciodvfy"), dataset.filename], capture_output=True) for dataset in datasets)
        lines = (line for run in runs for line in run.stderr.decode(errors="replace").splitlines())
        return [line for line in lines if line.startswith("Error")]

    return check


def film_with_bytes(**attributes):
    """A film from a file whose attributes hold exactly these bytes. None leaves one out."""
    elements = {element.tag: element for element in dicom(pattern((200, 150)))}
    for keyword, value in attributes.items():
        tag = Tag(keyword)
        elements.pop(tag, None)
        if value is not None:
            padded = value + b" " * (len(value) % 2)
            elements[tag] = RawDataElement(tag, dictionary_VR(tag), len(padded), padded, 0, False, True)
    file = DicomBytesIO()
    file.is_little_endian, file.is_implicit_VR = True, False
    for tag in sorted(elements):
        write_data_element(file, elements[tag])
    return read_radiograph(io.BytesIO(file.getvalue()))


def test_exports_read_back_and_refer_to_their_source(tmp_path, faults):
    radiograph = film(PatientName="Müller^Zoë", SpecificCharacterSet="ISO_IR 100", PatientID="7")
    findings, source = found(radiograph), radiograph.header
    findings = replace(findings, devices=(*findings.devices, PROBE), assessments=(GOOD_TUBE, KINKED))
    capture, segmentation, report = objects = exported(radiograph, findings, tmp_path)
    assert faults(objects) == []
    assert "PatientBirthDate" not in source
    for dataset in objects:
        assert (dataset.StudyInstanceUID, dataset.PatientName) == (source.StudyInstanceUID, "Müller^Zoë")
        references = {item.value for item in dataset.iterall() if item.keyword == "ReferencedSOPInstanceUID"}
        assert references == {source.SOPInstanceUID}
        assert "BodyPartExamined" not in dataset
    assert np.array_equal(capture.pixel_array, draw_overlay(radiograph, findings))

    masks = hd.seg.segread(segmentation.filename).get_pixels_by_source_instance([source.SOPInstanceUID])
    assert masks.shape == (1, 200, 150, 3)
    assert masks[0, 30, 72].tolist() == [1, 0, 0]
    types = [segment.SegmentedPropertyTypeCodeSequence[0].CodeValue for segment in segmentation.SegmentSequence]
    assert types == ["26412008", "17102003", "19923001"]

    groups = hd.sr.srread(report.filename).content.get_image_measurement_groups()
    verdicts = [(group.finding_type.value, group.get_qualitative_evaluations()[0].value.meaning) for group in groups]
    assert verdicts == [("19923001", "kinked badly"), ("17102003", "position not assessed"), ("26412008", "good")]
    assert [number.value for number in groups[2].get_measurements()] == [42, 5, 31, 53]
    assert groups[2].get_measurements()[0].referenced_coordinates[0].value.tolist() == [[70.5, 60.5], [70.5, 81.5]]
    assert groups[2].tracking_uid == segmentation.SegmentSequence[0].TrackingUID
    assert "It bends sharply. For research, not a medical device." in [item.value for item in report.iterall()]


JAPANESE = "Yamada^Tarou=山田^太郎"
HEADERS = {
    "japanese": (
        {"SpecificCharacterSet": b"\\ISO 2022 IR 87", "PatientName": b"Yamada^Tarou=\x1b$B;3ED\x1b(B^\x1b$BB@O:\x1b(B"},
        {"PatientName": JAPANESE},
    ),
    "old forms": (
        {"SpecificCharacterSet": b"", "StudyTime": b"10:10:10", "StudyDate": b"2015.01.02", "PatientSex": b"m"},
        {"StudyTime": "101010", "StudyDate": "20150102", "PatientSex": "M"},
    ),
    "placeholders": (
        {"PatientSex": b"U", "PatientBirthDate": b"00000000", "StudyTime": b"256199", "PatientAge": b"61 years"},
        {"PatientSex": "", "PatientBirthDate": "", "StudyTime": "", "PatientAge": None},
    ),
    "nonsense": (
        {
            "SpecificCharacterSet": b"KLINGON",
            "PatientSex": b"?",
            "PatientBirthDate": b"03/04/1961",
            "AccessionNumber": b"12345678901234567890",
            "ReferringPhysicianName": b"a^b^c^d^e^f^g\\second",
            "PatientName": b"N\x01" * 90,
            "PatientOrientation": b"L",
            "BodyPartExamined": b"Th\xf3rax",
            "PatientWeight": b"heavy",
            "Laterality": b"U",
        },
        {"PatientBirthDate": "", "AccessionNumber": "", "PatientName": "N" * 64, "BodyPartExamined": None},
    ),
    "frame of reference": (
        {
            "FrameOfReferenceUID": b"1.2.34",
            "ImagePositionPatient": b"0\\0\\0",
            "ImageOrientationPatient": b"1\\0\\0\\0\\0\\-1",
            "BodyPartExamined": b"CHEST",
        },
        {"BodyPartExamined": "CHEST"},
    ),
    "kept": (
        {
            "LossyImageCompression": b"01",
            "BurnedInAnnotation": b"YES",
            "Laterality": b"R",
            "BodyPartExamined": b"CHEST",
        },
        {"LossyImageCompression": "01", "BurnedInAnnotation": "YES", "Laterality": "R"},
    ),
    "no uids": (dict.fromkeys(["StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"]), {}),
}


@pytest.mark.parametrize("name", HEADERS)
def test_any_header_gives_three_valid_objects(name, tmp_path, faults, caplog, recwarn):
    attributes, expected = HEADERS[name]
    radiograph = film_with_bytes(**attributes)
    caplog.clear()
    recwarn.clear()
    capture, segmentation, _ = objects = exported(radiograph, found(radiograph), tmp_path)
    assert faults(objects) == []
    assert len({dataset.StudyInstanceUID for dataset in objects}) == 1
    segmentation.Laterality = segmentation.ImageLaterality
    for image in (capture, segmentation):
        assert {keyword: image.get(keyword) for keyword in expected} == expected
    assert (caplog.text, recwarn.list) == ("", [])


def test_identifiers_that_break_the_standard_still_file_the_export_with_its_source(tmp_path):
    radiograph = film_with_bytes(StudyInstanceUID=b"1.02.abc", PatientID=b"7" * 70)
    for path in write_dicom(radiograph, found(radiograph), tmp_path, "film").values():
        assert b"1.02.abc" in path.read_bytes()
        assert b"7" * 70 in path.read_bytes()


@pytest.mark.parametrize("assessments", [(), (tube_called("no_tube"),)])
def test_a_film_with_nothing_on_it_gives_three_objects(assessments, tmp_path, faults):
    radiograph = film()
    objects = exported(radiograph, replace(Findings.of(radiograph), assessments=assessments), tmp_path)
    assert faults(objects) == []
    assert not objects[1].pixel_array.any()
    assert "26412008" not in [item.value for item in objects[2].iterall()]


def test_a_plugins_long_names_and_lengths_along_a_device_are_valid(tmp_path, faults):
    name, words = "looped_back_into_the_pharynx", "sehr \\ verschlungen und überdehnt " * 3
    length = Measurement("length_past_the_landmark", words, -7.125, "", Point(9, 9), Point(50, 60), along_device=True)
    unknown = Measurement("gap", "Gap", None)
    assessment = replace(KINKED, verdict=name, meaning=Verdict(name, words), measurements=(length, unknown), move_mm=3)
    objects = exported(film(), found(film(), devices=(PROBE,), assessments=(assessment,)), tmp_path)
    assert faults(objects) == []
    (group,) = hd.sr.srread(objects[2].filename).content.get_image_measurement_groups()
    assert group.get_qualitative_evaluations()[0].value.value == name.upper()
    assert group.get_measurements()[0].referenced_coordinates[0].GraphicType == "MULTIPOINT"


def test_every_readable_real_file(shared, tmp_path, faults):
    read = 0
    for path in sorted((shared / "dicom").iterdir()):
        try:
            radiograph = read_radiograph(path)
        except TubesegError:
            continue
        objects = exported(radiograph, found(radiograph), tmp_path / path.stem)
        assert faults(objects) == [], path.name
        for keyword in ("BodyPartExamined", "LossyImageCompression", "BurnedInAnnotation", "Laterality"):
            assert objects[0].get(keyword) == (radiograph.header.get(keyword) or None), path.name
        read += 1
    assert read >= 8


def uids(datasets):
    return [(dataset.SeriesInstanceUID, dataset.SOPInstanceUID) for dataset in datasets]


def test_the_same_result_has_the_same_uids_wherever_it_is_exported(tmp_path):
    radiograph = film()
    first = exported(radiograph, found(radiograph), tmp_path / "a")
    stored = Findings.from_dict(found(radiograph, source="moved.dcm", files={"overlay": "x.png"}).to_dict())
    assert uids(exported(radiograph, stored, tmp_path / "b")) == uids(first)
    (tmp_path / "a/dicom/film.seg.dcm").unlink()
    assert uids(exported(radiograph, stored, tmp_path / "a")) == uids(first)
    assert len(list((tmp_path / "a/dicom").iterdir())) == 3

    other = exported(film(), found(radiograph), tmp_path / "c")
    assert not set(uids(other)) & set(uids(first))
    observers = [next(item.value for item in run[2].iterall() if item.keyword == "UID") for run in (first, other)]
    assert observers[0] == observers[1]
    assert first[2].SoftwareVersions


def test_a_corrected_result_names_its_predecessor_and_deletes_nothing(tmp_path, faults):
    radiograph = film()
    original = found(radiograph)
    corrected = replace(original, assessments=(tube_called("too_low"),), reviewed=True)
    first, second, again, undone = (
        exported(radiograph, findings, tmp_path) for findings in (original, corrected, corrected, original)
    )
    assert uids(again) == uids(second)
    assert len({*uids(first), *uids(second), *uids(undone)}) == len(list((tmp_path / "dicom").iterdir())) == 9
    assert faults(second) == []
    assert all("reviewed" in dataset.SeriesDescription for dataset in second)
    assert "PredecessorDocumentsSequence" not in first[2]
    for earlier, later in ((first, second), (second, undone)):
        (document,) = later[2].PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
        named = [*(image.ReferencedImageSequence[0] for image in later[:2]), document]
        assert [item.ReferencedSOPInstanceUID for item in named] == [dataset.SOPInstanceUID for dataset in earlier]


def test_a_failure_quotes_nothing_of_the_header(tmp_path, monkeypatch):
    def refuse(dataset, *arguments, **options):
        raise ValueError(f"bad value {dataset.PatientName}")

    radiograph = film(PatientName="Secret^Name")
    monkeypatch.setattr(pydicom.Dataset, "save_as", refuse)
    with pytest.raises(TubesegError, match="cannot export to DICOM") as failure:
        write_dicom(radiograph, found(radiograph), tmp_path, "film")
    assert "Secret" not in str(failure.value)
