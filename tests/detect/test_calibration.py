"""Calibration at a site: its statistics, and which films it may use."""

import json
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest

from builders import intubated, save, tubeseg, write_lines
from tubeseg.core import Landmark, Pipeline, TubesegError
from tubeseg.core.findings import Calibration
from tubeseg.detect.calibration.films import Measurement, measure, usable_films
from tubeseg.detect.calibration.report import lost_verdicts_warning
from tubeseg.detect.calibration.site import fit_site
from tubeseg.detect.weights import shipped
from tubeseg.detect.weights.files import amend_header
from tubeseg.detect.weights.trained_on import HEADER_KEY, fingerprint, is_among

STORED = Calibration(alpha_mm=3, beta_mm=20, gamma=3, interval_factor=2.3)


def site(rng, films, *, bias_mm=0.0, spread=1.0):
    """Films whose errors follow the stored curve, times `spread`. All of the bias is the tip's."""
    confidences = rng.uniform(0.5, 0.95, films)
    errors = bias_mm + spread * rng.laplace(scale=STORED.uncertainty_mm(confidences))
    return [Measurement(f"{n}.dcm", c, e, e) for n, (c, e) in enumerate(zip(confidences, errors, strict=True))]


def coverage(fit, films):
    confidences, errors = np.transpose([(film.confidence, film.error_mm) for film in films])
    return np.mean(abs(errors - fit.bias_mm) <= fit.interval_factor * fit.uncertainty_mm(confidences))


@pytest.mark.parametrize(("films", "sites"), [(9, 100), (20, 60), (60, 15)])
@pytest.mark.parametrize("spread", [1, 2])
def test_the_bias_is_found_and_the_interval_covers_new_films(films, sites, spread):
    rng = np.random.default_rng(0)
    fits = [fit_site(site(rng, films, bias_mm=6, spread=spread), STORED, "w") for _ in range(sites)]
    new_films = site(rng, 1000, bias_mm=6, spread=spread)
    assert np.mean([fit.bias_mm for fit in fits]) == pytest.approx(6, abs=1.5)
    assert 0.87 < np.mean([coverage(fit, new_films) for fit in fits]) < 0.96


def test_a_bias_alone_and_one_blunder_do_not_widen_the_interval_of_twenty_films():
    films = site(np.random.default_rng(0), 20, bias_mm=6, spread=0.3)
    films[0] = replace(films[0], error_mm=70, tip_error_mm=70)
    fit = fit_site(films, STORED, "w")
    assert fit.bias_mm == pytest.approx(6, abs=1)
    assert replace(fit, bias_mm=0, tip_bias_mm=0) == replace(STORED, films=20, detector="w")
    assert (fit.bias_for(tip=False), fit.bias_for(carina=False)) == (0, fit.bias_mm)


def test_only_many_independent_labels_narrow_the_interval():
    films = site(np.random.default_rng(0), 80, spread=0.3)

    def reach_mm(fit):
        return fit.interval_factor * fit.uncertainty_mm(0.8)

    assert reach_mm(fit_site(films, STORED, "w")) < 0.6 * reach_mm(STORED)
    assert reach_mm(fit_site([replace(film, is_own_label=True) for film in films], STORED, "w")) == reach_mm(STORED)


def test_copies_do_not_count_as_films():
    with pytest.raises(TubesegError, match="needs 9 measured tubes or more, and has 3"):
        Calibration.fit([0.8] * 15, [3.0] * 15, films=np.repeat([0, 1, 2], 5))


def test_losing_the_good_verdicts_is_warned_of_with_the_films_to_check():
    films = [Measurement("fine.dcm", 0.9, 1, 1), Measurement("odd.dcm", 0.9, -40, -40)]
    assert "labels of odd.dcm (-40 mm)" in lost_verdicts_warning(films, STORED, Counter(good=12), Counter())
    assert lost_verdicts_warning(films, STORED, Counter(good=12), Counter(good=11)) is None


def test_a_calibration_of_the_first_release_loads(tmp_path):
    record = {
        "format": 1,
        "alpha_mm": 3,
        "beta_mm": 20,
        "gamma": 3,
        "interval_factor": 2.3,
        "films": 9,
        "detector": "w",
    }
    (tmp_path / "site.json").write_text(json.dumps(record))
    assert Calibration.load(tmp_path / "site.json") == replace(STORED, films=9, detector="w")


def test_errors_are_signed_as_the_distance_is():
    film, label = intubated()
    found = {"ett_tip": Landmark(label.ett_tip.row - 10, label.ett_tip.col), "carina": Landmark(*label.carina, 0.7)}
    too_long_mm = pytest.approx(10 * film.spacing.row_mm)
    assert measure(found, film, label) == Measurement("phantom", 0.7, too_long_mm, too_long_mm, is_own_label=True)


def test_a_fingerprint_knows_a_resized_jpeg_and_no_other_film():
    pixels = intubated(seed=0)[0].pixels
    smaller = cv2.resize(np.uint8(255 * pixels), (300, 340), interpolation=cv2.INTER_AREA)
    copy = cv2.imdecode(cv2.imencode(".jpg", smaller)[1], cv2.IMREAD_GRAYSCALE)
    assert is_among(copy, [fingerprint(pixels)])
    assert not any(is_among(intubated(seed=seed)[0].pixels, [fingerprint(pixels)]) for seed in (1, 2, 3))


def test_films_are_left_out_by_reason(tmp_path):
    labels = []
    for seed in range(3):
        film, label = intubated(seed=seed)
        save(film.pixels, tmp_path / f"{seed}.png")
        labels.append(replace(label, image=f"{seed}.png", folder=tmp_path))
    first, second, third = labels
    listed = [
        first,
        second,
        second,
        replace(third, age_years=4),
        replace(third, spacing=None),
        replace(third, carina=None),
    ]
    left_out = Counter()
    used = usable_films(listed, [fingerprint(first.read_film().pixels)], left_out)
    assert [label.image for _, label in used] == ["1.png"]
    assert list(left_out.values()) == [1] * 5


def test_the_command_removes_a_bias_and_skips_a_training_film(tmp_path):
    lines = []
    for number in range(11):
        film, label = intubated(45 + number, seed=number)
        save(film.pixels, tmp_path / f"{number}.png")
        deeper = label.ett_tip._replace(row=label.ett_tip.row + 10 / film.spacing.row_mm)
        lines.append(replace(label, image=f"{number}.png", ett_tip=deeper, age_years=60).to_dict())
    labels = write_lines(tmp_path / "labels.jsonl", lines)
    weights = tmp_path / "detector.safetensors"
    weights.write_bytes(shipped("detector").read_bytes())
    amend_header(weights, "detector", **{HEADER_KEY: [fingerprint(intubated(45, seed=0)[0].pixels)]})

    printed = tubeseg("calibrate", labels, "--weights", weights, "--out", tmp_path / "site.json").stdout
    assert "Left out: 1 that the weights were trained on." in printed and "mm too long" in printed
    assert Calibration.load(tmp_path / "site.json").tip_bias_mm == pytest.approx(10, abs=3)

    film, _ = intubated(46, seed=1)
    assert Pipeline.default(calibration=tmp_path / "site.json")(film).assessment().distance_mm == pytest.approx(
        36, abs=5
    )
