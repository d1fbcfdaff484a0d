"""Each course, measured on what was drawn and against the background's own landmarks."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tubeseg.core import Point, Radiograph, TubesegError
from tubeseg.core.geometry import arc_lengths, distances_to, resample
from tubeseg.synth import Synthesizer, labelled_phantom

PLAIN = Synthesizer(distractors=False)
SEEDS = range(12)
FLAT = Radiograph(np.pad(np.full((598, 598), 0.4), 1, constant_values=(0, 1)), 0.8)
CARINA = Point(210, 300)
# Two patients, in millimetres from the carina: one with low domes, and one with high domes and a shifted hiatus.
PATIENTS = (
    {"right_dome": (140, -85), "left_dome": (150, 90), "hiatus": (165, 20), "cavoatrial": (58, -22)},
    {"right_dome": (60, -80), "left_dome": (80, 95), "hiatus": (98, 44), "cavoatrial": (22, -34)},
)


def drawn(kind, seed, **options):
    """The device, its line in millimetres from the carina, and the landmarks likewise."""
    marks = PATIENTS[seed % 2]
    landmarks = {name: Point(*(np.divide(mm, 0.8) + CARINA)) for name, mm in marks.items()}
    rng = np.random.default_rng(seed)
    (device,) = PLAIN(
        FLAT, rng=rng, carina=CARINA, landmarks=landmarks, devices=[kind], options={kind: options}
    ).devices
    return device, resample((device.centerline - CARINA) * 0.8, 1), marks


def past(line, point):
    """The length of `line` beyond where it comes nearest to `point`."""
    along = arc_lengths(line)
    return along[-1] - along[np.linalg.norm(line - point, axis=1).argmin()]


@pytest.mark.parametrize("seed", SEEDS)
def test_gastric_positions(seed):
    device, line, marks = drawn("gastric", seed, position="good")
    assert (device.end, device.position) == ("tip", "good")
    assert distances_to(np.array([marks["hiatus"]]), line) < 15
    assert past(line, marks["hiatus"]) > 50
    assert line[-1, 0] > marks["left_dome"][0]

    device, line, marks = drawn("gastric", seed, position="too_short")
    assert (device.end, device.position) == ("tip", "too_short")
    assert past(line, marks["hiatus"]) < 50

    device, line, marks = drawn("gastric", seed, position="coiled")
    assert device.position == "coiled"
    assert line[-1, 0] + 30 < line[:, 0].max() < marks["hiatus"][0]

    device, line, marks = drawn("gastric", seed, position="tip_not_seen")
    assert device.position == "tip_not_seen"
    assert device.end in ("lost", "leaves_film")
    assert line[:, 0].max() > marks["hiatus"][0]

    for side, sign in (("left", 1), ("right", -1)):
        device, line, _ = drawn("gastric", seed, position="airway", side=side)
        assert device.position == "airway"
        assert distances_to(np.zeros((1, 2)), line) < 15
        assert sign * line[-1, 1] > 18


@pytest.mark.parametrize("seed", SEEDS)
def test_venous_positions(seed):
    def tip(position, **options):
        device, line, marks = drawn("venous", seed, position=position, **options)
        assert device.position == position
        return line[-1], line, marks["cavoatrial"]

    (down, left), _, junction = tip("good")
    assert -30 < down < junction[0] + 20
    assert abs(left - junction[1]) < 25
    (down, _), _, junction = tip("too_deep")
    assert down > junction[0] + 20
    assert tip("too_short", route="neck")[0][0] < -30
    (down, _), line, junction = tip("pulmonary_artery")
    assert line[:, 0].max() > max(junction[0], down) + 35
    assert line[line[:, 0] > 0, 1].max() > 25
    assert tip("wrong_vessel", vessel="jugular")[0][0] < -90
    assert tip("wrong_vessel", vessel="opposite", side="left")[0][1] < -40
    assert tip("wrong_vessel", vessel="artery", side="right")[0][1] > 10


def test_every_position_is_drawn_unasked():
    def positions(kind):
        recipes = [PLAIN.draw(FLAT, rng=np.random.default_rng(n), carina=CARINA, devices=[kind]) for n in range(80)]
        return {recipe.strokes[0].position for recipe in recipes} - {"indeterminate"}

    assert positions("gastric") == {"good", "tip_not_seen", "too_short", "coiled", "airway"}
    assert positions("venous") == {"good", "too_deep", "too_short", "wrong_vessel", "pulmonary_artery"}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tube_that_leaves_the_film_has_no_tip_and_is_not_good(seed):
    cropped = Radiograph(FLAT.pixels[:395], 0.8)
    options = {"gastric": {"route": "stomach"}}
    (tube,) = PLAIN(
        cropped, rng=np.random.default_rng(seed), carina=CARINA, devices=["gastric"], options=options
    ).devices
    assert (tube.end, tube.position) in (("tip", "good"), ("leaves_film", "tip_not_seen"))
    assert (tube.end == "leaves_film") == (tube.tip.row > 392)


def test_a_feeding_tubes_label_runs_past_its_clear_outlet_to_the_end_of_its_weight():
    choices = {"carina": CARINA, "devices": ["gastric"], "options": {"gastric": {"position": "too_short"}}}
    recipes = (PLAIN.draw(FLAT, rng=np.random.default_rng(seed), **choices) for seed in range(60))
    recipe = next(each for each in recipes if each.strokes[0].tip == "weighted" and each.strokes[0].markings.fading)
    (stroke,), sample = recipe.strokes, PLAIN.render(recipe, FLAT)
    rows, cols = resample(sample.centerlines[0][::-1], 1 / 0.8).round().astype(int).T
    levels = (sample.image - FLAT.pixels)[rows, cols]
    in_outlet = round(np.mean([place for place, share in stroke.markings.fading if share < 1]))
    assert levels[in_outlet] < 0.4 * levels[15]
    assert sample.devices[0].end == "tip"


def brightness_along(seed, **options):
    """What an ETT adds at each millimetre back from its tip, and its sample."""
    options = {"ett": {"distance_mm": 20, "tube": "plain", "stub": False, "fading": False, **options}}
    recipe = PLAIN.draw(FLAT, rng=np.random.default_rng(seed), carina=CARINA, devices=["ett"], options=options)
    peaking = replace(recipe, blend="paper", strokes=(replace(recipe.strokes[0], weight=0.3),))
    sample = PLAIN.render(peaking, FLAT)
    rows, cols = resample(sample.centerlines[0][::-1], 1 / 0.8).round().astype(int).T
    added = sample.image - FLAT.pixels
    return np.max([added[rows, cols + shift] for shift in (-1, 0, 1)], axis=0), sample


@pytest.mark.parametrize("seed", range(4))
def test_the_label_runs_past_a_gap_to_the_end_of_the_stub(seed):
    levels, sample = brightness_along(seed, stub=True)
    ((stub_mm, stripe_stops_mm),) = sample.recipe.strokes[0].markings.gaps_mm
    in_gap = levels[round((stub_mm + stripe_stops_mm) / 2)]
    assert in_gap < 0.6 * min(levels[2], levels[40])
    assert (CARINA.row - sample.tips[0].row) * 0.8 == pytest.approx(20, abs=2)


@pytest.mark.parametrize("seed", range(4))
def test_fading_reinforced_and_double_lumen_tubes(seed):
    fading, sample = brightness_along(seed, fading=True)
    assert sample.devices[0].end == "tip"
    assert fading[2:5].mean() < 0.85 * fading[85:110].mean()

    _, sample = brightness_along(seed, tube="reinforced", stub=True)
    added = (sample.image - FLAT.pixels).sum(axis=1)
    tip_row = round(sample.tips[0].row)
    assert added[tip_row - 60] > 1.5 * added[tip_row - 14]

    widths = brightness_along(seed, tube="double_lumen")[1].device_masks[0].sum(axis=1)
    assert widths[tip_row - 35] < 0.85 * widths[tip_row - 100]


def test_random_tips_reach_far_above_the_carina_and_into_a_bronchus():
    recipes = [PLAIN.draw(FLAT, rng=np.random.default_rng(n), carina=CARINA, devices=["ett"]) for n in range(200)]
    heights = [(CARINA.row - recipe.strokes[0].points[-1][0]) * 0.8 for recipe in recipes]
    assert min(heights) < -20
    assert 130 < max(heights) < 141


@cache
def newborn(seed):
    return labelled_phantom(np.random.default_rng(seed), infant=True)


@pytest.mark.parametrize("seed", range(6))
def test_umbilical_lines_fit_an_abdomen_with_no_carina_or_spacing(seed):
    film, carina, marks = newborn(seed % 2)
    top = int(carina.row) + 20
    marks = {name: Point(row - top, col) for name, (row, col) in marks.items() if name != "cavoatrial"}
    abdomen = Radiograph(film.pixels[top:], age_years=0)
    dome, width = marks["right_dome"].row, marks["left_dome"].col - marks["right_dome"].col

    def line(kind, route):
        options = {kind: {"route": route}}
        sample = PLAIN(abdomen, rng=np.random.default_rng(seed), landmarks=marks, devices=[kind], options=options)
        assert sample.recipe.carina.row < 0
        assert sample.devices[0].position is None
        # What lies on the skin is drawn, and is not in the mask.
        assert ((sample.image - abdomen.pixels) > 0.005).sum() > 1.3 * sample.device_masks[0].sum()
        return resample(sample.centerlines[0], 1)

    vein, artery = line("uvc", "diaphragm"), line("uac", "low")
    assert abs(vein[-1, 0] - dome) < 0.2 * width
    assert 1.1 * width < vein[0, 0] - dome < 2.2 * width
    assert line("uvc", "heart")[-1, 0] < dome < line("uvc", "liver")[-1, 0]
    portal = line("uvc", "portal")
    assert portal[-1, 0] > dome
    assert np.ptp(portal[-25:, 1]) > np.ptp(portal[-25:, 0])
    assert artery[:, 0].max() - dome > 1.7 * width
    assert artery[-1, 0] - dome > 0.6 * width
    assert line("uac", "high")[-1, 0] < marks["hiatus"].row + 0.05 * width


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"options": {"ett": {"distance": 5}}}, "ett has no option 'distance'; it has distance_mm, side"),
        ({"options": {"ett": {"distance_mm": "low"}}}, "distance_mm must be a number"),
        ({"options": {"ett": {"distance_mm": float("nan")}}}, "distance_mm must be a number"),
        ({"options": {"ett": {"stub": "yes"}}}, "stub must be true or false"),
        ({"options": {"ett": {"side": ["left"]}}}, "side must be one of left, right"),
        ({"options": {"ett": 15}}, "must be a mapping"),
        ({"options": ["ett"]}, "options must map"),
        ({"options": {"tube": {}}}, "'tube'"),
        ({"options": {"tracheostomy": {"side": "left"}}}, "it has none"),
        ({"options": {"gastric": {"position": "lung"}}}, "position must be one of good"),
        ({"options": {"gastric": {"position": "good", "route": "lung"}}}, "not both"),
        ({"options": {"venous": {"position": "good", "vessel": "artery"}}}, "wrong_vessel"),
        ({"landmarks": {"hiatus": (1, float("inf"))}}, "hiatus must be a"),
        ({"contrast": 0}, "contrast must be a number"),
        ({"devices": "ett"}, "a list of names"),
    ],
)
def test_a_wrong_choice_is_refused_by_name(choices, message):
    with pytest.raises(TubesegError, match=message):
        PLAIN(FLAT, rng=np.random.default_rng(0), **{"devices": ["ett", "gastric", "venous"], **choices})
