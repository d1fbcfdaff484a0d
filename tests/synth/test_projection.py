import numpy as np
import pytest
from scipy.ndimage import rotate

from tubeseg.core import CrossSection, TubesegError
from tubeseg.synth import profile, sinogram

PAPER = CrossSection(160, 80, 30, 0.1, 1.0)
OFFSETS = np.arange(-100, 101.0)


def test_a_ring_projects_as_its_closed_form():
    ring = CrossSection(10, 6, wall_attenuation=0.5)
    assert profile(ring, [0, 3, -4, 5, 6], angle_deg=37).tolist() == [2, 4, 3, 0, 0]
    assert profile(ring, np.linspace(-5, 5, 10001)).sum() / 1000 == pytest.approx(0.5 * np.pi * (25 - 9), rel=1e-4)


def test_the_sinogram_matches_ray_sums_through_a_drawn_cross_section():
    down, across = np.meshgrid(OFFSETS, OFFSETS, indexing="ij")
    radius = np.hypot(down, across)
    drawn = np.where(np.hypot(down, across - 60) < 15, 1.0, 0.1 * ((radius > 40) & (radius < 80)))
    angles = [0, 30, 60, 90, 150]
    sums = [rotate(drawn, angle, reshape=False, order=1).sum(axis=0) for angle in angles]
    assert np.abs(sinogram(PAPER, OFFSETS, angles) - sums).mean() < 0.15
    assert sinogram(PAPER, OFFSETS).shape == (180, 201)


@pytest.mark.parametrize(
    ("sizes", "name"),
    [
        ((4, 5), "inner_mm"),
        ((10, 8, 1.5), "stripe_mm"),
        ((-1, 0), "outer_mm"),
        ((4, 2, 0, -1), "wall_attenuation"),
    ],
)
def test_impossible_geometry_is_refused_by_name(sizes, name):
    with pytest.raises(TubesegError, match=name):
        CrossSection(*sizes)


def test_french():
    assert CrossSection.french(18).outer_mm == 6
