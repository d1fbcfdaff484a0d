"""What a result may say about its patient, from the film's header."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import TYPE_CHECKING

from tubeseg.core.films import header
from tubeseg.core.patients.key import PseudonymKey
from tubeseg.core.support.json_lines import Record

if TYPE_CHECKING:
    from pydicom import Dataset

# What anonymisers and emergency admissions put in place of an ID. Many patients share each of these.
PLACEHOLDER_ID = re.compile(
    r"0*|x+|n/?a|none|null|unknown|removed|redacted|deidentified|anon(ymous|ymi[sz]ed)?|(no|patient)?id|patient",
    re.IGNORECASE,
)
# From the closest to the exposure. A study's time can be that of its order.
TIME_SOURCES = ("Acquisition", "Content", "Series", "Study")
PLACEHOLDER_DAYS = (date(1900, 1, 1), date(1901, 1, 1), date(1970, 1, 1))
TIME_OF_DAY = re.compile(r"([01]\d|2[0-3]):?([0-5]\d)?:?([0-5]\d)?")
UTC_OFFSET = re.compile(r"([+-])(\d\d)(\d\d)$")
CLOCK_ORIGIN = datetime(1800, 1, 1, tzinfo=UTC)
PSEUDONYM_BYTES = 8
SHIFT_BYTES = 5  # up to 35,000 years of seconds, so that a shifted clock says nothing of the real one


def patient_of(dataset: "Dataset | None", key: PseudonymKey) -> Record | None:
    """The patient's pseudonym and the film's time on that patient's own clocks, or None with no patient ID.

    Each clock is shifted by a secret amount, so only the differences between one patient's films mean anything.
    """
    if dataset is None:
        return None
    patient_id = header.text(dataset, "PatientID").strip()
    if PLACEHOLDER_ID.fullmatch(re.sub(r"[^\w/]|_", "", patient_id)):
        return None
    patient = (header.text(dataset, "IssuerOfPatientID").strip(), patient_id)
    clocks = {
        name: reading + int.from_bytes(key.sign("clock", name, *patient)[:SHIFT_BYTES])
        for name, reading in _clocks(dataset).items()
    }
    return {"pseudonym": key.sign("patient", *patient)[:PSEUDONYM_BYTES].hex(), "key": key.name, "clocks": clocks}


def identifiers_of(dataset: "Dataset | None") -> Record | None:
    """What joins a result to the hospital's records."""
    if dataset is None:
        return None
    day = header.day(dataset, "StudyDate")
    return {
        "patient_id": header.text(dataset, "PatientID") or None,
        "accession_number": header.text(dataset, "AccessionNumber") or None,
        "study_uid": header.text(dataset, "StudyInstanceUID") or None,
        "study_date": day.isoformat() if day else None,
    }


def _clocks(dataset: "Dataset") -> dict[str, int]:
    """As many as the header gives of: the day's number, and the local and the universal time in seconds."""
    day, time_of_day, zone = _taken(dataset)
    if day is None:
        return {}
    clocks = {"day": day.toordinal()}
    if time_of_day is not None:
        clocks["local"] = (datetime.combine(day, time_of_day, UTC) - CLOCK_ORIGIN) // timedelta(seconds=1)
        if offset := UTC_OFFSET.search(zone):
            sign, hours, minutes = offset.groups()
            clocks["universal"] = clocks["local"] - int(f"{sign}1") * (int(hours) * 3600 + int(minutes) * 60)
    return clocks


def _taken(dataset: "Dataset") -> tuple[date | None, time | None, str]:
    """The best day and time in the header, and text that may end in their offset from UTC."""
    zone = header.text(dataset, "TimezoneOffsetFromUTC")
    both = header.text(dataset, "AcquisitionDateTime")
    readings = [(_day(both[:8]), _time(both[8:]), both if UTC_OFFSET.search(both) else zone)]
    study_day, study_time = header.day(dataset, "StudyDate"), _time(header.text(dataset, "StudyTime"))
    for source in TIME_SOURCES:
        day, time_of_day = header.day(dataset, f"{source}Date"), _time(header.text(dataset, f"{source}Time"))
        if day is None and time_of_day is not None and time_of_day >= (study_time or time.min):
            day = study_day  # an earlier time than the study's could be on the next day
        readings.append((day, time_of_day, zone))
    dated = [reading for reading in readings if reading[0] and reading[0] not in PLACEHOLDER_DAYS]
    timed = [reading for reading in dated if reading[1] is not None]
    return next(iter(timed or dated), (None, None, ""))


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


def _time(text: str) -> time | None:
    match = TIME_OF_DAY.match(text.strip())
    if match is None:
        return None
    hour, minute, second = (int(part or 0) for part in match.groups())
    return time(hour, minute, second)
