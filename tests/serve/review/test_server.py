"""The review server without a browser: its guards, edits, storage, outputs and labels."""

import csv
import json

import numpy as np
import pydicom
import pytest

from builders import records, save, tubeseg, write_lines
from review_builders import HOSTILE, marked_dicom, marked_pixels
from tubeseg.core.labels import read_labels
from tubeseg.core.review import ReviewStore, read_corrected
from tubeseg.serve.review.app import create_app
from tubeseg.serve.review.guards import Guards
from tubeseg.serve.review.outputs import OutputUpdater
from tubeseg.serve.review.reviews import Reviews
from tubeseg.serve.review.worklist import Worklist


class Server:
    """The application, with its background work done on request."""

    def __init__(self, out):
        self.reviews, self.guards = Reviews(out), Guards()
        self.outputs = OutputUpdater(self.reviews)
        self.worklist = Worklist(self.reviews, self.outputs.schedule)
        self.worklist.refresh()
        self.client = create_app(self.reviews, self.worklist, self.guards).test_client()
        self.ids = {name: record["id"] for name, record in records(out).items()}

    def get(self, path, **options):
        return self.client.get(f"/{self.guards.token}/{path}", buffered=True, **options)

    def film(self, name):
        return self.get(f"films/{self.ids[name]}").json

    def post(self, name, edit, revision=None, **options):
        body = {"revision": revision or self.film(name)["revision"], "edit": edit}
        return self.client.post(f"/{self.guards.token}/films/{self.ids[name]}", json=body, **options)

    def edit(self, film, action, /, **arguments):
        response = self.post(film, {"action": action, **arguments})
        assert response.status_code == 200, response.text
        return response.json

    def listed(self, query=""):
        names = {film_id: name for name, film_id in self.ids.items()}
        return [names.get(film_id, film_id) for film_id in self.get(f"order?{query}").json]


@pytest.fixture
def server(out):
    return Server(out)


def ett(film):
    return next(verdict["headline"] for verdict in film["verdicts"] if verdict["headline"].startswith("ETT"))


def device(film, kind):
    return next(device for device in film["devices"] if device["type"] == kind)


def table(out):
    with (out / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_address_needs_the_token(server):
    film = server.ids["low.dcm"]
    for path in ("", "static/main.js", "status", "labels.jsonl", f"films/{film}", f"films/{film}/pixels"):
        for start in ("/", "/wrong/", "/é/"):
            assert server.client.get(start + path).status_code == 403
    assert server.get("").status_code == 200


def test_a_ticket_works_once(server):
    ticket = server.guards.new_ticket()
    assert server.client.get(f"/{ticket}/").location == f"/{server.guards.token}/"
    assert server.client.get(f"/{ticket}/").status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "ward.example"},
        {"Host": "localhost.ward.example"},
        {"Origin": "http://ward.example"},
        {"Origin": "http://localhost:8080"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_the_token(server, headers):
    assert server.get("status", headers=headers).status_code in (400, 403)
    assert server.post("low.dcm", {"action": "accept"}, headers=headers).status_code in (400, 403)
    assert server.film("low.dcm")["status"] is None


def test_only_the_runs_own_files_are_served(out):
    (out.parent / "notes.txt").write_text("private")
    lines = records(out)
    film = lines["low.dcm"]["id"]
    (out / f".private/{film}.dcm").write_text("private")
    lines["low.dcm"]["files"] |= {"outside": "../notes.txt", "private": f".private/{film}.dcm"}
    write_lines(out / "results.jsonl", lines.values())
    server = Server(out)

    assert server.get(f"films/{film}/outputs/overlay").data == (out / lines["low.dcm"]["files"]["overlay"]).read_bytes()
    refused = [f"films/{film}/outputs/outside", f"films/{film}/outputs/private", "films/unknown/pixels"]
    for path in (*refused, "static/../app.py", "static/..%2Fapp.py", "results.jsonl"):
        assert server.get(path).status_code == 404, path


def test_no_identifier_reaches_the_page_or_the_corrections(server, out):
    shown = json.dumps(server.edit("low.dcm", "accept")) + server.get(f"rows?id={server.ids['low.dcm']}").text
    stored = "".join(path.read_text() for path in (out / "corrections").glob("*.json"))
    for identifier in ("MRN-4711", "Jane", "20260102"):
        assert identifier not in shown + stored + server.get("labels.jsonl").text


def test_pixels_keep_every_grey_level(server):
    response = server.get(f"films/{server.ids['low.dcm']}/pixels")
    greys = np.frombuffer(response.data, "<u2").reshape(400, 400)
    assert np.array_equal(np.rint(greys / 65535 * 4095), marked_pixels(8))


def test_a_film_that_was_replaced_is_not_shown_under_the_old_findings(server, out):
    save(marked_dicom(60), out.parent / "ward/low.dcm")
    lines = [json.loads(line) for line in (out / ".private/locations.jsonl").read_text().splitlines()]
    write_lines(out / ".private/locations.jsonl", [line | {"path": str(out / "gone")} for line in lines])
    response = Server(out).get(f"films/{server.ids['low.dcm']}/pixels")
    assert (response.status_code, "moved or changed" in response.text) == (400, True)


def test_a_film_that_failed_is_not_decoded_again(server, out, monkeypatch):
    monkeypatch.setattr(server.reviews.folder, "read_film", pytest.fail)
    assert server.get(f"films/{server.ids['damaged.dcm']}/pixels").text == records(out)["damaged.dcm"]["error"]


def test_the_worklist_is_most_urgent_first_and_follows_the_reviews(server):
    assert server.listed()[:3] == ["low.dcm", "high.dcm", "damaged.dcm"]
    assert server.listed("show=alarms") == ["low.dcm", "high.dcm"]
    assert server.listed("search=TOO+high") == ["high.dcm"]

    server.edit("good.dcm", "place_landmark", name="ett_tip", point=[170, 195])
    server.edit("low.dcm", "accept")
    assert server.listed()[:2] == ["good.dcm", "low.dcm"]
    assert server.listed("show=reviewed") == ["good.dcm", "low.dcm"]
    assert "low.dcm" not in server.listed("show=waiting")


def test_the_worklist_survives_damage_and_takes_in_new_lines(server, out):
    low = records(out)["low.dcm"]
    server.edit("high.dcm", "accept")
    (out / f"corrections/{server.ids['high.dcm']}.json").write_text("{")
    with (out / "results.jsonl").open("a") as file:
        file.write(json.dumps(low | {"id": "new", "source": "new.dcm"}) + '\n\n{"id": "half')
    server.worklist.refresh()
    assert server.listed()[:2] == ["new", "low.dcm"]
    assert server.get("status").json["films"] == 6
    assert f"{server.ids['high.dcm']}.json" in server.get(f"films/{server.ids['high.dcm']}").text


def test_the_previous_film_and_what_has_moved(server):
    film = server.film("low.dcm")
    assert film["previous"] == {"id": server.ids["good.dcm"], "caption": "24 h earlier"}
    assert film["changes"] == ["Endotracheal tube has moved 37 ± 6 mm"]
    assert server.get(f"rows?id={film['id']}").json[0]["changes"] == film["changes"][0]
    assert server.edit("low.dcm", "place_landmark", name="ett_tip", point=[117, 200])["changes"] == []


def test_each_edit_is_judged_by_the_rules(server):
    name = "low.dcm"
    moved = server.edit(name, "place_landmark", name="ett_tip", point=[115, 200])
    assert (ett(moved), device(moved, "ett")["centerline"][-1]) == ("ETT depth: good", [115, 200])
    assert ett(server.edit(name, "remove_landmark", name="carina")) == "ETT depth: indeterminate"
    assert ett(server.edit(name, "place_landmark", name="carina", point=[200, 200])) == "ETT depth: too high"

    gone = server.edit(name, "no_tube")
    assert (ett(gone), [device["type"] for device in gone["devices"]]) == ("ETT depth: no tube seen", ["venous"])
    drawn = server.edit(name, "draw_device", type="ett", points=[[0, 200], [155, 200]])
    assert ett(drawn) == "ETT depth: good"
    server.edit(name, "place_landmark", name="ett_tip", point=[150, 200])
    retyped = server.edit(name, "set_type", id=device(drawn, "ett")["id"], type="gastric")
    assert ett(retyped) == "ETT depth: no tube seen"
    assert ett(server.edit(name, "set_fit", fit=False)) == "ETT depth: indeterminate"


def test_lines_are_shortened_lost_and_deleted(server):
    line = device(server.film("good.dcm"), "venous")["id"]
    assert device(server.edit("good.dcm", "set_end", id=line, end="lost"), "venous")["end"] == "lost"
    shorter = device(server.edit("good.dcm", "move_tip", id=line, point=[120, 155]), "venous")
    assert (shorter["centerline"], shorter["end"]) == ([[60, 40], [90, 150], [120, 155]], "tip")
    assert device(server.edit("good.dcm", "move_tip", id=line, point=[399, 155]), "venous")["end"] == "leaves_film"
    assert [device["type"] for device in server.edit("good.dcm", "delete_device", id=line)["devices"]] == ["ett"]


def test_a_spacing_and_an_age_are_given_and_still_checked(server):
    assert ett(server.film(HOSTILE)) == "ETT depth: indeterminate"
    assert "implausible" in server.edit(HOSTILE, "set_spacing", row_mm=10, col_mm=10)["spacing_problem"].lower()
    server.edit(HOSTILE, "set_age", years=50)
    assert ett(server.edit(HOSTILE, "set_spacing", row_mm=1, col_mm=1)) == "ETT depth: good"
    assert ett(server.edit(HOSTILE, "set_age", years=6)) == "ETT depth: indeterminate"


def test_accepting_changes_no_verdict(server):
    for name in ("good.dcm", "low.dcm", HOSTILE):
        before = server.film(name)["verdicts"]
        assert server.edit(name, "accept")["verdicts"] == before


def test_bad_edits_are_refused_and_nothing_is_stored(server, out):
    bad = [
        {"action": "place_landmark", "name": "carina", "point": [400, 10]},
        {"action": "place_landmark", "name": "carina", "point": [float("nan"), 10]},
        {"action": "place_landmark", "name": "spleen", "point": [10, 10]},
        {"action": "place_landmark"},
        {"action": "draw_device", "type": "venous", "points": [[5, 5], [5, 5]]},
        {"action": "draw_device", "type": "hose", "points": [[5, 5], [9, 9]]},
        {"action": "delete_device", "id": "d9"},
        {"action": "set_end", "id": "d1", "end": "frayed"},
        {"action": "set_spacing", "row_mm": 0, "col_mm": -1},
        {"action": "set_age", "years": -1},
        {"action": "undo"},
        {"action": "_with"},
        {"action": []},
    ]
    assert [server.post("low.dcm", edit).status_code for edit in bad] == [400] * len(bad)
    assert server.post("damaged.dcm", {"action": "accept"}).status_code == 400
    assert ReviewStore(out).versions() == {}


def test_undo_redo_and_revert_outlive_the_server_and_leave_the_results_alone(server, out):
    results = (out / "results.jsonl").read_bytes()
    server.edit("low.dcm", "place_landmark", name="ett_tip", point=[115, 200])
    server.edit("low.dcm", "no_tube")
    again = Server(out)
    states = [again.edit("low.dcm", action) for action in ("undo", "revert", "undo", "undo", "redo")]
    assert [(ett(film).partition(": ")[2], film["status"]) for film in states] == [
        ("good", "corrected"),
        ("too low", None),
        ("good", "corrected"),
        ("too low", None),
        ("good", "corrected"),
    ]
    again.outputs.finish()
    assert (out / "results.jsonl").read_bytes() == results


def test_a_corrections_file_of_format_1_opens(server, out):
    corrections = {
        "landmarks": {"ett_tip": [138, 200]},
        "devices": {"r1": {"type": "catheter", "centerline": [[9, 9], [80, 90]], "end": "lost"}},
        "absent": ["venous"],
        "spacing": {"row_mm": 1.1, "col_mm": 1.1, "source": "user"},
        "accepted": True,
    }
    steps = [{"time": "2026-01-02T08:00:00+00:00", "corrections": corrections}]
    stored = {"format": 1, "steps": steps, "steps_done": 1, "revision": 1}
    write_lines(out / f"corrections/{server.ids['high.dcm']}.json", [stored])
    film = server.film("high.dcm")
    assert (film["status"], film["rulers"][0]["label"]) == ("accepted", "24 mm")
    assert [device["type"] for device in film["devices"]] == ["ett", "catheter"]


def test_a_child_in_a_folder_of_the_first_release_gets_no_adult_verdict(tmp_path):
    path = save(marked_dicom(45, PatientAge="012Y"), tmp_path / "child.dcm")
    line = {
        **{"format": 1, "id": "child", "stamp": "0" * 12, "source": str(path), "shape": [400, 400]},
        "spacing": {"row_mm": 1, "col_mm": 1, "source": "PixelSpacing"},
        "evidence": {"ett.landmarks": 0.1},
        "assessments": [{"device": "ett", "verdict": "no_tube"}],
    }
    write_lines(tmp_path / "out/results.jsonl", [line])
    server = Server(tmp_path / "out")
    server.edit("child.dcm", "place_landmark", name="carina", point=[160, 200])
    (verdict,) = server.edit("child.dcm", "place_landmark", name="ett_tip", point=[115, 200])["verdicts"]
    assert verdict["headline"] == "ETT depth: indeterminate" and "child" in verdict["sentences"][-1]


def test_a_second_server_cannot_edit_what_it_has_not_seen(server, out):
    other = Server(out)
    seen = other.film("low.dcm")["revision"]
    server.edit("low.dcm", "no_tube")
    server.edit("low.dcm", "undo")
    assert other.post("low.dcm", {"action": "accept"}, seen).status_code == 409


def test_a_review_stands_when_a_later_run_numbers_the_devices_differently(server, out):
    server.edit("good.dcm", "delete_device", id=device(server.film("good.dcm"), "venous")["id"])
    unreviewed = server.film("low.dcm")["revision"]
    lines = records(out)
    for name in ("good.dcm", "low.dcm"):
        first, second = lines[name]["devices"]
        first["id"], second["id"] = second["id"], first["id"]
    write_lines(out / "results.jsonl", lines.values())

    again = Server(out)
    assert [device["type"] for device in again.film("good.dcm")["devices"]] == ["ett"]
    assert len(again.edit("good.dcm", "revert")["devices"]) == 2
    assert again.post("low.dcm", {"action": "delete_device", "id": "d1"}, unreviewed).status_code == 409


def test_outputs_show_the_review_after_a_kill_and_after_a_rerun(server, out, analyze_marked):
    before = records(out)["low.dcm"]["files"]
    overlay = (out / before["overlay"]).read_bytes()
    server.edit("low.dcm", "place_landmark", name="ett_tip", point=[115, 200])
    Server(out).outputs.finish()  # the first server never wrote them

    def check():
        low = next(findings for findings in read_corrected(out) if findings.source.endswith("low.dcm"))
        assert (low.reviewed, low.assessment().verdict, low.assessment().distance_mm) == (True, "good", 45)
        assert (out / low.files["overlay"]).read_bytes() != overlay
        rows = [row for row in table(out) if row["source"].endswith("low.dcm")]
        assert "good" in rows[0].values() and rows[0]["reviewed"] == "yes"
        assert records(out)["low.dcm"]["assessments"][0]["verdict"] == "too_low"
        return low.files

    files = check()
    report, earlier = (pydicom.dcmread(out / listed["dicom_sr"]) for listed in (files, before))
    assert earlier.SOPInstanceUID in str(report.PredecessorDocumentsSequence[0])

    analyze_marked(out.parent, "--export", "masks")
    assert check()["dicom_sr"] == files["dicom_sr"]
    exports = sorted((out / "dicom").iterdir())
    Server(out).outputs.finish()
    assert sorted((out / "dicom").iterdir()) == exports


def test_outputs_that_cannot_be_written_are_named_and_tried_again(server, out, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    server.edit("low.dcm", "no_tube")
    with monkeypatch.context() as patch:
        patch.setattr("tubeseg.serve.review.outputs.write_film", full_disk)
        server.outputs.finish()
    assert "No space left" in server.film("low.dcm")["warnings"][0]
    Server(out).outputs.finish()
    assert server.film("low.dcm")["warnings"] == []


def test_labels_hold_only_what_the_reviewer_vouched_for(server, out):
    assert server.get("labels.jsonl").status_code == 400
    server.edit("good.dcm", "accept")
    server.edit("low.dcm", "place_landmark", name="ett_tip", point=[115, 200])
    server.edit("high.dcm", "no_tube")
    server.edit("high.dcm", "accept")
    server.edit(HOSTILE, "set_fit", fit=False)

    path = out.parent / "labels/site.jsonl"
    assert "2 accepted" in tubeseg("export-labels", out, "--out", path).stdout
    good, high, low = read_labels(path)
    assert (good.image, good.ett_tip, good.carina, len(good.devices)) == ("../ward/good.dcm", (115, 200), (160, 200), 2)
    assert (low.airway_tube, low.ett_tip, low.carina, low.devices) == ("ett", (115, 200), None, None)
    assert (high.airway_tube, high.ett_tip, [device.type for device in high.devices]) == ("none", None, ["venous"])
    assert good.patient == low.patient is not None

    download = out.parent / "elsewhere/labels.jsonl"
    write_lines(download, map(json.loads, server.get("labels.jsonl").text.splitlines()))
    assert [label.read_film().shape for label in read_labels(download)] == [(400, 400)] * 3
    assert "exists" in tubeseg("export-labels", out, "--out", path, expect=2).stderr
    assert "own files" in tubeseg("export-labels", out, "--out", out / "results.jsonl", "--overwrite", expect=2).stderr


def test_a_folder_with_no_results_is_refused(tmp_path):
    assert "no results.jsonl" in tubeseg("review", tmp_path, expect=2).stderr
