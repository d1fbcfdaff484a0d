import json
from dataclasses import replace

import numpy as np
import pytest

from builders import save, tubeseg, write_lines
from tubeseg.core import Assessment, Device, Findings, Landmark, Spacing
from tubeseg.core.labels import read_labels
from tubeseg.core.metrics import evaluate
from tubeseg.core.metrics.centerlines import overlap
from tubeseg.core.metrics.pixels import pixel_counts
from tubeseg.core.metrics.statistics import area_under_curve, f_measure, mean_interval, pooled_retrieval, proportion
from tubeseg.core.reports.evaluation import evaluation_tables
from tubeseg.core.support.errors import TubesegWarning

SPACING = Spacing(2, 1)
TUBE = [(0, 50), (50, 50)]


def label(number, tip_row, **more):
    marks = {"ett_tip": {"row": tip_row, "col": 50}, "carina": {"row": 70, "col": 50}}
    return {
        "image": f"{number}.png",
        "shape": [100, 100],
        "spacing_mm": [2, 1],
        "airway_tube": "ett",
        **marks,
        **more,
    }


def result(number, tip_row, verdict):
    distance = (71 - tip_row) * 2
    marks = {"ett_tip": Landmark(tip_row, 0, 0.9), "carina": Landmark(71, 0, 0.8)}
    found = Assessment("ett", verdict, distance, 3, (distance - 5, distance + 5))
    devices = (Device("ett", TUBE),)
    return Findings(
        f"films/{number}.png", None, (100, 100), SPACING, marks, devices, (found,), files={"map": "map.png"}
    ).to_dict()


def test_the_whole_report(tmp_path):
    labels = [
        label(
            0,
            50,
            quality="<b>",
            devices=[{"type": "ett", "centerline": TUBE}, {"type": "drain", "centerline": [(0, 9), (50, 9)]}],
        ),
        label(1, 65, quality="poor"),
        label(2, 62, quality="poor"),
        label(3, 50),
        label(4, 10, age_years=3),
    ]
    unread = Findings("films/3.png", "damaged").to_dict()
    write_lines(
        tmp_path / "results.jsonl",
        [
            result(0, 52, "good"),
            result(1, 65, "too_low"),
            result(2, 58, "good"),
            unread,
            result(4, 60, "good"),
        ],
    )
    save(np.tile(abs(np.arange(100) - 50) <= 5, (100, 1)), tmp_path / "map.png")
    (tmp_path / "reader.csv").write_text("image,verdict\n0.png,too_low\n1.png,good\n2.png,bronchial\n")
    arguments = [
        *(
            "evaluate",
            tmp_path,
            write_lines(tmp_path / "labels.jsonl", labels),
            "--group-by",
            "quality",
            "--out",
            tmp_path,
        ),
        *(
            "--reader",
            tmp_path / "reader.csv",
            "--second-labels",
            write_lines(tmp_path / "b.jsonl", [label(0, 53), label(1, 64)]),
        ),
    ]
    assert "3/4 (75%)" in tubeseg(*arguments).stdout
    report = json.loads((tmp_path / "evaluation.json").read_text())

    tip, carina, distance = report["errors"].values()
    assert (tip["mean_mm"], tip["median_mm"], tip["bias_mm"]) == pytest.approx((4, 4, -4 / 3))
    assert (carina["mean_mm"], distance["mean_mm"], distance["found"]["share"]) == pytest.approx((2, 14 / 3, 0.75))
    assert report["constant_answer_mm"]["distance"] == pytest.approx(13.5)
    assert report["groups"]["poor"]["distance"]["mean_mm"] == 6
    assert report["uncertainty"]["interval_coverage"]["count"] == 2
    assert {name: part["sensitivity"]["share"] for name, part in report["too_low"].items()} == {
        "model": 0.5,
        "reader": 0.5,
        "coupled": 1,
    }
    assert report["too_low"]["coupled"]["false_positive"] == 1
    assert (report["agreement"]["ett_tip"]["mean_mm"], report["agreement"]["ett_tip"]["bias_mm"]) == (4, 2)
    overall = report["centerlines"]["overall"]
    assert [overall[key] for key in ("devices", "precision", "recall", "f")] == pytest.approx([2, 1, 0.5, 0.8125])
    assert [part["f"] for part in report["centerlines"]["by_type"].values()] == [0, 1]
    # The tube covers the 9 columns that lie strictly within 5 mm of it, on 51 rows. The map covers 11 on 100.
    assert report["pixels"]["adaptive"]["precision"] == pytest.approx(9 * 51 / (11 * 100), abs=0.01)
    page = (tmp_path / "evaluation.html").read_text()
    assert page.count("data:image/png") == 3
    assert "&lt;b&gt;" in page
    assert "the labels have: none" in tubeseg(*arguments, "--split", "val", expect=1).stderr
    assert json.loads(tubeseg(*arguments[:3], "--only", "quality=poor,fair", "--json").stdout)["films"]["labelled"] == 2


def test_centerline_tolerance_is_in_millimetres():
    across = Device("ett", [(0, 0), (0, 40)])
    assert overlap([Device("ett", [(1.4, 0), (1.4, 40)])], [across], SPACING).tolist() == [41] * 4
    assert overlap([Device("ett", [(1.6, 0), (1.6, 40)])], [across], SPACING).tolist() == [0, 41, 0, 41]


def test_specks_are_removed_before_pixels_are_counted():
    likelihood = np.zeros((512, 512))
    likelihood[:100, :5] = likelihood[300:305, 300:305] = 100
    counts = pixel_counts(likelihood, likelihood > 0)
    assert counts[-1].tolist() == counts[3].tolist() == [500, 500, 500, 525]
    assert counts[4, 1] == 0


def test_repeated_patients_do_not_narrow_an_interval():
    values = np.repeat(np.arange(10), 20)
    clustered, independent = (np.ptp(mean_interval(values, list(map(str, ids)))) for ids in (values, range(200)))
    assert clustered > 3.5 * independent


def test_scores():
    assert area_under_curve([1, 2], [0, 1]) == 0.875
    assert f_measure(0.8, 0.4) == pytest.approx(0.65)
    assert proportion([True] * 8 + [False] * 2)["interval"] == pytest.approx([0.490, 0.943], abs=0.001)
    pooled = pooled_retrieval([(n, 10, n, 10) for n in range(11)], list("abcdefghijk"))
    assert pooled["f"] == pytest.approx(0.5)
    assert pooled["f_interval"] == pytest.approx([0.5 - 0.187, 0.5 + 0.187], abs=0.02)


def scored(tmp_path, *films):
    """Evaluate pairs of a label's keys and a film's findings, on 400 px films with 1 mm pixels."""
    labels, results = [], []
    for number, (keys, findings) in enumerate(films):
        labels.append({"image": f"{number}.png", "shape": [400, 400], "spacing_mm": 1, **keys})
        spacing = labels[-1]["spacing_mm"] and Spacing(1, 1)
        results.append(replace(findings, source=f"{number}.png", shape=(400, 400), spacing=spacing).to_dict())
    write_lines(tmp_path / "results.jsonl", results)
    report = evaluate(tmp_path, read_labels(write_lines(tmp_path / "labels.jsonl", labels)))
    assert all(len({len(row) for row in rows}) == 1 for _, rows in evaluation_tables(report))
    return json.loads(json.dumps(report, allow_nan=False))


def counts(share):
    return share["count"], share["of"]


def at(row, col=200):
    return {"row": row, "col": col}


def test_short_tips_high_tubes_anatomy_and_views(tmp_path):
    def tube(labelled_row, found_row, verdict):
        keys = {"airway_tube": "ett", "ett_tip": at(labelled_row), "carina": at(150), "landmarks": {"hiatus": at(300)}}
        marks = {"ett_tip": Landmark(found_row, 200), "hiatus": Landmark(found_row + 200, 0)}
        return keys, Findings(landmarks=marks, assessments=(Assessment("ett", verdict, 150 - found_row),))

    report = scored(
        tmp_path,
        *(tube(140, 100, "good"), tube(100, 104, "good"), tube(60, 96, "good"), tube(65, 65, "too_high")),
        ({"view": "lateral"}, Findings(unfit=("a lateral view",))),
        ({"view": "other"}, Findings()),
    )
    tip = report["errors"]["ett_tip"]
    assert (counts(tip["over_10_mm_short"]), counts(tip["over_10_mm_long"])) == ((1, 4), (1, 4))
    assert list(map(counts, report["good_by_depth"].values())) == [(1, 1), (1, 1), (1, 2)]
    assert counts(report["too_high"]["model"]["sensitivity"]) == (1, 2)
    assert report["anatomy"]["hiatus"]["mean_mm"] == pytest.approx((0 + 4 + 4 + 35) / 4)
    assert counts(report["anatomy"]["carina"]["found"]) == (0, 4)
    assert list(map(counts, report["refused"].values())) == [(0, 4), (1, 2), (1, 1), (0, 1)]


def test_each_line_is_paired_with_its_own_trace(tmp_path):
    right, left = [(0, 100), (100, 180), (200, 180)], [(0, 300), (100, 182), (150, 182)]
    labelled = [
        {"type": "venous", "centerline": right, "end": "tip"},
        {"type": "venous", "centerline": left, "end": "tip"},
        {"type": "gastric", "centerline": [(0, 220), (399, 220)], "end": "leaves_film"},
        {"type": "gastric", "centerline": [(0, 20), (300, 20)], "end": "tip"},
    ]
    found = (
        Device("venous", [*left[:2], (130, 182)], end="lost"),
        Device("venous", [*right[:2], (196, 183)], end="tip"),
        Device("venous", [(0, 220), (300, 220)], end="lost"),
    )
    venous, gastric = map(
        scored(tmp_path, ({"devices": labelled}, Findings(devices=found)))["devices"].get, ["venous", "gastric"]
    )
    assert (counts(venous["found"]), counts(venous["false"])) == ((2, 2), (1, 3))
    assert (venous["tip"]["mean_mm"], counts(venous["tip"]["within_10_mm"])) == (12.5, (1, 2))
    assert venous["ends"]["table"] == {"tip": {"lost": 1, "tip": 1}}
    assert gastric["found_as"] == {"missed": 1, "venous": 1}
    assert counts(gastric["tip"]["within_10_mm"]) == (0, 1)


@pytest.mark.parametrize("name", ["venous", "probe"])
def test_verdicts_against_positions_for_a_built_in_and_a_plugins_type(name, tmp_path):
    def line(position, verdict, tip_row=200):
        course = [(40, 150), (100, 175), (tip_row, 175)]
        devices = [{"type": name, "centerline": course, "end": "tip", "position": position}]
        anatomy = {"carina": at(160), "landmarks": {"cavoatrial": at(205, 175)}}
        judged = (Assessment(name, verdict, reasons=("why",), device_id="d1"),) if verdict else ()
        found = (Device(name, course, id="d1"),) if verdict else ()
        return {"devices": devices, **anatomy}, Findings(devices=found, assessments=judged)

    report = scored(
        tmp_path,
        *(line("good", verdict) for verdict in ("good", "good", "too_deep", "indeterminate", None)),
        line("too_deep", "too_deep", 290),
        line("too_deep", "good", 290),
        line("too_deep", "good", 230),
    )
    placed = report["positions"]["by_type"][name]
    assert placed["table"] == {
        "good": {"good": 2, "indeterminate": 1, "missed": 1, "too_deep": 1},
        "too_deep": {"good": 2, "too_deep": 1},
    }
    shares = ("with_a_verdict", "agree", "misplaced_called_good", "well_placed_with_an_alarm")
    assert [counts(placed[share]) for share in shares] == [(6, 8), (3, 6), (2, 3), (1, 5)]
    assert report["verdicts"][name] == {"good": 4, "indeterminate": 1, "too_deep": 2}
    if name == "venous":
        assert counts(placed["on_the_labels_geometry"]["agree"]) == (8, 8)
        misses = report["positions"]["misplaced_but_good"]
        assert [(miss["labelled_mm"], miss["within_15_mm_of_a_limit"]) for miss in misses] == [
            (-85, False),
            (-25, True),
        ]


def test_infants_with_no_spacing_are_scored_within_a_share_of_the_side(tmp_path):
    def infant(shift_px, *more):
        devices = [{"type": "uvc", "centerline": [(399, 200), (200, 200)]}]
        keys = {"spacing_mm": None, "age_years": 0, "airway_tube": "none", "devices": devices}
        return keys, Findings(devices=(Device("uac", [(399, 200 + shift_px), (200, 200 + shift_px)]), *more))

    report = scored(tmp_path, infant(4.6), infant(5.0, Device("ett", [(0, 9), (50, 9)])))
    lines = report["children"]["centerlines"]
    assert lines == report["centerlines_without_spacing"]
    assert (lines["infant_types"]["f"], lines["by_type"]["uvc"]["f"]) == (pytest.approx(0.5), 0)
    assert report["centerlines"]["films"] == 0
    assert counts(report["children"]["presence"]["films"]["no_ett"]["drawn"]) == (1, 2)
    assert report["children"]["devices"]["uvc"]["found_as"] == {"uac": 2}


def test_exported_masks_are_scored_against_labelled_masks(tmp_path):
    columns = np.tile(np.arange(400), (400, 1))
    save(columns < 10, tmp_path / "labelled.png")
    save(columns < 8, tmp_path / "found.png")
    masks = scored(tmp_path, ({"mask": "labelled.png"}, Findings(files={"mask": "found.png"})))["masks"]
    assert (masks["precision"], masks["recall"]) == (1, 0.8)


def test_results_of_two_versions_are_not_mixed_in_silence(tmp_path):
    with pytest.warns(TubesegWarning, match="2 different versions"):
        scored(tmp_path, ({}, Findings(version="1")), ({}, Findings(version="2")))
