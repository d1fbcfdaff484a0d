import csv
import subprocess
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
from PIL import Image, ImageColor

from builders import dicom, pattern, write_lines
from tubeseg.core import Assessment, Device, Findings, Landmark, read_radiograph
from tubeseg.core.reports import draw_overlay, wording
from tubeseg.core.reports.dicom import write_dicom
from tubeseg.core.reports.masks import write_masks
from tubeseg.core.reports.table import write_table
from tubeseg.core.reports.worklist import write_thumbnail, write_worklist

FILM = read_radiograph(
    dicom(
        pattern((200, 150)),
        PixelSpacing=[2, 2.5],
        PatientName="Müller^Zoë",
        SpecificCharacterSet="ISO_IR 100",
    )
)
FOUND = replace(
    Findings.of(FILM),
    landmarks={"ett_tip": Landmark(60, 70, 0.9), "carina": Landmark(81, 72, 0.8)},
    devices=(Device("ett", [(0, 75), (60, 70)]), Device("gastric", [(0, 85), (190, 100)])),
    assessments=(Assessment("ett", "good", 42.0, 5.0, (31.0, 53.0)),),
)
HOSTILE = ['=HYPERLINK("x")', "</script><img src=x onerror=\"document.title='run'\">.png", "0012"]


@pytest.fixture
def out(tmp_path):
    """Results of every urgency, least urgent first."""
    thumbnail = write_thumbnail(FILM, FOUND, tmp_path, "film")["thumbnail"].relative_to(tmp_path)
    base = replace(FOUND, files={"thumbnail": str(thumbnail)})

    def judged(name, verdict, devices=FOUND.devices[:1]):
        return replace(base, source=name, devices=devices, assessments=(Assessment("ett", verdict, reasons=("why",)),))

    films = [
        *(judged(name, "good") for name in HOSTILE),
        judged("others", "good", FOUND.devices),
        judged("indeterminate", "indeterminate"),
        Findings("unread", "damaged"),
        *(judged(name, name) for name in ("too_high", "too_low", "bronchial")),
    ]
    write_lines(tmp_path / "results.jsonl", [film.to_dict() for film in films])
    return tmp_path


URGENT_FIRST = ["bronchial", "too_low", "too_high", "unread", "indeterminate", "others"]


def test_draft_report():
    assert wording.draft_report(FOUND) == (
        "ETT depth: good. Tip 42 ± 5 mm above the carina (90% interval 31 to 53 mm). "
        "Gastric tube: position not assessed."
    )


def test_the_overlay_shows_the_verdict_and_each_types_colour():
    picture = draw_overlay(FILM, FOUND)
    assert tuple(picture[2, 2]) == ImageColor.getrgb(wording.VERDICTS["good"].colour)
    for name, drawn in (("ett", True), ("gastric", True), ("venous", False)):
        assert ((picture[100:900] == ImageColor.getrgb(wording.device_type(name).colour)).all(-1).sum() > 100) == drawn


def test_the_table_is_triaged_and_names_stay_text(out):
    write_table(out)
    with (out / "results.csv").open(encoding="utf-8-sig") as file:
        sources = [row["source"] for row in csv.DictReader(file)]
    assert sources == [*URGENT_FIRST, "'0012", HOSTILE[1], "'" + HOSTILE[0]]


def test_the_worklist_in_a_browser_with_ten_thousand_films(out, program):
    from playwright.sync_api import sync_playwright

    results = out / "results.jsonl"
    lines = results.read_text().splitlines(keepends=True)
    results.write_text("".join(lines + [lines[2].replace("0012", f"bed-{n}") for n in range(9991)]))
    write_worklist(out)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((out / "worklist.html").as_uri())
        assert page.locator(".source").all_inner_texts()[:9] == URGENT_FIRST + sorted(HOSTILE)
        assert page.title() == "tubeseg worklist"
        assert page.inner_text("#position") == "1 to 60 of 10000"
        assert page.locator("img").first.evaluate("image => image.decode().then(() => image.naturalHeight)") == 240
        assert page.locator("svg").first.is_visible()
        page.uncheck("#overlay")
        assert not page.locator("svg").first.is_visible()
        page.click("#next")
        assert page.inner_text("#position") == "61 to 120 of 10000"
        page.fill("#filter", "BED-9990")
        assert page.locator(".source").all_inner_texts() == ["bed-9990"]
        page.fill("#filter", "")
        page.select_option("#status", "too low")
        assert page.locator(".report").all_inner_texts() == ["ETT depth: too low. Why."]
    assert [url for url in requests if not url.startswith("data:")] == [(out / "worklist.html").as_uri()]


def test_masks(tmp_path):
    masks = {name: np.asarray(Image.open(path)) for name, path in write_masks(FILM, FOUND, tmp_path, "film").items()}
    assert (masks["ett-1"][30, 72], masks["gastric-2"][30, 72]) == (255, 0)
    assert np.array_equal(masks["mask"], masks["ett-1"] | masks["gastric-2"])


def test_dicom_exports_read_back_and_refer_to_their_source(tmp_path):
    paths, source = write_dicom(FILM, FOUND, tmp_path, "film"), FILM.header
    assert "PatientBirthDate" not in source
    for dataset in map(pydicom.dcmread, paths.values()):
        assert (dataset.StudyInstanceUID, dataset.PatientName) == (source.StudyInstanceUID, "Müller^Zoë")
        assert source.SOPInstanceUID in [
            item.value for item in dataset.iterall() if item.keyword == "ReferencedSOPInstanceUID"
        ]
    masks = hd.seg.segread(paths["dicom_seg"]).get_pixels_by_source_instance([source.SOPInstanceUID])
    assert masks.shape == (1, 200, 150, 2)
    assert masks[0, 30, 72].tolist() == [1, 0]
    (group,) = hd.sr.srread(paths["dicom_sr"]).content.get_image_measurement_groups()
    assert [number.value for number in group.get_measurements()] == [42, 5, 31, 53]
    assert group.get_measurements()[0].referenced_coordinates[0].value.tolist() == [
        [70.5, 60.5],
        [70.5, 81.5],
    ]
    assert np.array_equal(pydicom.dcmread(paths["dicom_sc"]).pixel_array, draw_overlay(FILM, FOUND))


def test_dciodvfy_finds_no_error(tmp_path, program):
    for path in write_dicom(FILM, FOUND, tmp_path, "film").values():
        report = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace").stderr
        assert [line for line in report.splitlines() if line.startswith("Error")] == []
