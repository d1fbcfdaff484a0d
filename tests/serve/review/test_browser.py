"""The review page in Chromium."""

import json
import re
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from playwright.sync_api import expect

from builders import film_dicom, intubated, records, save, tubeseg, write_lines
from review_builders import HOSTILE, Viewer, marked_dicom, review_server
from tubeseg.core import Findings, judge_again
from tubeseg.core.findings import Calibration
from tubeseg.core.labels import read_labels
from tubeseg.core.review import read_corrected

expect.set_options(timeout=20_000)


@pytest.fixture
def address(out):
    with review_server(out) as server:
        yield server.address


@pytest.fixture
def viewer(tabs, address):
    viewer = Viewer(tabs(address))
    viewer.shows("low.dcm")
    return viewer


def test_the_worklist_opens_on_the_most_urgent_film_beside_the_previous_one(viewer):
    page = viewer.page
    expect(page.locator("#previous .caption")).to_have_text("24 h earlier: ward/good.dcm")
    expect(page.locator("#changes")).to_contain_text("has moved 37 ± 6 mm")
    expect(page.locator(".row").first).to_contain_text("has moved")

    page.keyboard.press("ArrowDown")
    viewer.shows("high.dcm")
    expect(page.locator("#previous")).to_be_hidden()
    page.keyboard.press("a")
    viewer.says("not read")
    expect(page.locator("#accept")).to_be_disabled()
    expect(page.locator(".row", has_text="high.dcm")).to_contain_text("accepted")

    page.fill("#search", "onerror")
    expect(page.locator(".row .name")).to_have_text([f"ward/{HOSTILE}"])
    viewer.open(HOSTILE)
    expect(page.locator("#panel h2")).to_have_text(f"ward/{HOSTILE}")
    assert page.locator("img").count() == 0
    page.get_by_label("Between rows").fill("1")
    page.keyboard.press("Enter")
    viewer.says("Tip 40 ± 3 mm above the carina")


def test_zoom_pan_invert_overlay_and_a_window_finer_than_eight_bits(viewer):
    page = viewer.page
    viewer.open("high.dcm")
    darker, lighter = viewer.on_screen((370, 50)), viewer.on_screen((370, 70))
    grey = viewer.grey_at(darker)
    assert viewer.grey_at(lighter) - grey <= 1
    page.keyboard.press("i")
    assert viewer.grey_at(darker) == pytest.approx(255 - grey, abs=1)
    page.keyboard.press("i")
    viewer.drag(darker, np.add(darker, (0, 80)), button="right")
    assert viewer.grey_at(darker) < grey - 20
    page.locator("#level").fill("0.489")
    page.locator("#width").fill("0.002")
    assert viewer.grey_at(lighter) - viewer.grey_at(darker) > 20

    carina, tip = viewer.marker("landmark:carina"), viewer.marker("landmark:ett_tip")
    assert carina == pytest.approx(viewer.on_screen((160, 200)), abs=1)
    page.mouse.move(*carina)
    page.mouse.wheel(0, -350)
    expect(page.locator("#current .readout")).to_contain_text(re.compile(r"zoom [34]\d\d%"))
    viewer.drag(darker, np.add(darker, (30, 10)))
    viewer.grey_at(darker)
    assert viewer.marker("landmark:ett_tip") == pytest.approx(carina + 2 * (tip - carina) + np.array([30, 10]), abs=2)

    page.keyboard.press("o")
    expect(page.locator("#current .handle")).to_have_count(0)


def test_lines_and_landmarks_are_corrected_on_the_picture(viewer, out):
    page = viewer.page
    viewer.open("high.dcm")
    line = next(device["id"] for device in records(out)["high.dcm"]["devices"] if device["type"] == "venous")
    viewer.drag(viewer.marker(f"device:{line}"), viewer.on_screen((230, 165)))
    expect(page.locator("#saved")).to_have_text("Saved")
    page.locator(f'.item[data-key="device:{line}"]').get_by_label("Type").select_option("catheter")
    viewer.says("Other catheter")

    page.get_by_label("Draw a line").select_option("gastric")
    page.mouse.click(*viewer.on_screen((5, 230)))
    page.mouse.click(*viewer.on_screen((250, 225)))
    page.mouse.dblclick(*viewer.on_screen((330, 290)))
    viewer.says("Gastric tube")
    page.get_by_label("Place a landmark").select_option("hiatus")
    page.mouse.click(*viewer.on_screen((260, 228)))
    expect(page.locator("#landmarks .item", has_text="Hiatus")).to_be_visible()

    page.mouse.click(*viewer.marker("landmark:carina"))
    page.keyboard.press("Delete")
    viewer.says("carina was not found")
    page.keyboard.press("Control+z")
    viewer.says("ETT depth: too high")
    page.get_by_text("No ETT").click()
    viewer.says("no tube seen")

    high = next(findings for findings in read_corrected(out) if findings.source.endswith("high.dcm"))
    catheter, gastric = high.devices
    assert (catheter.type, gastric.type, len(gastric.centerline)) == ("catheter", "gastric", 3)
    placed = [catheter.tip, gastric.tip, high.landmarks["hiatus"].point]
    assert np.array(placed) == pytest.approx(np.array([(230, 165), (330, 290), (260, 228)]), abs=1)


def test_one_tab_cannot_silently_undo_another(viewer, tabs, address):
    other = Viewer(tabs(address))
    other.shows("low.dcm")
    other.page.route("**/status", lambda route: route.abort())  # so that it does not hear of the first tab's edit
    expect(other.page.locator("#count")).to_contain_text("does not answer")
    viewer.page.get_by_text("No ETT").click()
    viewer.says("no tube seen")

    other.drag(other.marker("landmark:ett_tip"), other.on_screen((115, 200)))
    expect(other.page.locator("#problem")).to_contain_text("Not saved")
    other.says("no tube seen")
    other.page.click("#undo")
    expect(viewer.page.locator("#problem")).to_contain_text("changed elsewhere")
    viewer.says("too low")


def test_films_are_listed_as_they_arrive_and_only_those_in_view_are_drawn(viewer, out, analyze_marked):
    page = viewer.page
    save(marked_dicom(-10), out.parent / "ward/new.dcm")
    analyze_marked(out.parent)
    expect(page.locator(".row").first).to_contain_text("new.dcm")

    good = records(out)["good.dcm"] | {"patient": None}
    with (out / "results.jsonl").open("a") as file:
        file.writelines(json.dumps(good | {"id": f"z{n}", "source": f"z{n:04}.dcm"}) + "\n" for n in range(2000))
    expect(page.locator("#count")).to_contain_text("2,006 films")
    page.wait_for_function("() => document.querySelector('#rows').offsetHeight > 2000 * 60")
    page.locator("#scroller").evaluate("list => list.scrollTop = list.scrollHeight")
    expect(page.locator(".row").last).to_contain_text("z1999.dcm")
    assert page.locator(".row").count() < 40


def test_from_dicoms_through_a_correction_and_a_kill_to_labels_a_calibration_and_an_export(tmp_path, tabs):
    """With the shipped networks. The most urgent film's tip is then put in a bronchus, as a model's mistake would."""
    out, names = tmp_path / "results", [f"{number}.dcm" for number in range(10)]
    for number, name in enumerate(names):
        film, _ = intubated(45 + number, seed=number)
        save(film_dicom(film, PatientID=f"p{number}", PatientAge="060Y"), tmp_path / "site" / name)
    film, truth = intubated(45, seed=0)
    tubeseg("analyze", "site", "--export", "dicom", "--out", out, cwd=tmp_path)

    lines = records(out)
    found = Findings.from_dict(lines["0.dcm"])
    carina = found.landmarks["carina"]
    wrong = {**found.landmarks, "ett_tip": replace(carina, row=carina.row + 25, col=carina.col - 10)}
    lines["0.dcm"] = judge_again(replace(found, landmarks=wrong)).to_dict()
    model_said = write_lines(out / "results.jsonl", lines.values()).read_bytes()

    with review_server(out) as server:
        viewer = Viewer(tabs(server.address))
        viewer.shows("0.dcm")
        viewer.says("in a bronchus")
        viewer.drag(viewer.marker("landmark:ett_tip"), viewer.on_screen(truth.ett_tip, film.shape))
        viewer.says("ETT depth: good")
        server.kill()
        viewer.page.get_by_text("No ETT").click()
        expect(viewer.page.locator("#problem")).to_contain_text("Not saved")

    with review_server(out) as server:
        viewer = Viewer(tabs(server.address))
        viewer.open("0.dcm")
        viewer.says("The model said: in a bronchus")
        for name in names:
            viewer.open(name)
            viewer.page.keyboard.press("a")
            expect(viewer.page.locator(".row", has_text=name)).to_contain_text("accepted")
        with viewer.page.expect_download() as download:
            viewer.page.click("#labels")
        download.value.save_as(tmp_path / "downloads/labels.jsonl")
        server.terminate()
        assert server.wait(120) == 0

    labels = read_labels(tmp_path / "downloads/labels.jsonl")
    assert len(labels) == 10 and labels[0].ett_tip == pytest.approx(truth.ett_tip, abs=1)
    assert (out / "results.jsonl").read_bytes() == model_said

    printed = tubeseg("calibrate", tmp_path / "downloads/labels.jsonl", "--out", tmp_path / "site.json").stdout
    assert "the detector's own point" in printed and re.search(r"^good +[1-9]\d* +[1-9]", printed, re.MULTILINE)
    assert Calibration.load(tmp_path / "site.json").films >= 9
    briefly = ("--steps", 1, "--batch-size", 2, "--out", tmp_path / "tuned")
    trained = tubeseg("train", "follower", tmp_path / "downloads/labels.jsonl", *briefly)
    assert "Wrote" in trained.stdout
    scores = json.loads(tubeseg("evaluate", out, tmp_path / "downloads/labels.jsonl", "--json", cwd=tmp_path).stdout)
    assert scores["errors"]["ett_tip"]["mean_mm"] == pytest.approx(6.5, abs=1.5)  # one tip is 65 mm out

    corrected = next(findings for findings in read_corrected(out) if findings.source.endswith("0.dcm"))
    report, first = (pydicom.dcmread(out / findings.files["dicom_sr"]) for findings in (corrected, found))
    numbers = [float(element.value) for element in report.iterall() if element.keyword == "NumericValue"]
    assert any(number == pytest.approx(corrected.assessment().distance_mm, abs=0.1) for number in numbers)
    assert corrected.assessment().distance_mm == pytest.approx(45, abs=8)
    texts = [str(element.value) for element in report.iterall() if element.VR != "SQ"]
    assert first.SOPInstanceUID in texts and "reviewed" in " ".join(texts).lower()
