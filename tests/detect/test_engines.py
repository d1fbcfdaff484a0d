"""onnxruntime runs stored weights as torch does, and needs no torch."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch

from builders import intubated
from tubeseg.core import Pipeline, Radiograph, TubesegError
from tubeseg.detect import CatheterSegmenter, DetectorConfig, LandmarkDetector, SegmenterConfig
from tubeseg.detect.runner import as_runner, load_runner
from tubeseg.detect.weights import graph, shipped
from tubeseg.detect.weights.files import amend_header, read_weights, write_arrays
from tubeseg.detect.weights.kinds import KINDS, build_network
from tubeseg.detect.weights.storage import add_graph, load_network, save_network, write_tensors


def random_network(kind, config):
    """With norms that are far from the identity, so that folding them wrongly shows."""
    torch.manual_seed(0)
    network = build_network(kind, config)
    for name, tensor in network.state_dict().items():
        if name.endswith(("running_mean", "running_var")):
            tensor += torch.rand_like(tensor) / 2
        elif tensor.ndim == 4:
            tensor.copy_(tensor.half())
    return network


def assert_runs_like(runner, kind, network):
    side = KINDS[kind].side_px(network.config)
    shape = (3, side or 96, side or 160, KINDS[kind].channels(network.config))
    images = list(np.random.default_rng(0).normal(size=shape).astype(np.float32))
    for ours, theirs in zip(runner(images), as_runner(network)(images), strict=True):
        for output, expected in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(output, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("name", graph.FIRST_NETWORKS)
def test_every_network_of_the_first_release_runs_from_a_file_with_no_graph(name, tmp_path):
    kind, settings = graph.FIRST_NETWORKS[name]
    if kind == "segmenter":
        settings = {**settings, "types": ["ett", "drain"], "preprocessing": "filters", "side_px": 512}
    network = random_network(kind, KINDS[kind].config(**settings))
    write_tensors(tmp_path / "old", network.state_dict(), {"kind": kind, "config": settings})
    assert_runs_like(load_runner(tmp_path / "old", kind), kind, network)


@pytest.mark.parametrize("kind", KINDS)
def test_the_shipped_graphs_compute_what_the_code_does(kind):
    assert_runs_like(load_runner(None, kind), kind, load_network(shipped(kind), kind)[0])


def test_saved_weights_carry_their_graph(tmp_path, monkeypatch):
    network = random_network("segmenter", SegmenterConfig(recurrent=False, types=("ett",)))
    save_network(tmp_path / "new", "segmenter", network.config, network.state_dict(), note="kept")
    monkeypatch.setattr(graph, "FIRST_NETWORKS", {})
    runner = load_runner(tmp_path / "new", "segmenter")
    assert_runs_like(runner, "segmenter", network)
    assert runner.header["note"] == "kept"


def test_the_checksum_is_the_first_releases_and_leaves_the_graph_out(tmp_path):
    tensors = {"b": np.arange(3, dtype=np.float32), "a": np.ones((1, 1, 1, 2), np.float16)}
    write_arrays(tmp_path / "file", tensors, {"kind": "view", "config": {}})
    add_graph(tmp_path / "file", "view")
    assert (
        read_weights(tmp_path / "file", "view").identity
        == "1eed514c50d059ea8d97d3994b236d19b96dd6fce2b57771ee2ec434d88429a2"
    )


def test_both_engines_give_the_same_findings():
    film = intubated()[0]
    on_torch = [
        LandmarkDetector(load_network(shipped("detector"), "detector")[0]),
        CatheterSegmenter(load_network(shipped("segmenter"), "segmenter")[0]),
    ]
    on_onnxruntime = [LandmarkDetector.pretrained(), CatheterSegmenter.pretrained()]
    on_torch[0].calibration = on_onnxruntime[0].calibration
    expected, found = Pipeline(on_torch)(film), Pipeline(on_onnxruntime)(film)
    assert found.landmarks.keys() == expected.landmarks.keys() >= {"ett_tip", "carina"}
    for name, landmark in expected.landmarks.items():
        np.testing.assert_allclose(found.landmarks[name].point, landmark.point, atol=0.02)
        assert found.landmarks[name].confidence == pytest.approx(landmark.confidence, abs=1e-3)
    assert [device.type for device in found.devices] == [device.type for device in expected.devices] != []
    for device, expected_device in zip(found.devices, expected.devices, strict=True):
        np.testing.assert_allclose(device.tip, expected_device.tip, atol=1)
    assert [each.verdict for each in found.assessments] == [each.verdict for each in expected.assessments]


def test_an_exported_file_stands_alone_and_can_be_used(tmp_path):
    film = Radiograph(intubated()[0].pixels[:420])
    detector = LandmarkDetector.pretrained()
    expected = detector(film)
    detector.export_onnx(tmp_path / "model.onnx")
    model = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(model)
    assert [each.name for each in model.graph.input] == ["image"]
    assert [each.name for each in model.graph.output][:3] == ["classes", "boxes", "courses"]
    assert DetectorConfig(**json.loads(model.metadata_props[0].value)) == detector.config

    untrained = LandmarkDetector(detector.config)
    untrained.use_onnx(tmp_path / "model.onnx")
    assert untrained(film) == expected != {}


def test_a_live_network_can_be_exported(tmp_path):
    network = random_network("segmenter", SegmenterConfig(recurrent=False, types=("ett",)))
    segmenter = CatheterSegmenter(network)
    segmenter.export_onnx(tmp_path / "model.onnx")
    segmenter.use_onnx(tmp_path / "model.onnx")
    assert_runs_like(segmenter.runner, "segmenter", network)


def test_a_graph_that_reads_another_file_or_is_damaged_is_refused(tmp_path):
    path = tmp_path / "view.safetensors"
    path.write_bytes(shipped("view").read_bytes())
    whole = graph.stored_graph(read_weights(path, "view").header)
    model = onnx.load_from_string(whole)
    outside = model.graph.initializer.add(name="outside", dims=[1], data_type=1, data_location=1)
    outside.external_data.add(key="location", value=path.name)
    for packed, cause in (
        (graph.pack(model.SerializeToString()), "other files"),
        (graph.pack(bytes(graph.MAX_GRAPH_BYTES + 1)), "too large"),
        (graph.pack(whole)[:400], "cut short"),
        (graph.pack(whole[:400]), "view.safetensors: "),
    ):
        amend_header(path, "view", graph=packed)
        with pytest.raises(TubesegError, match=cause):
            load_runner(path, "view")


def test_missing_tensors_are_refused_on_loading(tmp_path):
    weights = read_weights(shipped("view"), "view")
    del weights.tensors["encoder.stem.bias"]
    write_arrays(tmp_path / "short", weights.tensors, weights.header)
    with pytest.raises(TubesegError, match=r"short: .*encoder\.stem\.bias"):
        load_runner(tmp_path / "short", "view")


FORK_AT_ONCE = """
import multiprocessing, numpy
from tubeseg.detect.runner import load_runner
runner = load_runner(None, "detector")
child = multiprocessing.get_context("fork").Process(target=runner, args=[[numpy.zeros((64, 64, 3))]], daemon=True)
child.start()
child.join(60)
assert child.exitcode == 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_process_forked_just_after_loading_can_run_the_network():
    subprocess.run([sys.executable, "-c", FORK_AT_ONCE], check=True)


HIDE_TORCH = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in ("torch", "torchvision", "onnx") else find(name, *rest)
"""


def test_without_torch_films_are_analysed_and_the_rest_says_how_to_get_it(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / "sitecustomize.py").write_text(HIDE_TORCH)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    environment.update(HOME=str(home), PYTHONPATH=os.pathsep.join([str(home), *sys.path]))

    def run(*arguments):
        command = [sys.executable, "-c", "from tubeseg.core.cli import main; main()", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    demo = run("demo", "--out", "demo")
    assert demo.returncode == 0, demo.stderr
    assert "carina" in json.loads((tmp_path / "demo/results.jsonl").read_text())["landmarks"]
    assert not [path for path in home.rglob("*") if "onnxruntime" in str(path).lower()], "a telemetry identifier"

    (tmp_path / "labels.jsonl").write_text('{"image": "demo/tubeseg-phantom.png"}\n')
    for arguments in (
        ("train", "detector", "labels.jsonl", "--out", "run"),
        ("analyze", "demo/tubeseg-phantom.png", "--out", "gpu", "--torch-device", "cuda"),
    ):
        refused = run(*arguments)
        assert refused.returncode == 2
        assert '".[train]"' in refused.stderr
