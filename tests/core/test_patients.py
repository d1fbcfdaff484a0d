"""Pseudonyms, the order of a patient's films, and what changed between them."""

import hashlib
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from batches import results, small_film
from builders import dicom, records, save
from tubeseg.core import Assessment, Device, Findings, Landmark, Spacing
from tubeseg.core.patients import Change, PseudonymKey, compare, place_in_time
from tubeseg.core.patients.identity import patient_of

OUT = Path("out")
KEY = PseudonymKey(bytes(32))


def film(name, patient="MRN-4711", day="20310317", time="101500", **more):
    dataset = dicom(small_film(), PatientID=patient, StudyDate=day, StudyTime=time, AccessionNumber="ACC-99", **more)
    return save(dataset, Path("ward") / f"{name}.dcm")


def places(*headers, unfit=()):
    """(order, previous, hours since it) of one patient's films."""
    lines = {
        str(number): {
            "patient": patient_of(dicom(small_film(), PatientID="7", **header), KEY),
            "unfit": number in unfit,
        }
        for number, header in enumerate(headers)
    }
    return [(x["order"], x["previous"], x["hours_since_previous"]) for x in place_in_time(lines).values()]


def at(day, time="", **more):
    return {"StudyDate": day, "StudyTime": time, **more}


def test_films_are_ordered_whenever_they_arrive_and_nothing_identifies_them(analyze, pseudonym_key):
    film("late", day="20310319", time="221500"), film("early"), film("other", patient="MRN-4712")
    shown = analyze("ward", "--out", OUT)
    film("middle", day="20310318", time="094500")
    shown += analyze("ward/middle.dcm", "--out", OUT)
    lines = records(OUT)
    early, middle, late, other = (lines[f"{name}.dcm"]["patient"] for name in ("early", "middle", "late", "other"))
    assert early["pseudonym"] == middle["pseudonym"] == late["pseudonym"] != other["pseudonym"]
    assert [(x["order"], x["hours_since_previous"], x["hours_since_first"]) for x in (early, middle, late, other)] == [
        (1, None, 0),
        (2, 23.5, 23.5),
        (3, 36.5, 60),
        (1, None, 0),
    ]
    assert late["previous"] == lines["middle.dcm"]["id"]
    assert all(early["clocks"][name] != other["clocks"][name] for name in ("day", "local"))
    written = b"".join(path.read_bytes() for path in OUT.rglob("*") if path.is_file()).decode("latin-1") + shown
    secrets = ["MRN-471", "ACC-99", "2031-?03-?1", pseudonym_key.read_text().strip()]
    assert not re.search("|".join([*secrets, hashlib.sha256(b"MRN-4711").hexdigest()[:16]]), written)
    assert os.name == "nt" or pseudonym_key.stat().st_mode & 0o077 == 0


def test_identifiers_are_added_on_request_and_then_kept(analyze):
    film("a", StudyInstanceUID="1.2.3")
    analyze("ward", "--out", OUT)
    assert "identifiers" not in results(OUT)[0]
    analyze("ward", "--out", OUT, "--identifiers")
    analyze("ward", "--out", OUT, "--age", "50")
    assert results(OUT)[0]["identifiers"] == {
        "patient_id": "MRN-4711",
        "accession_number": "ACC-99",
        "study_uid": "1.2.3",
        "study_date": "2031-03-17",
    }


def test_one_folder_never_holds_two_keys_pseudonyms(analyze):
    film("a")
    analyze("ward", "--out", OUT)
    before = results(OUT)
    assert "another key" in analyze(film("b", time="111500"), "--out", OUT, "--key", "site.key", expect=2)
    assert results(OUT) == before
    assert "are replaced" in analyze("ward", "--out", OUT, "--key", "site.key")
    first, second = (records(OUT)[name]["patient"] for name in ("a.dcm", "b.dcm"))
    assert first["pseudonym"] == second["pseudonym"] != before[0]["patient"]["pseudonym"]
    assert second["hours_since_previous"] == 1
    assert "keep it outside" in analyze("ward", "--out", OUT, "--key", OUT / "key", expect=2)
    assert "is not a key" in analyze("ward", "--out", OUT, "--key", "ward/a.dcm", expect=2)


@pytest.mark.parametrize("shared_id", ["", "0000", "ANONYMOUS", "Anonymized", "unknown", "N/A", "NO_ID", "***"])
def test_a_placeholder_id_joins_no_films(shared_id):
    assert patient_of(dicom(small_film(), PatientID=shared_id), KEY) is None


def test_the_same_id_from_two_issuers_is_two_patients():
    first, second = (patient_of(dicom(small_film(), PatientID="7", IssuerOfPatientID=site), KEY) for site in "AB")
    assert first["pseudonym"] != second["pseudonym"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ([at("2031.03.18", "10:30:00"), at("20310317", "10")], [(2, "1", 24.5), (1, None, None)]),
        (
            [at("20310317", "08"), at("20310317", "08", AcquisitionDateTime="20310317143000.5")],
            [(1, None, None), (2, "0", 6.5)],
        ),
        (
            [at("20310317", "08"), at("20310317", "08", AcquisitionTime="11")],
            [(1, None, None), (2, "0", 3)],
        ),
        (
            [at("20310329", "22", TimezoneOffsetFromUTC="+0100"), at("20310330", "06", TimezoneOffsetFromUTC="+0200")],
            [(1, None, None), (2, "0", 7)],
        ),
        ([at("20310317"), at("20310317", "08"), at("20310318")], [(1, None, None), (1, None, None), (3, "1", None)]),
        ([at(""), at("19000101", "08"), at("20310317", "08")], [(None, None, None)] * 2 + [(1, None, None)]),
    ],
)
def test_times_as_headers_give_them(headers, expected):
    assert places(*headers) == expected


def test_an_unfit_film_is_not_the_one_to_compare_with():
    assert places(at("20310317", "08"), at("20310317", "09"), at("20310317", "10"), unfit=[1])[2] == (3, "0", 2)


def chest(*devices, shift=0):
    """Findings with each (type, entry column, distance_mm, end), on a film whose content lies `shift` to the right."""
    traces = [
        Device(kind, [[0, col + shift], [200 - mm, 250 + shift]], end=end, id=f"d{number}")
        for number, (kind, col, mm, end) in enumerate(devices, 1)
    ]
    verdicts = [Assessment(x.type, "good", row[2], 4, device_id=x.id) for x, row in zip(traces, devices, strict=True)]
    return Findings(
        shape=(500, 500),
        spacing=Spacing(1, 1),
        landmarks={"carina": Landmark(200, 250 + shift)},
        devices=tuple(traces),
        assessments=tuple(verdicts),
    )


ETT, RIGHT_LINE, LEFT_LINE = ("ett", 250, 45, "tip"), ("venous", 190, 10, "tip"), ("venous", 310, -20, "tip")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (chest(ETT), chest(("ett", 250, 38, "tip")), []),
        (chest(ETT), chest(("ett", 250, 36, "tip")), [Change("ett", "moved", "d1", -9, 8)]),
        (chest(ETT), chest(RIGHT_LINE), [Change("ett", "gone", "d1"), Change("venous", "new", "d1")]),
        (chest(RIGHT_LINE, LEFT_LINE), chest(LEFT_LINE, RIGHT_LINE, shift=90), []),
        (chest(RIGHT_LINE), chest(LEFT_LINE), [Change("venous", "new", "d1"), Change("venous", "gone", "d1")]),
        (chest(("gastric", 250, -80, "tip")), chest(("gastric", 250, -200, "leaves_film")), []),
        (chest(ETT), replace(chest(), unfit=("a lateral",)), []),
        (chest(ETT), Findings(error="unread"), []),
        (chest(ETT), replace(chest(), failed_stages={"catheters": ("devices",)}), []),
        (chest(ETT), replace(chest(), assessments=(Assessment("ett", "indeterminate", reasons=("unsure",)),)), []),
        (
            replace(chest(), assessments=(Assessment("ett", "no_tube"),)),
            replace(chest(), assessments=(Assessment("ett", "good", 40, 4),)),
            [Change("ett", "new")],
        ),
    ],
)
def test_a_device_is_new_gone_or_moved_only_where_both_films_show_it(before, after, expected):
    assert list(compare(before, after)) == expected
