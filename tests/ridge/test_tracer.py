import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from builders import intubated
from tubeseg.core import Radiograph, TubesegError
from tubeseg.core.geometry import distances_to, resample
from tubeseg.ridge import steps, trace_tube
from tubeseg.ridge.dbscan import dbscan

TIP_MM = np.array([120, 180])


def film_of(*lines_mm, mm=(0.5, 0.5), extra=lambda rows, cols: 0):
    """Bright lines 1.5 mm wide on a noisy 200 × 360 mm film."""
    rows, cols = np.indices((round(200 / mm[0]), round(360 / mm[1]))) * np.reshape(mm, (2, 1, 1))
    image = 0.4 + rows / 2000 + np.random.default_rng(0).normal(0, 0.012, rows.shape) + extra(rows, cols)
    for line in lines_mm:
        distance = distances_to(np.stack([rows, cols], -1).reshape(-1, 2), np.array(line, float)).reshape(rows.shape)
        image += 0.08 * np.exp(-((distance / 0.9) ** 2))
    return Radiograph(image, mm)


def assert_traces(film, line_mm, **options):
    traced = resample(trace_tube(film, TIP_MM / film.spacing.mm, **options).centerline * film.spacing.mm, 1)
    assert distances_to(traced, np.array(line_mm, float)).max() < 2.5
    assert traced[0, 0] < 10
    assert np.hypot(*(traced[-1] - TIP_MM)) < 3


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("mm", [(0.2, 0.2), (0.67, 0.67), (0.34, 0.42)])
def test_the_same_trace_at_any_spacing(mm, method):
    line = [(0, 190), TIP_MM]
    assert_traces(film_of(line, mm=mm), line, method=method)


def test_gaps_and_tilts_are_followed():
    assert_traces(film_of([(0, 222), (52, 204)], [(64, 199.6), TIP_MM]), [(0, 222), TIP_MM])


def test_it_does_not_jump_to_a_crossing_tube():
    assert_traces(film_of([(0, 180), TIP_MM], [(0, 160), (200, 215)]), [(0, 180), TIP_MM])


@pytest.mark.parametrize(
    "film",
    [film_of(), film_of(extra=lambda rows, cols: -0.4 * (cols > 182)), Radiograph(np.zeros((400, 720)), 0.5)],
)
def test_noise_a_border_or_a_blank_give_no_trace(film):
    assert trace_tube(film, TIP_MM / 0.5) is None


def test_a_phantoms_tube_is_traced_without_a_spacing():
    film, label = intubated()
    tube = trace_tube(Radiograph(film.pixels), label.ett_tip)
    assert np.mean(distances_to(resample(tube.centerline, 1), label.devices[0].centerline) < 4) > 0.9


def test_tips_at_and_beyond_the_edge():
    assert trace_tube(film_of(), (0, 0)) is None
    with pytest.raises(TubesegError, match="outside the film"):
        trace_tube(film_of(), (999, 5))
    with pytest.raises(TubesegError, match="not None"):
        trace_tube(film_of(), None)


def test_each_step_alone():
    strip, frame = steps.region(film_of([(0, 180), TIP_MM]), TIP_MM / 0.5)
    assert (strip.shape, frame.to_frame(TIP_MM / 0.5).tolist()) == ((260, 121), [240, 60])
    ridges = steps.ridge_strength(strip, pixel_mm=0.5)
    paper, centred = (steps.keep_verticals(ridges, pixel_mm=0.5, centred=c)[:230].mean(0) for c in (False, True))
    assert ridges.mean(0).argmax() == centred.argmax() == 60
    assert paper[60] < 0.3 * min(paper[59], paper[61])
    mask = steps.clean(ridges, pixel_mm=0.5)
    assert mask[:230, 60].all()
    assert mask.mean() <= 0.1

    mask = np.zeros((60, 60), bool)
    mask[10:50, 10:13] = mask[:, 40:43] = mask[5, 25] = True
    clusters = steps.cluster(mask, pixel_mm=0.5)
    assert sorted(map(len, clusters)) == [120, 180]
    path = steps.thin(clusters, (50, 12), pixel_mm=0.5)
    assert (path[0].tolist(), path[-1].tolist()) == ([49, 12], [10, 11])


def test_the_papers_filter_is_ten_rows_of_three():
    impulse = np.zeros((31, 31))
    impulse[15, 15] = 1
    rows, cols = np.nonzero(steps.keep_verticals(impulse, pixel_mm=0.2))
    assert (len(set(rows)), np.ptp(rows), set(cols)) == (10, 9, {14, 16})


@pytest.mark.parametrize(("radius", "min_points", "share"), [(1.5, 3, 0.3), (2, 3, 0.15), (5, 10, 0.08), (5, 10, 0)])
def test_dbscan_agrees_with_its_definition(radius, min_points, share):
    mask = np.random.default_rng(0).random((70, 60)) < share
    points = np.argwhere(mask)
    near = np.linalg.norm(points[:, None] - points, axis=-1) <= radius
    core = near.sum(axis=1) >= min_points
    _, expected = connected_components(near[core][:, core])
    found = dbscan(mask, radius_px=radius, min_points=min_points)[mask]
    assert np.array_equal(found[core][:, None] == found[core], expected[:, None] == expected)
    assert np.array_equal(found > 0, near[:, core].any(axis=1))
    assert all(number in found[core & row] for number, row in zip(found, near, strict=True) if number)
