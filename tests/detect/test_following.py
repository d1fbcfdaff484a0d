"""The walk along a line, with a stand-in for the network that sees exactly what is bright."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tubeseg.core.findings import Device
from tubeseg.core.geometry import Frame, distances_to, resample
from tubeseg.detect.following import LineFollower, Trail
from tubeseg.detect.linking.completion import Completion
from tubeseg.detect.linking.maps import Maps
from tubeseg.detect.peaks import densest_patch
from tubeseg.detect.strips import draw_line, strip_ahead

ARC = np.stack([60 + 300 * np.sin(np.linspace(0, 2.6, 200)), 500 - 300 * np.cos(np.linspace(0, 2.6, 200))], axis=1)


class Sighted(LineFollower):
    """Lines are grey, and a tip is a white dot."""

    def __init__(self):
        pass

    def _look(self, pixels, views):
        looks = []
        for _, strip in views:
            cells = strip.resize((96, 48))
            seen = cells.apply(pixels, fill=0)
            dot = np.float32(seen > 2)
            course = np.clip(seen, 0, 1)
            looks.append(SimpleNamespace(course=course, tip=dot / max(dot.sum(), 1), to_image=cells.to_source))
        return looks


def followed(line, *, with_tip):
    pixels = draw_line((864, 864), line, 4)
    if with_tip:
        cv2.circle(pixels, np.rint(line[-1, ::-1]).astype(int).tolist(), 3, 5.0, -1)
    return Sighted().follow(pixels, Trail(resample(line, 1)[:50], "gastric"))


@pytest.mark.parametrize(("with_tip", "end"), [(True, "tip"), (False, "lost")])
def test_a_curved_line_is_followed_to_its_end(with_tip, end):
    trail = followed(ARC, with_tip=with_tip)
    assert trail.end == end
    np.testing.assert_allclose(trail.line[-1], ARC[-1], atol=4)
    assert distances_to(trail.line, ARC).max() < 4


def test_a_line_that_runs_off_the_film_says_so():
    trail = followed(np.array([(300.0, 400), (900, 520)]), with_tip=False)
    assert trail.end == "leaves_film"
    assert 850 < trail.line[-1, 0] <= 863


class SightedOnMaps(Sighted):
    """Its film is the picture itself, and lies in the same pixels as the maps."""

    def image(self, film, coarse):
        return film, coarse


@pytest.mark.parametrize("beyond", ["gastric", "venous"])
def test_a_rough_line_that_was_joined_on_past_its_tip_is_brought_back(beyond):
    """What lies beyond is either of another type, or of its own and not to be seen closely."""
    rough = resample(np.array([(5.0, 250), (380, 250)]), 1)
    pixels, likelihood = draw_line((512, 512), rough[:296], 4), draw_line((512, 512), rough, 4)
    cv2.circle(pixels, (250, 300), 3, 5.0, -1)
    is_venous = np.ones((512, 512), np.float32)
    is_venous[302:] = beyond == "venous"
    maps = Maps(likelihood, np.stack([is_venous, 1 - is_venous]), ("venous", "gastric"), Frame.of((512, 512)))
    found = Completion(SightedOnMaps(), pixels, maps)(Device("venous", rough, 0.9))
    assert (found.end, found.tip) == ("tip", pytest.approx((300, 250), abs=3))


def test_a_strip_puts_the_end_of_the_line_at_its_top_heading_down():
    line = np.array([(100.0, 100), (130, 140)])
    np.testing.assert_allclose(strip_ahead(line).to_frame([line[-1], (160, 180)]), [(48, 47.5), (98, 47.5)])


def test_the_densest_patch_beats_a_taller_spike():
    chances = np.zeros((30, 30), np.float32)
    chances[5, 5], chances[20:22, 10:13] = 0.25, 0.125
    place, chance = densest_patch(chances, 3)
    assert (*place, chance) == pytest.approx((20.5, 11, 0.75))
