from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from sample_results import film, found
from tubeseg.core import Device, Findings, Spacing
from tubeseg.core.findings import Fitness
from tubeseg.core.geometry import Frame
from tubeseg.core.reports import device_masks
from tubeseg.core.reports.masks import write_masks

ADULT = Findings(shape=(400, 400), spacing=Spacing(0.5, 0.5), fitness=Fitness())
INFANT = replace(ADULT, spacing=Spacing(0.2, 0.2), fitness=Fitness(age_group="child", body_size=0.4))
SLANTED = [(50, 100), (290, 170)]  # 250 px long


@pytest.mark.parametrize(
    ("findings", "device", "width_px"),
    [
        (ADULT, Device("ett", SLANTED), 20),
        (ADULT, Device("ett", SLANTED, width_px=4.4), 4.4),
        (INFANT, Device("ett", SLANTED), 20),
        (INFANT, Device("uvc", SLANTED), 7.5),
        (replace(ADULT, spacing=None, adult_pixel_mm=1.25), Device("ett", SLANTED), 8),
        (replace(ADULT, fitness=Fitness(spacing_problem="stale"), adult_pixel_mm=1.25), Device("ett", SLANTED), 8),
    ],
)
def test_a_device_is_drawn_at_its_width_and_ends_at_its_tip(findings, device, width_px):
    (mask,) = device_masks(replace(findings, devices=(device,)))
    assert mask.sum() / 250 == pytest.approx(width_px, rel=0.02)
    assert (mask[289, 170], mask[292, 171]) == (True, False)


def test_width_follows_oblong_pixels():
    devices = Device("ett", [(0, 100), (399, 100)]), Device("ett", [(300, 0), (300, 399)])
    down, across = device_masks(replace(ADULT, spacing=Spacing(0.9, 0.45), devices=devices))
    assert (down[200].sum(), across[:, 200].sum()) == (23, 11)


def test_the_segmenters_outline_is_shared_out_among_the_devices():
    outline = np.zeros((200, 200), np.float32)
    outline[:100, 50:60] = outline[:, 65:69] = outline[150:, 180:] = 1
    devices = (
        Device("ett", [(0, 101), (199, 101)]),  # along a stripe in its wall
        Device("gastric", [(0, 134), (399, 134)]),
        Device("venous", [(0, 300), (100, 300)]),  # which the outline lacks
    )
    findings = replace(ADULT, devices=devices, width_map=(outline, Frame.of((400, 400)).resize((200, 200))))
    tube, gastric, venous = (np.flatnonzero(mask[50]).tolist() for mask in device_masks(findings))
    assert (tube, gastric, venous) == (list(range(100, 120)), list(range(130, 138)), list(range(298, 303)))
    assert not np.any(device_masks(findings), axis=0)[300:, 360:].any()


def test_the_export_has_each_device_and_all_together(tmp_path):
    paths = write_masks(film(), found(film()), tmp_path, "film")
    masks = {name: np.asarray(Image.open(path)) for name, path in paths.items()}
    assert (masks["ett-1"][30, 72], masks["gastric-2"][30, 72]) == (255, 0)
    assert np.array_equal(masks["mask"], masks["ett-1"] | masks["gastric-2"])
