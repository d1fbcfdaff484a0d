"""An output folder of release 0.1.0 opens whole."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest

from batches import contents, results, small_film
from builders import dicom, records, save, write_lines
from tubeseg.core import read_results
from tubeseg.core.folder import OutputFolder

OUT = Path("project/out")
MARKER = {
    "format": 1,
    "stages": ["quick"],
    "weights": {"quick": "87509bd5b743" + "0" * 52},
    "calibration": None,
    "limits": {},
    "versions": {"tubeseg-core": "0.1.0+src"},
    "spacing": None,
}


def first_release_line(source, out, spacing_mm=None):
    """A film's line and outputs, as 0.1.0 left them after ``--export masks``."""
    path = Path(source)
    stem = f"{path.stem}-{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:12]}"
    given = spacing_mm and f"Spacing(row_mm={spacing_mm}, col_mm={spacing_mm}, source='user')"
    stamped = f"(({path.stat().st_size}, {path.stat().st_mtime_ns}), {given}, ['csv', 'masks', 'overlay', 'worklist'])"
    files = {
        "overlay": f"overlays/{stem}.png",
        "thumbnail": f"thumbnails/{stem}.webp",
        "mask": f"masks/{stem}.mask.png",
    }
    for file in files.values():
        save(small_film(), out / file)
    ett = {"verdict": "bronchial", "distance_mm": -10.0, "uncertainty_mm": 5.99, "interval_mm": [-22.9, 2.9]}
    return {
        "format": 1,
        "source": str(source),
        "error": None,
        "shape": [64, 64],
        "spacing": spacing_mm and {"row_mm": spacing_mm, "col_mm": spacing_mm, "source": "user"},
        "landmarks": {
            "ett_tip": {"row": 42.0, "col": 30.0, "confidence": 0.72, "box": [32.0, 20.0, 52.0, 40.0]},
            "carina": {"row": 40.0, "col": 31.0, "confidence": 0.79, "box": [30.0, 21.0, 50.0, 41.0]},
        },
        "devices": [
            {
                "type": "ett",
                "found_by": "catheters",
                "confidence": 0.9,
                "tip": [42.0, 30.0],
                "centerline": [[1.0, 28.0], [42.0, 30.0]],
            }
        ],
        "assessments": [{"device": "ett", **ett, "reasons": []}],
        "evidence": {"ett.landmarks": 0.912},
        "unfit": [],
        "warnings": [],
        "files": files,
        "id": stem,
        "stamp": hashlib.sha256(stamped.encode()).hexdigest()[:12],
    }


@pytest.fixture
def old(analyze, tmp_path):
    """The lines of a folder in which one film was named by a relative path, and one by an absolute."""
    save(small_film(1), Path("project/ward/a.png"))
    save(dicom(small_film(2), PatientID="7", StudyDate="20310317"), Path("project/ward/b.dcm"))
    lines = [
        first_release_line("project/ward/a.png", OUT, 5.0),
        first_release_line(tmp_path / "project/ward/b.dcm", OUT),
    ]
    write_lines(OUT / "results.jsonl", lines)
    (OUT / "tubeseg-run.json").write_text(json.dumps(MARKER))
    return lines


def without_places(line):
    return {key: value for key, value in line.items() if key not in ("source", "stamp")}


@pytest.mark.parametrize("project", ["project", "renamed"])
def test_a_rerun_keeps_every_result_and_output_and_names_their_release(analyze, old, project):
    outputs = contents(OUT)
    Path("project").rename(project)
    out = Path(project, "out")
    save(small_film(3), Path(project, "ward/new.png"))
    shown = analyze(project, "--out", out)
    assert "2 of the results in" in shown
    assert "tubeseg 0.1.0+src" in shown
    lines = records(out)
    assert sorted(lines) == ["a.png", "b.dcm", "new.png"]
    for before, after in zip(old, (lines["a.png"], lines["b.dcm"]), strict=True):
        assert without_places(before).items() <= after.items()
        assert (after["version"], after["weights"]) == ("0.1.0+src", {"quick": "87509bd5b743"})
    assert lines["b.dcm"]["patient"]["order"] == 1
    assert outputs.items() <= contents(out).items()
    assert [found.assessment().verdict for found in read_results(out)].count("bronchial") == 2


def test_it_can_be_read_as_it_is_even_as_a_copy(old):
    shutil.copytree(OUT.parent, "elsewhere/project", copy_function=shutil.copyfile)
    shutil.rmtree("project")
    folder = OutputFolder("elsewhere/project/out")
    assert list(folder.updates()) == old
    assert [folder.read_film(line).shape for line in old] == [(64, 64)] * 2


def test_a_deleted_overlay_is_drawn_from_the_stored_result(analyze, old):
    shutil.rmtree(OUT / "overlays")
    analyze("project/ward", "--out", OUT)
    line = records(OUT)["a.png"]
    assert (line["assessments"], (OUT / line["files"]["overlay"]).exists()) == (old[0]["assessments"], True)


def test_redo_keeps_the_spacing_the_exports_and_the_old_lines(analyze, old):
    analyze("project/ward", "--out", OUT, "--redo")
    line = records(OUT)["a.png"]
    assert (line["id"], line["spacing"], line["landmarks"]["ett_tip"]["row"]) == (old[0]["id"], old[0]["spacing"], 11)
    assert "mask" in line["files"]
    assert [line["assessments"] for line in results(OUT, "superseded.jsonl")] == [line["assessments"] for line in old]


def test_films_that_it_listed_twice_after_a_rename_are_listed_once(analyze, old, tmp_path):
    Path("project").rename("renamed")
    out = Path("renamed/out")
    again = [
        first_release_line("renamed/ward/a.png", out, 5.0),
        first_release_line(tmp_path / "renamed/ward/b.dcm", out),
    ]
    write_lines(out / "results.jsonl", old + again)
    analyze("renamed/ward", "--out", out)
    assert [line["id"] for line in results(out)] == [line["id"] for line in again]


def test_a_copy_with_new_dates_lists_each_film_once_and_overwrites_nothing(analyze, old):
    outputs = contents(OUT)
    for film in Path("project/ward").iterdir():
        os.utime(film, (0, 0))
    assert "given its spacing again" in analyze("project/ward", "--out", OUT, expect=1)
    assert records(OUT)["a.png"]["assessments"] == old[0]["assessments"]
    assert len(results(OUT)) == 2
    assert outputs.items() <= contents(OUT).items()
