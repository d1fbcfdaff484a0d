"""DICOM objects that refer to their source image: a Segmentation, a TID 1500 report and a Secondary Capture."""

import copy
from importlib.metadata import version
from pathlib import Path
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from tubeseg.core.films import Radiograph
from tubeseg.core.films.discovery import SOFTWARE_NAME
from tubeseg.core.findings import Assessment, Findings
from tubeseg.core.reports import wording
from tubeseg.core.reports.masks import device_mask
from tubeseg.core.reports.overlay import draw_overlay
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import replacing

# Anonymisers delete these, although they must be present even when empty.
MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
ETT = Code("26412008", "SCT", "Endotracheal tube")
CATHETER = Code("19923001", "SCT", "Catheter")
SCHEME = "99TUBESEG"


def write_dicom(film: Radiograph, findings: Findings, out: Path, stem: str) -> dict[str, Path]:
    """Export what there is: a picture always, a segmentation of any devices, a report of any distance."""
    if film.header is None:
        return {}
    source = _completed(film.header)
    objects = {"sc": _secondary_capture(source, film, findings)}
    if findings.devices:
        objects["seg"] = _segmentation(source, film, findings)
    if (ett := findings.assessment()) and ett.distance_mm is not None:
        objects["sr"] = _report(source, findings, ett)
    paths = {f"dicom_{kind}": out / "dicom" / f"{stem}.{kind}.dcm" for kind in objects}
    for path, dataset in zip(paths.values(), objects.values(), strict=True):
        dataset.SpecificCharacterSet = "ISO_IR 192"
        with replacing(path) as scratch:
            dataset.save_as(scratch, enforce_file_format=True)
    return paths


def _completed(header: Dataset) -> Dataset:
    source = copy.deepcopy(header)
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"):
        if not source.get(keyword):
            raise TubesegError(f"the source has no {keyword} to refer to")
    source.decode()
    for keyword in MAY_BE_EMPTY:
        source.setdefault(keyword, None)
    source.pop("PixelSpacing", None)  # highdicom would copy it into a segmentation that it cannot read back
    return source


def _identity(series_number: int, description: str) -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "series_number": series_number,
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": SOFTWARE_NAME,
        "series_description": f"{description} (research only)",
    }


def _segmentation(source: Dataset, film: Radiograph, findings: Findings) -> Dataset:
    release = version("tubeseg-core")
    algorithm = hd.AlgorithmIdentificationSequence(SOFTWARE_NAME, codes.DCM.ArtificialIntelligence, release)
    segments = [
        hd.seg.SegmentDescription(
            segment_number=number,
            segment_label=wording.device_title(device.type)[:64],
            segmented_property_category=Code("260787004", "SCT", "Physical object"),
            segmented_property_type=ETT if device.type == "ett" else CATHETER,
            algorithm_type="AUTOMATIC",
            algorithm_identification=algorithm,
        )
        for number, device in enumerate(findings.devices, 1)
    ]
    masks = np.stack([device_mask([device], film.shape, film.spacing) > 0 for device in findings.devices], axis=-1)
    segmentation = hd.seg.Segmentation(
        source_images=[source],
        pixel_array=masks[None],
        segmentation_type="BINARY",
        segment_descriptions=segments,
        manufacturer_model_name=SOFTWARE_NAME,
        software_versions=release,
        device_serial_number="0",
        content_label="CATHETERS",
        **_identity(901, "Tubes and lines"),
    )
    segmentation.PatientOrientation = source.get("PatientOrientation")
    return segmentation


def _report(source: Dataset, findings: Findings, ett: Assessment) -> Dataset:
    tip, carina = findings.landmarks["ett_tip"], findings.landmarks["carina"]
    ruler = hd.sr.CoordinatesForMeasurement(
        graphic_type="POLYLINE",
        graphic_data=np.array([[tip.col, tip.row], [tip.col, carina.row]]) + 0.5,
        source_image=hd.sr.SourceImageForRegion.from_source_image(source),
    )
    low, high = ett.interval_mm or (None, None)
    numbers = [
        (Code("DISTANCE", SCHEME, "Vertical distance of ETT tip above carina"), ett.distance_mm, [ruler]),
        (Code("UNCERTAINTY", SCHEME, "Expected error of the distance"), ett.uncertainty_mm, None),
        (Code("INTERVAL_LOW", SCHEME, "Lower end of the 90% interval"), low, None),
        (Code("INTERVAL_HIGH", SCHEME, "Upper end of the 90% interval"), high, None),
    ]
    verdict = Code(ett.verdict.upper(), SCHEME, wording.verdict_style(ett.verdict).words)
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(uid=hd.UID(), identifier="ETT depth"),
        finding_type=ETT,
        measurements=[
            hd.sr.Measurement(name, round(value, 2), codes.UCUM.Millimeter, referenced_coordinates=coordinates)
            for name, value, coordinates in numbers
            if value is not None
        ],
        qualitative_evaluations=[hd.sr.QualitativeEvaluation(Code("DEPTH", SCHEME, "ETT depth"), verdict)],
    )
    comment = " ".join([wording.sentences(*ett.reasons), wording.DISCLAIMER]).strip()
    group[0].ContentSequence.append(hd.sr.TextContentItem(codes.DCM.Comment, comment, "CONTAINS"))
    device = hd.sr.DeviceObserverIdentifyingAttributes(uid=hd.UID(), name=SOFTWARE_NAME)
    report = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=Code("399208008", "SCT", "Plain chest X-ray"),
        imaging_measurements=[group],
    )
    scheme = hd.coding_schemes.CodingSchemeIdentificationItem(SCHEME, name="tubeseg measurements and verdicts")
    return hd.sr.ComprehensiveSR(
        evidence=[source],
        content=report[0],
        is_complete=True,
        coding_schemes=[scheme],
        **_identity(902, "ETT depth"),
    )


def _secondary_capture(source: Dataset, film: Radiograph, findings: Findings) -> Dataset:
    capture = hd.sc.SCImage.from_ref_dataset(
        ref_dataset=source,
        pixel_array=draw_overlay(film, findings),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        **_identity(903, "Tube overlay"),
    )
    capture.PatientOrientation = source.get("PatientOrientation")
    capture.BodyPartExamined = source.get("BodyPartExamined") or "CHEST"
    reference = Dataset()
    reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = (
        source.SOPClassUID,
        source.SOPInstanceUID,
    )
    capture.SourceImageSequence = [reference]
    return capture
