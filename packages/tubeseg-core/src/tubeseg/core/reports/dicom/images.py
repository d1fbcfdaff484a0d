"""The two images of an export: the overlay as a Secondary Capture, and the masks as a Segmentation."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes

from tubeseg.core.devices import UNKNOWN_TYPE
from tubeseg.core.films.discovery import SOFTWARE_NAME
from tubeseg.core.findings import REVIEWER, Device
from tubeseg.core.reports import wording
from tubeseg.core.reports.dicom import concepts
from tubeseg.core.reports.dicom.edition import Edition
from tubeseg.core.reports.dicom.values import shortened
from tubeseg.core.reports.masks import device_masks
from tubeseg.core.reports.overlay import draw_overlay


def secondary_capture(edition: Edition) -> Dataset:
    """The overlay."""
    image = edition.source.stand_in()
    capture = hd.sc.SCImage(
        pixel_array=draw_overlay(edition.source.film, edition.findings),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),  # until the source's own takes its place
        study_instance_uid=image.StudyInstanceUID,
        **edition.identity("sc", "Tube overlay"),
    )
    capture.SourceImageSequence = [_reference(image)]
    _name_predecessor(capture, edition.predecessors.get("sc"))
    return capture


def segmentation(edition: Edition) -> Dataset:
    """A segment for each device. There must be at least one, so a film with no device has an empty one."""
    findings, image = edition.findings, edition.source.stand_in()
    segments = [_segment(edition, number, device) for number, device in enumerate(findings.devices, 1)]
    masks = device_masks(findings) or [np.zeros((image.Rows, image.Columns), bool)]
    dataset = hd.seg.Segmentation(
        source_images=[image],
        pixel_array=np.stack(masks, axis=-1)[None],
        segmentation_type="BINARY",
        segment_descriptions=segments or [_segment(edition, 1, None)],
        device_serial_number="0",
        content_label="CATHETERS",
        omit_empty_frames=False,
        **edition.identity("seg", "Tubes and lines"),
    )
    _name_predecessor(dataset, edition.predecessors.get("seg"))
    return dataset


def _segment(edition: Edition, number: int, device: Device | None) -> hd.seg.SegmentDescription:
    label = shortened(wording.device_name(edition.findings, device)) if device else "No device found"
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=label,
        segmented_property_category=concepts.PHYSICAL_OBJECT,
        segmented_property_type=concepts.device_code(device.type if device else UNKNOWN_TYPE),
        algorithm_type="SEMIAUTOMATIC" if device and device.found_by == REVIEWER else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            SOFTWARE_NAME, codes.DCM.ArtificialIntelligence, edition.software_version
        ),
        tracking_id=label,
        tracking_uid=edition.tracking_uid(label),
    )


def _reference(dataset: Dataset) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID = dataset.SOPClassUID
    reference.ReferencedSOPInstanceUID = dataset.SOPInstanceUID
    return reference


def _name_predecessor(dataset: Dataset, predecessor: Dataset | None) -> None:
    """Images have no attribute for this, so the predecessor is a referenced image whose purpose says so."""
    if predecessor is None:
        return
    reference = _reference(predecessor)
    reference.PurposeOfReferenceCodeSequence = [hd.sr.CodedConcept.from_code(concepts.REPLACED)]
    dataset.ReferencedImageSequence = [reference]
    if "ReferencedSeriesSequence" in dataset:
        series = Dataset()
        series.SeriesInstanceUID = predecessor.SeriesInstanceUID
        series.ReferencedInstanceSequence = [_reference(predecessor)]
        dataset.ReferencedSeriesSequence.append(series)
