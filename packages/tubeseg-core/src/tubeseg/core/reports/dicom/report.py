"""A TID 1500 report, with a group for each device."""

from collections.abc import Iterator

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes

from tubeseg.core.films.discovery import SOFTWARE_NAME
from tubeseg.core.findings import NOT_ASSESSED, Assessment, Device, Measurement, Urgency
from tubeseg.core.reports import wording
from tubeseg.core.reports.dicom import concepts
from tubeseg.core.reports.dicom.concepts import private_code
from tubeseg.core.reports.dicom.edition import Edition
from tubeseg.core.reports.dicom.source import derived_uid
from tubeseg.core.reports.dicom.values import shortened

Group = hd.sr.MeasurementsAndQualitativeEvaluations
OBSERVER_UID = derived_uid(SOFTWARE_NAME)
POSITION = private_code("position", "Position of the device")
END = private_code("end", "How the device's trace ends")
UNCERTAINTY = private_code("uncertainty", "Expected error of the distance")
INTERVAL_LOW = private_code("interval_low", "Lower end of the 90% interval")
INTERVAL_HIGH = private_code("interval_high", "Upper end of the 90% interval")
MOVE = private_code("move", "Advance needed, or if negative, withdrawal")


def report(edition: Edition) -> Dataset:
    """Every verdict, measurement and reason, most urgent first."""
    observer = hd.sr.DeviceObserverIdentifyingAttributes(
        uid=OBSERVER_UID, name=SOFTWARE_NAME, model_name=f"{SOFTWARE_NAME} {edition.software_version}"
    )
    content = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, observer)
        ),
        procedure_reported=concepts.PLAIN_RADIOGRAPHY,
        imaging_measurements=_groups(edition),
    )
    scheme = hd.coding_schemes.CodingSchemeIdentificationItem(
        concepts.PRIVATE_SCHEME, name=f"{SOFTWARE_NAME} measurements and verdicts"
    )
    predecessor = edition.predecessors.get("sr")
    return hd.sr.ComprehensiveSR(
        evidence=[edition.source.stand_in()],
        content=content[0],
        is_complete=True,
        coding_schemes=[scheme],
        previous_versions=[predecessor] if predecessor else None,
        **edition.identity("sr", "Tube positions"),
    )


def _groups(edition: Edition) -> list[Group]:
    """The disclaimer and the mark of a review go once, in the first group's comment."""
    findings = edition.findings
    judged = [(assessment, findings.device(assessment.device_id)) for assessment in findings.assessments]
    for device in wording.unassessed(findings):
        title = wording.device_title(device.type)
        judged.append((Assessment(device.type, NOT_ASSESSED.name, device_id=device.id, title=title), device))
    judged.sort(key=lambda pair: pair[0].rank)

    groups = [_group(edition, assessment, device) for assessment, device in judged] or [_empty_group(edition)]
    comments = [wording.sentences(*assessment.reasons) for assessment, _ in judged] or [
        wording.sentences(*findings.unfit)
    ]
    comments[0] = wording.sentences(comments[0], wording.REVIEWED if findings.reviewed else "", wording.DISCLAIMER)
    for group, comment in zip(groups, comments, strict=True):
        if comment:
            group[0].ContentSequence.append(hd.sr.TextContentItem(codes.DCM.Comment, comment, "CONTAINS"))
    return groups


def _group(edition: Edition, assessment: Assessment, device: Device | None) -> Group:
    name = shortened(
        wording.device_name(edition.findings, device) if device else wording.device_title(assessment.device)
    )
    evaluations = [hd.sr.QualitativeEvaluation(POSITION, private_code(assessment.verdict, assessment.words))]
    if device and device.end:
        evaluations.append(hd.sr.QualitativeEvaluation(END, private_code(device.end, wording.END_WORDS[device.end])))
    return Group(
        tracking_identifier=hd.sr.TrackingIdentifier(uid=edition.tracking_uid(name), identifier=name),
        finding_type=None if assessment.urgency == Urgency.ABSENT else concepts.device_code(assessment.device),
        algorithm_id=hd.sr.AlgorithmIdentification(SOFTWARE_NAME, edition.software_version),
        measurements=list(_measurements(edition, assessment)),
        qualitative_evaluations=evaluations,
        source_images=[hd.sr.SourceImageForMeasurementGroup.from_source_image(edition.source.stand_in())],
    )


def _empty_group(edition: Edition) -> Group:
    """A report must have a group, even when no rule had anything to say."""
    text = wording.statuses(edition.findings)[0].text
    return Group(
        tracking_identifier=hd.sr.TrackingIdentifier(uid=edition.tracking_uid(text), identifier=text),
        source_images=[hd.sr.SourceImageForMeasurementGroup.from_source_image(edition.source.stand_in())],
    )


def _measurements(edition: Edition, assessment: Assessment) -> Iterator[hd.sr.Measurement]:
    low_mm, high_mm = assessment.interval_mm or (None, None)
    lengths = [
        *((concepts.measurement_code(m), m.value_mm, _ruler(edition, m)) for m in assessment.measurements),
        (UNCERTAINTY, assessment.uncertainty_mm, None),
        (INTERVAL_LOW, low_mm, None),
        (INTERVAL_HIGH, high_mm, None),
        (MOVE, assessment.move_mm, None),
    ]
    for code, value_mm, ruler in lengths:
        if value_mm is not None:
            yield hd.sr.Measurement(code, round(value_mm, 2), codes.UCUM.Millimeter, referenced_coordinates=ruler)


def _ruler(edition: Edition, measured: Measurement) -> list[hd.sr.CoordinatesForMeasurement] | None:
    """The vertical line that was measured, or the two ends of a length along the device."""
    start, end = measured.start, measured.end
    if start is None or end is None:
        return None
    points = [(start.col, start.row), (end.col if measured.along_device else start.col, end.row)]
    ruler = hd.sr.CoordinatesForMeasurement(
        graphic_type="MULTIPOINT" if measured.along_device else "POLYLINE",
        graphic_data=np.array(points) + 0.5,  # DICOM counts from the first pixel's corner
        source_image=hd.sr.SourceImageForRegion.from_source_image(edition.source.stand_in()),
    )
    return [ruler]
