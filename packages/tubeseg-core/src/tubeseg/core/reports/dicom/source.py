"""What an export takes from its source image.

highdicom refuses, or copies, much of what real headers hold. So it builds each object from a stand-in
that holds nothing of the patient's, and the few attributes that belong there are added afterwards.
"""

import hashlib
import uuid

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.uid import (
    HTJ2K,
    JPEG2000,
    ComputedRadiographyImageStorage,
    JPEGBaseline8Bit,
    JPEGExtended12Bit,
    JPEGLSNearLossless,
    SecondaryCaptureImageStorage,
)

from tubeseg.core.films import Radiograph
from tubeseg.core.reports.dicom.values import text_of, valid_value

NAMESPACE = uuid.UUID("6f0c3b0e-52a4-4f6b-9d3c-7a1e8c5b2d94")
STAND_IN_UIDS = {
    "StudyInstanceUID": "2.25.1",
    "SeriesInstanceUID": "2.25.2",
    "SOPInstanceUID": "2.25.3",
    "SOPClassUID": ComputedRadiographyImageStorage,
}
PRESENT_EVEN_IF_EMPTY = (
    *("PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
OPTIONAL = ("IssuerOfPatientID", "PatientAge", "StudyDescription")
LOSSY_SYNTAXES = (JPEGBaseline8Bit, JPEGExtended12Bit, JPEGLSNearLossless, JPEG2000, HTJ2K)
PAIRED_PARTS = (
    *("LUNG", "RIB", "CLAVICLE", "BREAST", "EXTREMITY", "SHOULDER", "ARM", "ELBOW", "WRIST", "HAND"),
    *("HIP", "LEG", "KNEE", "ANKLE", "FOOT"),
)


def derived_uid(*parts: object) -> str:
    """The UID that these parts always give."""
    return f"2.25.{uuid.uuid5(NAMESPACE, ascii(parts)).int}"


class Source:
    """A film that was read from DICOM.

    Attributes
    ----------
    uids
        The source's own, as they stand, so that exports join its study. One that is missing is derived.
    key
        Tells this image from any other, even from one that was given the same UID.
    """

    def __init__(self, film: Radiograph, header: Dataset) -> None:
        self.film, self._header = film, header
        pixels = hashlib.sha256((film.pixels[::8, ::8] * 255).astype("u1").tobytes()).hexdigest()
        self.key = derived_uid(text_of(header, "SOPInstanceUID"), pixels)
        self.uids = {keyword: self._uid(keyword) for keyword in STAND_IN_UIDS}

    def _uid(self, keyword: str) -> str:
        meta = getattr(self._header, "file_meta", Dataset())
        stated = text_of(self._header, keyword)
        if keyword.startswith("SOP"):
            stated = stated or text_of(meta, f"MediaStorage{keyword}")
        made_up = SecondaryCaptureImageStorage if keyword == "SOPClassUID" else derived_uid(self.key, keyword)
        return stated.partition("\\")[0] or made_up

    def stand_in(self) -> Dataset:
        """A valid header for an image of the film's size."""
        image = Dataset()
        for keyword in ("PatientID", *PRESENT_EVEN_IF_EMPTY, *STAND_IN_UIDS):
            setattr(image, keyword, STAND_IN_UIDS.get(keyword))
        image.Modality = "CR"
        image.Rows, image.Columns = self.film.shape
        return image

    def adopt(self, dataset: Dataset) -> None:
        """Make an object that was built from `stand_in` the patient's, and make it refer to the real image."""
        real_uids = {STAND_IN_UIDS[keyword]: uid for keyword, uid in self.uids.items()}
        for element in dataset.iterall():
            if element.VR == "UI" and element.value in real_uids:
                element.validation_mode = config.IGNORE
                element.value = real_uids[element.value]
        # A PACS files by this, so it stays as it is even if it breaks the standard.
        _put(dataset, "PatientID", text_of(self._header, "PatientID"))
        for keyword in PRESENT_EVEN_IF_EMPTY:
            _put(dataset, keyword, valid_value(self._header, keyword))
        self._copy_if_valid(dataset, *OPTIONAL)
        dataset.SpecificCharacterSet = "ISO_IR 192"
        if "PixelData" in dataset:
            self._describe_image(dataset)

    def _describe_image(self, dataset: Dataset) -> None:
        _put(dataset, "PatientOrientation", valid_value(self._header, "PatientOrientation"))
        self._copy_if_valid(dataset, "BurnedInAnnotation", "LossyImageCompression")
        syntax = text_of(getattr(self._header, "file_meta", Dataset()), "TransferSyntaxUID")
        if syntax in LOSSY_SYNTAXES and not valid_value(self._header, "LossyImageCompression"):
            dataset.LossyImageCompression = "01"

        # Laterality may not stand beside ImageLaterality or an unpaired body part, nor in a segmentation.
        part, side = valid_value(self._header, "BodyPartExamined"), valid_value(self._header, "Laterality")
        if side and dataset.Modality != "SEG":
            dataset.Laterality = side
        else:
            dataset.ImageLaterality = side or valid_value(self._header, "ImageLaterality")
        if part and ("Laterality" not in dataset or part in PAIRED_PARTS):
            dataset.BodyPartExamined = part

    def _copy_if_valid(self, dataset: Dataset, *keywords: str) -> None:
        for keyword in keywords:
            value = valid_value(self._header, keyword)
            if value:
                _put(dataset, keyword, value)


def _put(dataset: Dataset, keyword: str, value: str) -> None:
    dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
