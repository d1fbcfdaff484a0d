import numpy as np
import pytest

from builders import write_lines
from tubeseg.core import Device, Findings, Spacing, TubesegError, read_results
from tubeseg.core.findings import Calibration

FORMAT_1 = {
    "format": 1, "source": "ward/bed4.dcm", "error": None, "shape": [2544, 3056],
    "spacing": {"row_mm": 0.139, "col_mm": 0.14, "source": "ImagerPixelSpacing"},
    "landmarks": {"ett_tip": {"row": 702.4, "col": 1511.0, "confidence": 0.91}},
    "devices": [{"type": "ett", "found_by": "ridge", "confidence": 0.91,
                 "centerline": [[0.0, 1560.3], [702.4, 1511.0]]}],
    "assessments": [{"device": "ett", "verdict": "good", "distance_mm": 41.9, "uncertainty_mm": 6.1,
                     "interval_mm": [29.0, 54.8], "reasons": []}],
}  # fmt: skip


def test_format_1_opens_whole_and_round_trips(tmp_path):
    (findings,) = read_results(write_lines(tmp_path / "results.jsonl", [FORMAT_1]))
    assert findings.spacing == Spacing(0.139, 0.14, "ImagerPixelSpacing")
    assert findings.devices[0].tip == findings.landmarks["ett_tip"].point == (702.4, 1511)
    assert findings.to_dict()["assessments"][0].items() >= FORMAT_1["assessments"][0].items()
    assert Findings.from_dict(findings.to_dict()) == findings


def test_a_later_format_is_refused_with_its_line(tmp_path):
    with pytest.raises(TubesegError, match="line 2: format 2"):
        list(read_results(write_lines(tmp_path / "r.jsonl", [FORMAT_1, FORMAT_1 | {"format": 2}])))


def test_a_device_that_two_stages_found_is_listed_once():
    def line(kind, col, by):
        return Device(kind, [(0, col), (200, col)], found_by=by)

    first = Findings(shape=(512, 512)).with_devices(
        [line("ett", 250, "a"), line("venous", 100, "a"), line("venous", 300, "a")]
    )
    both = first.with_devices([line("ett", 255, "b"), line("venous", 102, "b"), line("gastric", 255, "b")])
    assert [(d.type, d.found_by) for d in both.devices] == [
        ("venous", "a"),
        ("ett", "b"),
        ("venous", "b"),
        ("gastric", "b"),
    ]


def test_calibration_recovers_the_curve_and_covers_new_errors(tmp_path):
    rng, truth = np.random.default_rng(0), Calibration(2, 30, 4, 1)
    confidence = rng.random((2, 3000))
    errors = rng.laplace(0, truth.uncertainty_mm(confidence))
    fit = Calibration.fit(confidence[0], errors[0])
    span = np.linspace(0, 1, 5)
    np.testing.assert_allclose(fit.uncertainty_mm(span), truth.uncertainty_mm(span), rtol=0.15)
    assert np.mean(abs(errors[1]) <= fit.interval_factor * fit.uncertainty_mm(confidence[1])) == pytest.approx(
        0.9, abs=0.02
    )
    fit.save(tmp_path / "site.json")
    assert Calibration.load(tmp_path / "site.json") == fit


def test_calibration_needs_enough_films():
    with pytest.raises(TubesegError, match="9 measured tubes"):
        Calibration.fit([0.5] * 8, [3] * 8)


def test_unknown_keys_survive_at_every_level():
    record = FORMAT_1 | {"id": "x", "patient": {"order": 2}}
    for part in ("devices", "assessments"):
        record[part] = [record[part][0] | {"later": 1}]
    record["landmarks"] = {"ett_tip": record["landmarks"]["ett_tip"] | {"later": 1}}
    written = Findings.from_dict(Findings.from_dict(record).to_dict()).to_dict()
    assert (written["id"], written["patient"]) == ("x", {"order": 2})
    assert written["devices"][0]["later"] == written["assessments"][0]["later"] == 1
    assert written["landmarks"]["ett_tip"]["later"] == 1


def test_lines_that_declare_nothing_still_sort_by_urgency():
    names = ["bronchial", "too_low", "a_plugins_own", "indeterminate", "good", "no_tube"]
    lines = [FORMAT_1 | {"assessments": [{"device": "ett", "verdict": name, "reasons": ["x"]}]} for name in names[::-1]]
    found = sorted((Findings.from_dict(line).assessment() for line in lines), key=lambda found: found.rank)
    assert [assessment.verdict for assessment in found] == names
