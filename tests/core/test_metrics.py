import json

import numpy as np
import pytest

from builders import save, tubeseg, write_lines
from tubeseg.core import Assessment, Device, Findings, Landmark, Spacing
from tubeseg.core.metrics.centerlines import overlap
from tubeseg.core.metrics.pixels import pixel_counts
from tubeseg.core.metrics.statistics import area_under_curve, f_measure, mean_interval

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
    assert report["centerlines"]["overall"] == {
        "devices": 2,
        "precision": 1,
        "recall": 0.5,
        "f": pytest.approx(0.8125),
    }
    assert [part["f"] for part in report["centerlines"]["by_type"].values()] == [0, 1]
    assert report["pixels"]["adaptive"]["precision"] == pytest.approx(0.55, abs=0.03)
    page = (tmp_path / "evaluation.html").read_text()
    assert page.count("data:image/png") == 3
    assert "&lt;b&gt;" in page
    assert "the labels have: none" in tubeseg(*arguments, "--split", "val", expect=1).stderr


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
