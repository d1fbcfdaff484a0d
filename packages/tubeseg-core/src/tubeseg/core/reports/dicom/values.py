"""Header values as scanners really write them, made fit to write again. What cannot be made fit is empty."""

import re
from datetime import time

from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import MAX_VALUE_LEN

from tubeseg.core.films import header as attributes

CHOICES = {
    "PatientSex": ("M", "F", "O"),
    "Laterality": ("R", "L"),
    "ImageLaterality": ("R", "L", "U", "B"),
    "BurnedInAnnotation": ("YES", "NO"),
    "LossyImageCompression": ("00", "01"),
}
DIRECTION = "[APRLHF]{1,3}"
YEARS = range(1000, 3000)
LONGEST_TEXT_BYTES = 64


def text_of(header: Dataset, keyword: str) -> str:
    """An attribute as it stands, less any control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "", attributes.text(header, keyword))


def valid_value(header: Dataset, keyword: str) -> str:
    """An attribute in the form that the standard asks for."""
    text = text_of(header, keyword)
    if keyword == "PatientOrientation":
        return _orientation(text.upper())
    text = text.partition("\\")[0]
    if keyword in CHOICES:
        return text.upper() if text.upper() in CHOICES[keyword] else ""
    vr = dictionary_VR(keyword)
    match vr:
        case "DA":
            return _date(header, keyword)
        case "TM":
            return _time(text)
        case "PN":
            return _name(text)
        case "AS":
            return text if re.fullmatch("[0-9]{3}[DWMY]", text) else ""
        case "CS":
            return text.upper() if re.fullmatch("[A-Za-z0-9_ ]{1,16}", text) else ""
    # A number that was cut short could be another patient's.
    return text if len(text.encode()) <= MAX_VALUE_LEN[vr] else ""


def shortened(text: str) -> str:
    """As much of `text` as one name, label or code's meaning can hold."""
    return text.replace("\\", "/").encode()[:LONGEST_TEXT_BYTES].decode(errors="ignore")


def _date(header: Dataset, keyword: str) -> str:
    """Only a date that starts with its year is kept. In any other, day and month could be swapped."""
    day = attributes.day(header, keyword)
    is_certain = day and day.year in YEARS and text_of(header, keyword).startswith(str(day.year))
    return f"{day:%Y%m%d}" if is_certain else ""


def _time(text: str) -> str:
    digits = text.replace(":", "")
    if not re.fullmatch(r"([0-9]{2}){1,2}|[0-9]{6}(\.[0-9]{1,6})?", digits):
        return ""
    try:
        time.fromisoformat(digits)
    except ValueError:
        return ""
    return digits


def _name(text: str) -> str:
    """At most three ways of writing the name, of five parts each."""
    groups = ["^".join(group.split("^")[:5]) for group in text.split("=")[:3]]
    return "=".join(map(shortened, groups))


def _orientation(text: str) -> str:
    across, _, down = text.partition("\\")
    is_valid = re.fullmatch(DIRECTION, across) and re.fullmatch(DIRECTION, down) and across != down
    return text if is_valid else ""
