import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tubeseg.core import Spacing, TubesegError
from tubeseg.core.geometry import Frame, arc_lengths, as_centerline, distances_to, resample
from tubeseg.core.geometry.masks import mask_centerline

shapes = st.tuples(st.integers(40, 400), st.integers(40, 400))
points = st.tuples(st.floats(-50, 500), st.floats(-50, 500))
spacings = st.builds(Spacing, st.floats(0.05, 2), st.floats(0.05, 2))


@given(shapes, points, shapes, shapes, st.floats(-180, 180), points)
def test_any_chain_of_frames_maps_back_exactly(shape, corner, crop, size, degrees, point):
    frame = Frame.of(shape).crop(*corner, crop).resize(size).rotate(degrees).mirror()
    np.testing.assert_allclose(frame.to_source(frame.to_frame(point)), point, atol=1e-8)


@given(shapes, points, shapes, shapes, spacings, points, points)
def test_millimetres_survive_crops_and_resizes(shape, corner, crop, size, spacing, one, other):
    frame = Frame.of(shape).crop(*corner, crop).resize(size)
    moved = (frame.to_frame(one) - frame.to_frame(other)) * frame.spacing(spacing).mm
    np.testing.assert_allclose(moved, np.subtract(one, other) * spacing.mm, atol=1e-8)


@given(shapes, st.floats(-40, 40))
def test_pixels_land_where_their_coordinates_do(size, degrees):
    rows, cols = np.indices((300, 200))
    blob = np.exp(-((rows - 160.3) ** 2 + (cols - 91.7) ** 2) / 100).astype(np.float32)
    frame = Frame.of(blob.shape).crop(20, 10, (260, 170)).resize(size).rotate(degrees / 8)
    moved = frame.apply(blob, fill=0)
    centroid = [(moved * axis).sum() / moved.sum() for axis in np.indices(moved.shape)]
    np.testing.assert_allclose(centroid, frame.to_frame((160.3, 91.7)), atol=0.1)


def test_the_origin_is_the_first_pixels_centre():
    assert Frame.of((4, 4)).resize((2, 2)).to_source((0, 0)).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("value", [0, -1, float("nan"), (1, 2, 3), (0.1, float("inf"))])
def test_impossible_spacings_are_refused(value):
    with pytest.raises(TubesegError, match="spacing"):
        Spacing.of(value)


def test_centerline_measures():
    line = as_centerline([(0, 0), (3, 4), (3, 10)])
    assert arc_lengths(line).tolist() == [0, 5, 11]
    assert len(resample(line, 1)) == 12
    assert distances_to(np.array([[5.0, 7], [3, 13]]), line).tolist() == [2, 3]


def test_a_masks_centerline_runs_down_its_middle():
    mask = np.zeros((100, 60), bool)
    mask[10:90, 27:34] = mask[2, 2] = True
    line = resample(mask_centerline(mask), 1)
    assert np.ptp(line[:, 0]) == 79
    assert np.median(np.abs(line[:, 1] - 30)) < 0.6
