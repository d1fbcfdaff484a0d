from dataclasses import replace

import numpy as np
import pytest

from tubeseg.core.geometry import Frame, distances_to, draw_centerline, resample
from tubeseg.core.plugins import installed
from tubeseg.detect.linking.cutoffs import Cutoffs
from tubeseg.detect.linking.devices import Linker
from tubeseg.detect.linking.maps import Maps
from tubeseg.synth.spline import bspline

TYPES = ("ett", "gastric", "venous", "uvc")


def link(*lines, erase=np.s_[:0], complete=lambda device: device):
    types = np.zeros((len(TYPES), 512, 512), np.uint8)
    for kind, line in lines:
        draw_centerline(types[TYPES.index(kind)], np.array(line, float), width_px=4)
    likelihood = types.max(axis=0) * np.float32(0.999)
    likelihood[erase] *= 0.2
    maps = Maps(likelihood, types.astype(np.float32), TYPES, Frame.of(likelihood.shape))
    return Linker(maps, installed().device_types, Cutoffs(), complete).devices()


def assert_found(lines, **options):
    found = link(*lines, **options)
    assert len(found) == len(lines)
    for kind, line in lines:
        line = np.array(line, float)
        device = min(found, key=lambda device: np.hypot(*(device.tip - line[-1])))
        assert device.type == kind
        np.testing.assert_allclose(device.centerline[[0, -1]], line[[0, -1]], atol=5)
        assert distances_to(resample(line, 2), device.centerline).max() < 4


LOOP = bspline(
    np.array([(5, 250), (200, 250), (400, 260), (420, 400), (280, 400), (300, 200), (330, 120)], float),
    step=3,
)


@pytest.mark.parametrize(
    "lines",
    [
        [("venous", [(20, 20), (260, 270)]), ("venous", [(20, 330), (260, 150)])],
        [("venous", [(10, 200), (280, 270)]), ("venous", [(10, 280), (300, 200)])],
        [("gastric", LOOP)],
        [("ett", [(5, 250), (150, 250)]), ("gastric", [(5, 254), (150, 253), (450, 270)])],
        [("ett", [(5, 250), (150, 250)]), ("gastric", [(160, 251), (450, 255)])],
        [("uvc", [(500, 250), (250, 240)]), ("venous", [(400, 10), (150, 150), (200, 230)])],
        [("venous", [(190, 150), (80, 195), (270, 215)])],
    ],
    ids=["crossing", "shallow crossing", "loop", "side by side", "end to end", "entry to tip", "a port's arch"],
)
def test_each_line_comes_out_whole(lines):
    assert_found(lines)


def test_a_faint_gap_is_bridged():
    assert_found([("gastric", [(5, 250), (450, 300)])], erase=np.s_[200:235])


def ending(end):
    return lambda device: replace(device, end=end)


DOWN = [(5, 250), (300, 260), (420, 330)]


@pytest.mark.parametrize(
    ("first", "end", "rest"),
    [
        (DOWN, "tip", [(412, 345), (300, 370)]),
        (DOWN, "lost", [(400, 378), (330, 440)]),
        ([(5, 250), (300, 260), (510, 300)], "leaves_film", [(510, 400), (400, 430)]),
    ],
    ids=["kink", "gap", "back on to the film"],
)
def test_a_gastric_tube_is_picked_up_again_beyond_its_end(first, end, rest):
    (tube,) = link(("gastric", first), ("gastric", rest), complete=ending(end))
    np.testing.assert_allclose(tube.centerline[[0, -1]], [first[0], rest[-1]], atol=5)


def test_a_second_gastric_tube_is_not_taken_for_the_first_one_coming_back():
    first, second = [(5, 250), (300, 260), (510, 300)], [(510, 400), (330, 275)]

    def on_up_the_first(device):
        is_return = device.centerline[0, 0] > device.centerline[-1, 0]
        line = np.vstack([device.centerline, first[1::-1]]) if is_return else device.centerline
        return replace(device, centerline=line, end="leaves_film")

    tubes = link(("gastric", first), ("gastric", second), complete=on_up_the_first)
    assert all(tube.tip.row > 500 for tube in tubes) and tubes


def test_a_gastric_tip_stands_against_a_piece_straight_ahead():
    lines = ("gastric", [(5, 250), (400, 250)])
    (tube, *_) = link(lines, complete=lambda device: replace(device, centerline=device.centerline[:250], end="tip"))
    assert tube.tip.row < 260


def test_a_venous_line_is_not_joined_to_the_one_beyond_its_tip():
    lines = ("venous", [(20, 20), (250, 230)]), ("venous", [(30, 400), (250, 250)])
    assert len(link(*lines, complete=ending("tip"))) == 2


def test_a_line_that_runs_into_another_does_not_borrow_its_tip():
    def to_shared_tip(device):
        return replace(device, centerline=np.vstack([device.centerline[:-5], (300, 240)]), end="tip")

    lines = ("venous", [(10, 230), (300, 240)]), ("venous", [(100, 20), (150, 160), (220, 228)])
    assert [device.end for device in link(*lines, complete=to_shared_tip)] == ["tip", "lost"]


def test_specks_and_empty_maps_give_nothing():
    assert link() == link(("venous", [(100, 100), (115, 110)])) == []


def test_the_top_of_an_ett_is_not_listed_as_a_gastric_tube():
    tube = np.array([(5.0, 250), (200, 250)])
    pieces = ("gastric", [(5, 250), (60, 250)]), ("ett", [(110, 250), (200, 250)])
    found = link(*pieces, complete=lambda device: replace(device, centerline=tube, end="tip"))
    assert [(device.type, device.end) for device in found] == [("ett", "tip")]


def test_a_tube_that_runs_on_into_a_lung_is_gastric_though_most_of_it_looks_like_an_ett():
    whole = np.array([(5.0, 250), (200, 250), (290, 200)])
    pieces = ("ett", whole[:2]), ("gastric", [(205, 247), whole[2]])
    found = link(*pieces, complete=lambda device: replace(device, centerline=whole, end="tip"))
    assert [device.type for device in found] == ["gastric"]


def test_a_long_line_that_ends_at_a_tip_is_the_surest():
    def confidence(length, end):
        line = ("venous", [(20, 200), (20 + length, 220)])
        return link(line, complete=lambda device: replace(device, end=end))[0].confidence

    assert confidence(300, "tip") > confidence(300, "lost") > confidence(80, "lost")


def test_a_film_has_one_airway_tube():
    assert len(link(("ett", [(5, 250), (150, 250)]), ("ett", [(5, 300), (100, 300)]))) == 1
