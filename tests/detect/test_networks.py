from dataclasses import replace

import numpy as np
import pytest
import torch

from builders import intubated, pattern
from tubeseg.core import Radiograph, TubesegError
from tubeseg.core.geometry import Frame
from tubeseg.detect import CatheterSegmenter, DetectorConfig, LandmarkDetector, SegmenterConfig
from tubeseg.detect.configs.follower import FollowerConfig
from tubeseg.detect.networks.follower import Follower
from tubeseg.detect.networks.layers import ConvNorm
from tubeseg.detect.networks.retinanet import RetinaNet, encode
from tubeseg.detect.networks.scale_recurrent import ScaleRecurrentNetwork
from tubeseg.detect.training.start import grown_network, with_types
from tubeseg.detect.voting import Look
from tubeseg.detect.weights import shipped
from tubeseg.detect.weights.kinds import KINDS
from tubeseg.detect.weights.storage import load_network, save_network


def test_the_paper_preset_has_the_papers_parameters():
    assert sum(p.numel() for p in ScaleRecurrentNetwork(SegmenterConfig.paper()).parameters()) == 5_227_024


@pytest.mark.parametrize("recurrent", [True, False])
@pytest.mark.parametrize(
    "config", [SegmenterConfig(), SegmenterConfig.paper(), SegmenterConfig(preprocessing="clahe-denoise")]
)
def test_maps_of_every_scale_come_in_the_films_own_pixels(config, recurrent):
    maps = CatheterSegmenter(replace(config, recurrent=recurrent, side_px=96)).likelihood_maps(
        Radiograph(pattern((77, 203)))
    )
    assert [scale.shape for scale in maps] == [(3, 77, 203)] * (3 if recurrent else 1)
    np.testing.assert_allclose(np.sum(maps, axis=1), 1, atol=1e-5)


def test_the_finest_scale_depends_on_the_coarser_ones():
    network = ScaleRecurrentNetwork(SegmenterConfig.paper())
    network(torch.randn(1, 5, 32, 32))[-1].sum().backward()
    assert all(layer.weight.grad.abs().sum() > 0 for layer in network.carry)


def test_each_scale_keeps_its_own_statistics_and_folding_keeps_the_answer():
    torch.manual_seed(0)
    layer, x = ConvNorm(2, 4, 3, scales=2), torch.randn(8, 2, 32, 32)
    for _ in range(150):
        trained = [layer(x, 0), layer(5 * x + 3, 1)]
    layer.eval()
    torch.testing.assert_close([layer(x, 0), layer(5 * x + 3, 1)], trained, atol=0.02, rtol=0.02)


@pytest.mark.parametrize("backbone", ["light", "resnet18", "resnet50"])
def test_retinanet(backbone):
    network = RetinaNet(DetectorConfig(backbone)).eval()
    assert [tuple(output.shape) for output in network(torch.zeros(1, 3, 64, 96))] == [
        (1, 3, 8, 12),
        (1, 3, 4, 8, 12),
        (1, 3, 16, 24),
    ]


def test_a_look_gives_back_the_box_that_was_encoded_even_outside_the_image():
    network, box = RetinaNet(DetectorConfig()), torch.tensor([-5.0, 30, 50, 60])
    offsets = encode(box.expand(3, 5, 6, 4), network.anchors(5, 6)).movedim(-1, 1).numpy()
    look = Look.of(network.config, Frame.of((40, 48)), [np.zeros((3, 5, 6)), offsets, np.zeros((3, 10, 12))])
    boxes = np.concatenate([look.centres, look.sizes], axis=-1)
    np.testing.assert_allclose(boxes, np.broadcast_to(box.numpy(), boxes.shape), atol=1e-4)


def test_a_grown_segmenter_starts_with_the_answers_that_it_gave_before(tmp_path):
    old = ScaleRecurrentNetwork(SegmenterConfig(types=("ett",))).eval()
    save_network(tmp_path / "old.safetensors", "segmenter", old.config, old.state_dict())
    grown = grown_network("segmenter", tmp_path / "old.safetensors", SegmenterConfig.light(("ett",))).eval()
    image = torch.randn(1, 5, 64, 64)
    assert grown.config == SegmenterConfig.light(("ett",))
    torch.testing.assert_close(
        grown(image)[:3], load_network(tmp_path / "old.safetensors", "segmenter")[0].eval()(image)
    )


def test_a_grown_follower_starts_with_the_answers_that_it_gave_before(tmp_path):
    old, strip = Follower(FollowerConfig()).eval(), torch.randn(1, 9, 192, 96)
    save_network(tmp_path / "old.safetensors", "follower", old.config, old.state_dict())
    grown = grown_network("follower", tmp_path / "old.safetensors", FollowerConfig.shipped()).eval()
    assert grown.config == FollowerConfig.shipped()
    torch.testing.assert_close(grown(strip), load_network(tmp_path / "old.safetensors", "follower")[0].eval()(strip))


@pytest.mark.parametrize("body", ["light", "paper"])
def test_a_new_type_starts_by_claiming_nothing_and_changes_nothing_else(body):
    old = ScaleRecurrentNetwork(SegmenterConfig(body=body, types=("catheter", "ett"))).eval()
    new, x = with_types(old, ("ett", "drain")).eval(), torch.randn(1, 5, 64, 64)
    assert new.config.types == ("catheter", "ett", "drain")
    torch.testing.assert_close(new(x)[-1][:, :5], old(x)[-1], atol=1e-4, rtol=1e-4)
    assert new(x)[-1][:, 5].max() <= 0


def test_windows_give_the_coarsest_scale_the_whole_film_and_the_others_a_crop():
    network = ScaleRecurrentNetwork(SegmenterConfig(detailed=True)).eval()
    x = torch.randn(2, 5, 256, 256)
    whole, windowed = network(x), network(x, [(0, 0, 128), (64, 128, 128)])
    assert [output.shape[-1] for output in windowed] == [32, 32, 64, 128]
    torch.testing.assert_close(windowed[0], whole[0])
    torch.testing.assert_close(network(x, [(0, 0, 256)] * 2), whole)


def test_weights_are_small_and_loaded_strictly(tmp_path):
    assert sum(shipped(kind).stat().st_size for kind in KINDS) < 50_000_000
    damaged = bytearray(shipped("segmenter").read_bytes())
    damaged[-5] ^= 1
    (tmp_path / "damaged").write_bytes(damaged)
    torch.save({}, tmp_path / "pickle")
    for path, cause in (
        (tmp_path / "damaged", "checksum"),
        (tmp_path / "pickle", "pickle: "),
        (shipped("detector"), "holds a detector"),
    ):
        with pytest.raises(TubesegError, match=cause):
            CatheterSegmenter.pretrained(path)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_matches_the_cpu():
    film = intubated()[0]
    cpu, cuda = (LandmarkDetector.pretrained(device=device)(film) for device in ("cpu", "cuda"))
    np.testing.assert_allclose([mark.point for mark in cuda.values()], [mark.point for mark in cpu.values()], atol=0.5)
    cpu, cuda = (CatheterSegmenter.pretrained(device=device).likelihood_maps(film) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda, cpu, atol=0.05)
