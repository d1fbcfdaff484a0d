import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tubeseg.core import CrossSection, Spacing
from tubeseg.core.devices import Markings
from tubeseg.core.geometry import distances_to
from tubeseg.synth.brush import sweep
from tubeseg.synth.recipe import Stroke
from tubeseg.synth.spline import bspline

ROD, STRIPED = CrossSection(8, 0, wall_attenuation=1), CrossSection(12, 8, 2)
DOWN = ((10, 60), (110, 60))


def draw(points, section=ROD, spacing=(1, 1), **options):
    ink = sweep(
        Stroke(kind="x", is_device=True, points=points, section=section, **options),
        (120, 120),
        Spacing(*spacing),
        blur_px=0.5,
    )
    assert len(np.unique(ink.pixels)) == len(ink.pixels)
    image = np.zeros((120, 120))
    image.put(ink.pixels, ink.values)
    return image


@given(st.lists(st.tuples(st.integers(5, 115), st.integers(5, 115)), min_size=4, max_size=8, unique=True))
def test_loops_crossings_and_bends_have_no_seams_or_doubled_pixels(points):
    image, path = draw(points), bspline(np.array(points, float), step=1)
    pixels = np.argwhere(np.ones_like(image))
    distance = distances_to(pixels, path[:: max(1, len(path) // 150)]).reshape(image.shape)
    clear_of_ends = np.minimum(*(np.hypot(*(pixels - end).T) for end in path[[0, -1]])).reshape(image.shape) > 7
    assert image.max() <= 8.01
    assert image[(distance < 2) & clear_of_ends].min(initial=8) > 6


def test_widths_are_millimetres_on_unequal_pixels():
    down, across = draw(DOWN, spacing=(1, 0.25))[60], draw(((60, 10), (60, 110)), spacing=(1, 0.25))[:, 60]
    assert down.sum() * 0.25 == pytest.approx(np.pi * 16, rel=0.03)
    assert across.sum() == pytest.approx(np.pi * 16, rel=0.03)


def test_the_stripe_twists():
    image = draw(DOWN, STRIPED, twist_deg_per_mm=2)
    assert [image[row].argmax() for row in (108, 65, 20)] == [65, 60, 55]


def test_tips_and_side_holes():
    plain = draw(DOWN, STRIPED)
    bevel, weighted = draw(DOWN, STRIPED, tip="bevel"), draw(DOWN, STRIPED, tip="weighted")
    assert bevel[106, 55] < 0.1 * plain[106, 55]
    assert bevel[106, 65] == pytest.approx(plain[106, 65], rel=0.01)
    assert weighted[100, 60] > 5 * weighted[40, 60]
    assert draw(DOWN, STRIPED, side_holes_mm=(50,))[60, 65] < 0.4 * plain[60, 65]


def test_a_slim_weight_is_as_dense_as_one_that_fills_the_tube():
    plain = draw(DOWN, STRIPED)
    full, slim = (draw(DOWN, STRIPED, tip="weighted", markings=Markings(weight_width_mm=mm)) - plain for mm in (0, 4))
    assert slim[100, 60] == pytest.approx(full[100, 60], rel=0.1)
    assert slim[100].sum() == pytest.approx(full[100].sum() / 3, rel=0.05)


def test_a_stroke_off_the_film_leaves_nothing():
    assert not draw(((-50, -50), (-90, 300))).any()
