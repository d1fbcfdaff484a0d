"""No run loses an output or what a result knows, and a film is listed once wherever it moves."""

import csv
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydicom import dcmread

from batches import contents, installed_again, results, small_film, ward
from builders import dicom, install_plugin, records, save
from tubeseg.core import Corrections, Findings, Point, TubesegError
from tubeseg.core.batch.ages import parse_age
from tubeseg.core.folder import OutputFolder
from tubeseg.core.plugins import StageSpec, installed
from tubeseg.core.review import History, ReviewStore

OUT = Path("out")


def table(text, path="table.csv"):
    Path(path).write_text(text)
    return "--spacing-table", path


def sources(out=OUT):
    return sorted(Path(line["source"]).as_posix() for line in results(out))


def test_outputs_are_known_by_record_and_not_by_the_shape_of_a_name(analyze):
    folder = ward(Path("ward"), ["bed/a.png"])
    analyze(folder, "--out", folder, "--export", "masks")
    new = ["bed/CXR-202601041230.jpg", "bed/6f1c2a9e-3b7d-4c58-9a41-0123456789ab.png", "overlays/mine-0123456789ab.png"]
    ward(folder, new)
    shown = analyze(folder, "--out", folder)
    assert sources(folder) == sorted(f"ward/{name}" for name in ["bed/a.png", *new])
    assert "Skipped" not in shown
    analyze(folder / "overlays", "--out", "other")
    assert sources(Path("other")) == [f"ward/{new[2]}"]


def test_the_outputs_of_a_film_whose_line_was_never_written_are_not_films(analyze):
    folder = ward(Path("ward"), ["a.png"])
    analyze(folder, "--out", folder)
    (folder / "results.jsonl").write_text("")
    analyze(folder, "--out", folder)
    assert sources(folder) == ["ward/a.png"]


def test_everything_that_is_skipped_is_named(analyze):
    folder = ward(Path("ward"), ["a.png", ".b.png", ".old/c.png", "d.bmp"])
    shown = analyze(folder, "--out", OUT)
    assert all(f"Skipped {folder / name}: " in shown for name in (".b.png", ".old", "d.bmp"))
    for number in range(30):
        (folder / f"note{number}.txt").touch()
    assert "13 more" in analyze(folder, "--out", OUT)
    assert (OUT / "tubeseg-skipped.txt").read_text().count("Skipped") == 33
    assert "e.bmp" in analyze(ward(Path("none"), ["e.bmp"]), "--out", OUT, expect=2)


def test_a_rerun_with_fewer_options_keeps_exports_spacings_and_ages(analyze):
    folder = ward(Path("ward"), ["a.dcm", "b.png"])
    analyze(folder, "--out", OUT, "--export", "dicom", "--export", "masks", *table("image,mm,age\na,5,61\nb,5,\n"))
    before = results(OUT), contents(OUT)
    assert any(name.startswith("dicom/") for name in before[1])
    assert "2 done in an earlier run" in analyze(folder, "--out", OUT)
    analyze(folder, "--out", OUT, *table("image,mm\nb,5\n"))
    assert (results(OUT), contents(OUT)) == before


def test_an_option_for_every_film_does_not_replace_what_a_table_gave_one(analyze):
    folder = ward(Path("ward"), ["a.png", "b.png"])
    analyze(folder, "--out", OUT, "--spacing", 4, "--age", 50, *table("image,mm,age\na,5,2\n"))
    analyze(folder, "--out", OUT, "--spacing", 4, "--age", 60)
    given = {name: (line["spacing"]["row_mm"], line["given_age_years"]) for name, line in records(OUT).items()}
    assert given == {"a.png": (5, 2), "b.png": (4, 60)}


def test_a_table_may_give_ages_alone(analyze):
    analyze(ward(Path("ward"), ["a.dcm"]), "--out", OUT, *table("image,age_months\na,6\n"))
    assert results(OUT)[0]["given_age_years"] == 0.5


def test_a_stage_that_fails_is_tried_again_and_never_spoils_a_whole_result(analyze, monkeypatch):
    def run(film, findings):
        if Path("broken").exists():
            raise RuntimeError
        return findings

    shaky = SimpleNamespace(name="shaky", needs=(), gives=(), run=run)
    spec = StageSpec(name="shaky", load=lambda options: shaky, order=None)
    monkeypatch.setitem(installed().stages, "shaky", spec)
    monkeypatch.setitem(installed().owners, ("stages", "shaky"), "quick-stage")
    command = (ward(Path("ward"), ["a.png"]), "--out", OUT, "--stages", "quick,shaky")
    Path("broken").touch()
    analyze(*command, expect=1)
    Path("broken").unlink()
    analyze(*command)
    before = results(OUT), contents(OUT)
    assert before[0][0]["failed_stages"] == {}
    Path("broken").touch()
    assert "earlier result is kept" in analyze(*command, "--age", 3, expect=1)
    assert (results(OUT), contents(OUT)) == before


def test_a_new_spacing_or_export_adds_to_a_result(analyze):
    folder = ward(Path("ward"), ["a.dcm"])
    analyze(folder, "--out", OUT, "--export", "dicom", "--age", "40")
    (first,), exported = results(OUT), contents(OUT)
    analyze(folder, "--out", OUT, "--export", "masks")
    assert exported.items() < contents(OUT).items()
    analyze(folder, "--out", OUT, *table("image,mm\na,5\n"))
    (last,) = results(OUT)
    assert (last["id"], last["spacing"]["row_mm"], last["given_age_years"]) == (first["id"], 5, 40)
    assert {"mask", *first["files"]} <= set(last["files"])
    assert [line["spacing"] for line in results(OUT, "superseded.jsonl")] == [None]


@pytest.mark.parametrize("mishap", ["away", "folder away", "truncated", "emptied"])
def test_a_film_that_cannot_be_read_for_the_moment_keeps_its_result(analyze, mishap):
    film = ward(Path("ward"), ["a.png"]) / "a.png"
    analyze("ward", "--out", OUT)
    before, whole = (results(OUT), contents(OUT)), film.read_bytes()
    if "away" in mishap:
        shutil.rmtree("ward")
    else:
        film.write_bytes(whole[: 100 if mishap == "truncated" else 0])
    assert "kept" in analyze("ward" if mishap == "folder away" else film, "--out", OUT, expect=1)
    assert (results(OUT), contents(OUT)) == before
    film.parent.mkdir(exist_ok=True)
    film.write_bytes(whole)
    assert "1 done in an earlier run" in analyze("ward", "--out", OUT)
    assert results(OUT) == before[0]


def test_a_folder_that_was_missing_leaves_no_failure_behind(analyze):
    analyze("ward", "--out", OUT, expect=1)
    analyze(ward(Path("ward"), ["a.png"]), "--out", OUT)
    assert sources() == ["ward/a.png"]


def test_another_film_under_an_old_name_overwrites_nothing_and_inherits_no_spacing(analyze):
    folder = ward(Path("ward"), ["a.png"])
    analyze(folder, "--out", OUT, *table("image,mm\na,5\n"))
    first, pictures = results(OUT), contents(OUT)
    status = (folder / "a.png").stat()
    save(small_film(7), folder / "a.png")
    os.utime(folder / "a.png", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "given its spacing again" in analyze(folder, "--out", OUT, expect=1)
    assert results(OUT) == first
    analyze(folder, "--out", OUT, *table("image,mm\na,4\n"))
    (second,) = results(OUT)
    assert (second["landmarks"]["ett_tip"]["row"], results(OUT, "superseded.jsonl")) == (17, first)
    assert pictures.items() < contents(OUT).items()


def copy_with_new_dates(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile)


def forget_locations_and_move(source, target):
    shutil.rmtree("project/out/.private")
    shutil.move(source, target)


@pytest.mark.parametrize(
    ("move", "source", "target", "films", "out"),
    [
        (shutil.move, "project", "renamed", "renamed/ward", "renamed/out"),
        (copy_with_new_dates, "project", "copy", "copy/ward", "copy/out"),
        (shutil.move, "project/ward", "elsewhere", "elsewhere", "project/out"),
        (shutil.move, "project/out", "elsewhere", "project/ward", "elsewhere"),
        (shutil.move, "project/ward/bed1/x.png", "project/ward/y.png", "project/ward", "project/out"),
        (forget_locations_and_move, "project", "shared", "shared/ward", "shared/out"),
    ],
)
def test_a_film_is_listed_once_wherever_it_moves(analyze, tmp_path, move, source, target, films, out):
    folder = ward(tmp_path / "project/ward", ["bed1/x.png", "bed2/x.png"])
    shutil.copy(folder / "bed2/x.png", folder / "twin.png")
    (folder / "empty.png").touch()
    analyze(folder, "--out", "project/out", *table("image,mm\nbed2/x.png,5\n"), expect=1)
    before = {line["id"]: line["spacing"] for line in results(Path("project/out"))}
    move(source, target)
    assert "3 done in an earlier run" in analyze(films, "--out", out, expect=1)
    after = results(Path(out))
    assert (len(after), {line["id"]: line["spacing"] for line in after}) == (4, before)
    assert [Path(line["source"]).parent.name for line in after if line["spacing"]] == ["bed2"]
    assert all(OutputFolder(out).film_path(line) == Path(line["source"]).resolve() for line in after)
    assert all(Path(line["source"]).resolve().is_relative_to(tmp_path / films) for line in after)


def test_films_that_swap_names_keep_their_own_results(analyze):
    folder = ward(Path("ward"), ["a.dcm", "b.dcm"])
    analyze(folder, "--out", OUT)
    before = records(OUT)
    for old, new in ("ac", "ba", "cb"):
        (folder / f"{old}.dcm").rename(folder / f"{new}.dcm")
    assert "2 done in an earlier run" in analyze(folder, "--out", OUT)
    assert (records(OUT)["a.dcm"]["id"], records(OUT)["b.dcm"]["id"]) == (before["b.dcm"]["id"], before["a.dcm"]["id"])


def test_namesakes_from_two_working_folders_stay_apart(analyze, tmp_path, monkeypatch):
    ward(tmp_path, ["bed1/chest.png", "bed2/chest.png"])
    for bed in ("bed1", "bed2", "bed1", "bed2"):
        monkeypatch.chdir(tmp_path / bed)
        analyze(".", "--out", "../out")
    assert sources(tmp_path / OUT) == ["bed2/chest.png", "chest.png"]


@pytest.mark.parametrize(
    ("place", "row", "applies"),
    [
        ("..", "bed1/chest.png", False),
        ("..", "bed1\\chest", False),
        ("..", "gone/bed2/chest.png", False),
        ("../bed1", "chest.png", False),
        ("..", "bed2/chest.png", True),
        ("../bed1", "bed2\\chest", True),
        ("..", "chest.png", True),
    ],
)
def test_a_film_takes_only_its_own_row(analyze, tmp_path, monkeypatch, place, row, applies):
    ward(tmp_path, ["bed1/chest.png", "bed2/chest.png"])
    monkeypatch.chdir(tmp_path / "bed2")
    shown = analyze(".", "--out", "../out", *table(f"image,mm\n{row},5\n", f"{place}/table.csv"))
    assert bool(results(tmp_path / OUT)[0]["spacing"]) == applies
    assert ("no film matches" in shown) != applies


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"\n" + text.replace(b"\n", b"\n \n"),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.rstrip(),
        lambda text: text[:-40],
        lambda text: text[30:],
        lambda text: text + text,
        lambda text: text + b"[1]\n\0\0\0",
    ],
)
def test_a_damaged_results_file_is_carried_on(analyze, damage):
    folder = ward(Path("ward"), ["a.png", "b.png"])
    analyze(folder, "--out", OUT)
    before = records(OUT)
    (OUT / "results.jsonl").write_bytes(damage((OUT / "results.jsonl").read_bytes()))
    analyze(ward(folder, ["c.png"]), "--out", OUT)
    after = [json.loads(line) for line in (OUT / "results.jsonl").read_bytes().splitlines() if line.strip()]
    assert len(after) == 3
    assert all(line in after for line in before.values())


@pytest.mark.parametrize("deleted", ["overlays", "thumbnails", "masks", "dicom"])
def test_a_deleted_output_is_made_again(analyze, deleted):
    folder = ward(Path("ward"), ["a.dcm"])
    analyze(folder, "--out", OUT, "--export", "masks", "--export", "dicom")
    before = results(OUT), set(contents(OUT))
    shutil.rmtree(OUT / deleted)
    (OUT / "results.csv").unlink()
    analyze(folder, "--out", OUT)
    assert (results(OUT), set(contents(OUT))) == before
    assert (OUT / "results.csv").exists()


FLAKY_WRITER = """
from pathlib import Path
from types import SimpleNamespace
from tubeseg.core import hookimpl
from tubeseg.core.plugins import Writer

def write(film, findings, out, stem):
    if Path("broken").exists():
        raise ValueError("Doe^Jane")
    (out / f"{stem}.txt").write_text(findings.source)
    return {"note": out / f"{stem}.txt"}

@hookimpl
def tubeseg_writers():
    return [Writer(name="note", film=write)]
"""


def test_an_export_that_failed_is_tried_again_unasked(analyze, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(install_plugin(tmp_path / "plugins", "flaky-writer", FLAKY_WRITER))
    with installed_again():
        Path("broken").touch()
        shown = analyze(ward(Path("ward"), ["a.png"]), "--out", OUT, "--export", "note", expect=1)
        assert "the note writer failed" in shown
        assert "Jane" not in shown
        Path("broken").unlink()
        analyze("ward", "--out", OUT)
    (line,) = results(OUT)
    assert (line["warnings"], (OUT / line["files"]["note"]).exists()) == ([], True)


def test_results_of_two_releases_are_named_and_never_mix_silently(analyze, monkeypatch):
    def releases():
        return {name: line["packages"]["quick-stage"] for name, line in records(OUT).items()}

    assert "another version" not in analyze(ward(Path("ward"), ["a.png"]), "--out", OUT)
    monkeypatch.setitem(installed().versions, "quick-stage", "2.0")
    ward(Path("ward"), ["a.png", "b.png"])
    for _ in range(2):
        assert "1 of the results in" in analyze("ward", "--out", OUT)
        assert releases() == {"a.png": "1.0", "b.png": "2.0"}
    assert "another version" not in analyze("ward", "--out", OUT, "--redo")
    assert releases() == {"a.png": "2.0", "b.png": "2.0"}
    assert [line["packages"]["quick-stage"] for line in results(OUT, "superseded.jsonl")] == ["1.0"]


def test_a_reader_follows_appends_and_rewrites_and_finds_films_after_a_move(analyze):
    analyze(ward(Path("project/ward"), ["a.png"]), "--out", "project/out", "--age", "2")
    Path("project").rename("moved")
    out = Path("moved/out")
    folder = OutputFolder(out)
    (first,) = folder.updates()
    assert folder.read_film(first).age_years == 2
    line = json.dumps({**first, "id": "other"}).encode() + b"\n"
    with (out / "results.jsonl").open("ab", buffering=0) as file:
        file.write(line[:50])
        assert (list(folder.updates()), folder.get("other")) == ([], None)
        file.write(line[50:])
    assert [record["id"] for record in folder.updates()] == ["other"]
    analyze("moved/ward", "--out", out, "--age", "3")
    assert (len(list(folder.updates())), folder.get(first["id"])["given_age_years"]) == (2, 3)
    save(small_film(9), Path("moved/ward/a.png"))
    with pytest.raises(TubesegError, match="moved or changed"):
        folder.read_film(first)


@pytest.mark.parametrize(
    ("text", "years"), [("62", 62), ("0,5", 0.5), ("018M", 1.5), ("2 weeks", 14 / 365.25), ("3d", 3 / 365.25), ("0", 0)]
)
def test_ages_as_people_write_them(text, years):
    assert parse_age(text) == pytest.approx(years)


@pytest.mark.parametrize("text", ["-1", "200", "nan", "3 minutes", "adult", ""])
def test_what_is_not_an_age_is_refused(analyze, text):
    assert "is not an age" in analyze(ward(Path("ward"), ["a.png"]), "--out", OUT, "--age", text, expect=2)


def test_the_tables_age_comes_before_the_option_and_both_before_the_header(analyze):
    ward(Path("ward"), ["a.png", "b.png"])
    save(dicom(small_film(), PatientAge="060Y"), Path("ward/c.dcm"))
    analyze("ward", "--out", OUT, "--age", "6m", *table("Image;mm;Age (days)\na;5;0\nb;5;n/a\n"))
    folder = OutputFolder(OUT)
    assert {name: folder.read_film(line).age_years for name, line in records(OUT).items()} == {
        "a.png": 0,
        "b.png": 0.5,
        "c.dcm": 0.5,
    }
    assert "line 2: 'old'" in analyze("ward", "--out", OUT, *table("image,mm,age\na,5,old\n"), expect=2)


def test_reruns_go_on_showing_a_reviewers_correction_and_keep_the_models_result(analyze):
    folder = ward(Path("ward"), ["a.dcm"])
    analyze(folder, "--out", OUT, "--spacing", 5)
    (line,) = results(OUT)
    uncorrected = (OUT / line["files"]["overlay"]).read_bytes()
    history = History().after(Corrections(landmarks={"ett_tip": Point(45, 30)}), Findings.from_dict(line))
    ReviewStore(OUT).write(line["id"], history)
    shutil.rmtree(OUT / "overlays")
    for more in ([], ["--export", "dicom"], ["--age", 50]):
        analyze(folder, "--out", OUT, "--spacing", 5, *more)
        assert (OUT / line["files"]["overlay"]).read_bytes() != uncorrected
        assert results(OUT)[0]["landmarks"] == line["landmarks"]
        (row,) = csv.DictReader((OUT / "results.csv").read_text("utf-8-sig").splitlines())
        assert (row["reviewed"], float(row["distance_mm"])) == ("yes", -25)
        assert ReviewStore(OUT).read(line["id"]).corrections == history.corrections
    assert "reviewed" in dcmread(OUT / results(OUT)[0]["files"]["dicom_sr"]).SeriesDescription
