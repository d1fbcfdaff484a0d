import csv
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor

from builders import ROOT
from sample_results import CARINA, GASTRIC, KINKED, PROBE, TUBE, film, found, tube_called, write_results
from tubeseg.core import Assessment, Device, Findings, Landmark
from tubeseg.core.findings import Corrections, Urgency
from tubeseg.core.reports import draw_overlay, wording, worklist
from tubeseg.core.reports.annotation import annotate
from tubeseg.core.reports.layout import Layout
from tubeseg.core.reports.overlay import write_overlay
from tubeseg.core.reports.pictures import display_frame
from tubeseg.core.reports.table import write_table
from tubeseg.core.reports.triage import most_urgent, totals
from tubeseg.core.reports.worklist import write_thumbnail, write_worklist
from tubeseg.core.review import History, ReviewStore

FILM = film()
FOUND = found(FILM)
HOSTILE = ['=HYPERLINK("x")', "</script><img src=x onerror=\"document.title='run'\">.png", "0012"]
URGENT_FIRST = ["bronchial", "plugin", "too_low", "too_high", "unread", "indeterminate", "others"]


@pytest.fixture
def films(tmp_path):
    """Results of every urgency, least urgent first."""
    thumbnail = write_thumbnail(FILM, FOUND, tmp_path, "film")["thumbnail"].relative_to(tmp_path)

    def judged(name, verdict, devices=(TUBE,), *others):
        files = {"thumbnail": thumbnail.as_posix()}
        return found(FILM, source=name, devices=devices, assessments=(tube_called(verdict), *others), files=files)

    return [
        *(judged(name, "good") for name in HOSTILE),
        judged("others", "good", FOUND.devices),
        judged("indeterminate", "indeterminate"),
        Findings("unread", "damaged"),
        *(judged(name, name) for name in ("too_high", "too_low")),
        judged("plugin", "good", (TUBE, PROBE), KINKED),
        judged("bronchial", "bronchial"),
    ]


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


def table_of(out):
    write_table(out)
    with (out / "results.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def worklist_of(out, browser):
    write_worklist(out)
    page = browser.new_page()
    page.requests = []
    page.on("request", lambda request: request.url.startswith("data:") or page.requests.append(request.url))
    page.goto((out / "worklist.html").as_uri())
    return page


def annotated(findings):
    """What is drawn on a black film, with the frame that it is in."""
    frame = display_frame(FILM, 960)
    picture = np.zeros((*frame.shape, 3), np.uint8)
    annotate(picture, frame, findings)
    return picture, frame


def test_the_draft_report_has_every_device_most_urgent_first():
    second = replace(GASTRIC, id="d4")
    assert wording.draft_report(FOUND) == (
        "Gastric tube: position not assessed. "
        "ETT depth: good. Tip 42 ± 5 mm above the carina (90% interval 31 to 53 mm)."
    )
    assert wording.draft_report(
        found(FILM, devices=(GASTRIC, PROBE, second), assessments=(KINKED,), reviewed=True)
    ) == (
        "Sonde à œsophage: kinked badly. Distance: 12 mm. It bends sharply. "
        "Gastric tube 1: position not assessed. Gastric tube 2: position not assessed. Reviewed."
    )


def test_the_overlay_shows_the_most_urgent_verdict_first_and_each_types_colour(tmp_path):
    findings = found(FILM, devices=(*FOUND.devices, PROBE), assessments=(*FOUND.assessments, KINKED))
    picture = draw_overlay(FILM, findings)
    assert tuple(picture[2, 2]) == ImageColor.getrgb(wording.URGENCY_COLOURS[Urgency.CRITICAL])
    for name, drawn in (("ett", True), ("gastric", True), ("venous", False)):
        assert ((picture == ImageColor.getrgb(wording.device_type(name).colour)).all(-1).sum() > 100) == drawn
    assert len(draw_overlay(FILM, replace(findings, reviewed=True))) > len(picture)
    saved = np.asarray(Image.open(write_overlay(FILM, findings, tmp_path, "film")["overlay"]).convert("RGB"))
    assert np.quantile(abs(saved.astype(int) - picture), 0.98) <= 4


def test_a_lost_end_is_a_broken_line_and_a_tip_is_not():
    def gaps(end):
        picture, frame = annotated(Findings(devices=(Device("venous", [(20, 70), (100, 70)], end=end),)))
        row, col = frame.to_frame((100, 70)).round().astype(int)
        return np.count_nonzero(picture[row - 50 : row, col].max(axis=1) < 60)

    assert (gaps("tip") < 3, gaps("lost") > 10) == (True, True)


@pytest.mark.parametrize("tip", [(79, 72), (84, 70), (83, 75), (90, 66)])
def test_no_label_covers_another_and_the_carina_stays_bare(tip, monkeypatch):
    boxes, place = [], Layout.place
    monkeypatch.setattr(Layout, "place", lambda *arguments: boxes.append(place(*arguments)) or boxes[-1])
    (measured,) = FOUND.assessments[0].measurements
    assessment = replace(FOUND.assessments[0], measurements=(replace(measured, start=Landmark(*tip).point),))
    landmarks = {**FOUND.landmarks, "ett_tip": Landmark(*tip)}
    devices = (replace(TUBE, centerline=[(0, 72), (70, 72), tip]), replace(GASTRIC, centerline=[(0, 72), (190, 72)]))
    picture, frame = annotated(found(FILM, landmarks=landmarks, devices=devices, assessments=(assessment,)))

    cover = np.zeros(frame.shape, int)
    for top, left, bottom, right in np.array(boxes, int):
        cover[top:bottom, left:right] += 1
    assert (len(boxes), cover.max()) == (4, 1)
    row, col = frame.to_frame(CARINA).round().astype(int)
    assert not picture[row - 3 : row + 4, col - 3 : col + 4].any()


def test_no_tip_is_marked_where_the_verdict_is_that_there_is_no_tube():
    findings = Findings(landmarks={"ett_tip": Landmark(60, 70)})
    assert annotated(findings)[0].any()
    assert not annotated(replace(findings, assessments=(tube_called("no_tube"),)))[0].any()


def test_the_table_is_triaged_and_names_stay_text(tmp_path, films):
    rows = table_of(write_results(tmp_path, films))
    assert [row["source"] for row in rows] == [*URGENT_FIRST, "'0012", HOSTILE[1], "'" + HOSTILE[0]]
    assert {row["note"] for row in rows} == {wording.DISCLAIMER}
    assert ",".join(rows[0]).startswith(
        "source,verdict,distance_mm,uncertainty_mm,interval_low_mm,interval_high_mm,"
        "reasons,devices,error,draft_report,overlay,note,"
    )
    columns = ("verdict", "urgency", "verdicts", "probe_verdict", "probe_distance_mm")
    assert [rows[1][column] for column in columns] == ["good", "critical", "probe: kinked; ett: good", "kinked", "12.0"]


def test_the_terminal_counts_every_rules_verdicts(tmp_path, films):
    write_results(tmp_path, films)
    assert totals(tmp_path) == [
        "10 films",
        "  ETT depth: 1 in a bronchus, 1 too low, 1 too high, 1 indeterminate, 5 good",
        "  Sonde à œsophage: 1 kinked badly",
        "  Film: 1 not read",
        "  Gastric tube: 1 position not assessed",
    ]
    assert [findings.source for findings in most_urgent(tmp_path, 5)] == [*URGENT_FIRST[:4], "indeterminate"]


def test_the_worklist_loads_only_the_films_that_it_shows(tmp_path, films, browser, monkeypatch):
    monkeypatch.setattr(worklist, "FILMS_IN_SCRIPT", 200)
    beds = [replace(films[0], source=f"bed-{number:03}") for number in range(990)]
    page = worklist_of(write_results(tmp_path, films + beds), browser)
    assert page.locator(".source").all_inner_texts()[:10] == URGENT_FIRST + sorted(HOSTILE)
    assert page.title() == "tubeseg worklist"
    assert page.inner_text("#position") == "1 to 60 of 1000"
    assert page.requests == [(tmp_path / "worklist.html").as_uri()]
    assert "bed-200" not in (tmp_path / "worklist.html").read_text()
    assert page.locator("svg").first.is_visible()
    page.uncheck("#overlay")
    assert not page.locator("svg").first.is_visible()

    page.click("#next")
    page.click("#next")
    page.wait_for_selector("text=121 to 180 of 1000")
    assert page.locator(".source").all_inner_texts() == [f"bed-{number}" for number in range(110, 170)]
    assert page.locator("img").first.evaluate("image => image.decode().then(() => image.naturalHeight)") == 240
    assert sum(url.endswith(".js") for url in page.requests) == 1
    page.fill("#filter", "BED-989")
    page.wait_for_selector("text=1 to 1 of 1")
    assert page.locator(".source").all_inner_texts() == ["bed-989"]
    page.fill("#filter", "")
    page.select_option("#status", "Sonde à œsophage: kinked badly")
    assert page.locator(".status").all_inner_texts() == ["Sonde à œsophage: kinked badly", "ETT depth: good"]
    assert all(url.startswith(tmp_path.as_uri()) for url in page.requests)

    (tmp_path / "worklist/films-1.js").unlink()
    page.reload()
    page.fill("#filter", "bed-989")
    page.wait_for_selector("text=Only 120 of 1000 films can be shown")


def test_no_badge_says_good_without_naming_its_device(tmp_path, browser):
    assessments = (tube_called("no_tube"), Assessment("probe", "good", device_id="d3"))
    page = worklist_of(write_results(tmp_path, [found(FILM, devices=(PROBE,), assessments=assessments)]), browser)
    assert page.locator(".status").all_inner_texts() == ["Probe: good", "ETT depth: no tube seen"]
    assert table_of(tmp_path)[0]["verdict"] == "no_tube"


def test_a_patients_previous_film_stands_beside_this_one(tmp_path, films, browser):
    first = found(FILM, source="monday", devices=(TUBE, PROBE), files=films[0].files)
    deeper = replace(FOUND.assessments[0], distance_mm=22.0)
    extra = {
        "patient": {"pseudonym": "p-abc", "order": 2, "previous": "film-0", "hours_since_previous": 26.2},
        "identifiers": {"patient_id": "0042"},
    }
    second = found(FILM, source="tuesday", assessments=(deeper,), files=first.files, reviewed=True, extra=extra)
    changes = ["Endotracheal tube has moved 20 ± 10 mm", "Gastric tube is new", "Probe is no longer seen"]

    row = table_of(write_results(tmp_path, [first, second]))[1]
    columns = ("reviewed", "patient", "patient_order", "hours_since_previous", "changes", "patient_id")
    assert [row[column] for column in columns] == ["yes", "p-abc", "2", "26.2", "; ".join(changes), "'0042"]

    page = worklist_of(tmp_path, browser)
    page.fill("#filter", "p-abc")
    assert page.locator(".status").all_inner_texts()[2:] == [*changes, "Reviewed"]
    assert page.inner_text(".earlier span") == "Previous, 26 h earlier."
    current, earlier = (page.locator(name).bounding_box() for name in (".current", ".earlier"))
    assert current["y"] == earlier["y"]


def test_summaries_show_the_corrected_result(tmp_path):
    model = found(FILM, devices=(TUBE,))
    ReviewStore(tmp_path).write("film-0", History().after(Corrections(absent=("ett",)), model))
    (row,) = table_of(write_results(tmp_path, [model]))
    assert (row["verdict"], row["reviewed"]) == ("no_tube", "yes")
    assert totals(tmp_path)[1:] == ["  ETT depth: 1 no tube seen"]


def test_default_writers_need_no_library_of_the_reports_extra():
    modules = ", ".join(f"tubeseg.core.reports.{name}" for name in ("overlay", "table", "worklist", "evaluation"))
    script = f"import sys, {modules}; print(*{{'matplotlib', 'jinja2', 'highdicom'}} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize("package", ["reports", "metrics"])
def test_writers_and_metrics_name_no_type_of_device(package):
    for path in (ROOT / "packages/tubeseg-core/src/tubeseg/core" / package).rglob("*.py"):
        assert not re.findall(r"(?<![a-z])(ett|drain|gastric|venous|uvc|uac)(?![a-z])", path.read_text("utf-8")), path
