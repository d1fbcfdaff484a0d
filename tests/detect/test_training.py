from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from builders import intubated, save, tubeseg, write_lines
from tubeseg.core import TubesegError
from tubeseg.core.findings import Calibration
from tubeseg.core.labels import Label, read_labels
from tubeseg.core.plugins import installed
from tubeseg.detect import DetectorConfig, LandmarkDetector, SegmenterConfig
from tubeseg.detect.configs.follower import FollowerConfig
from tubeseg.detect.configs.view import ViewConfig
from tubeseg.detect.networks.retinanet import RetinaNet
from tubeseg.detect.strips import draw_line
from tubeseg.detect.training import loop
from tubeseg.detect.training.checkpoint import stored_settings
from tubeseg.detect.training.detector_task import DetectorTask
from tubeseg.detect.training.optimizers import ADAM_STEP_SIZE, optimizer_for
from tubeseg.detect.training.paper_task import PaperTask
from tubeseg.detect.training.runs import TASKS, train
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.training.splits import train_and_val
from tubeseg.detect.training.stripes import Stripe
from tubeseg.detect.training.task import Batches, batch_loss
from tubeseg.detect.weights import shipped
from tubeseg.detect.weights.files import read_weights
from tubeseg.detect.weights.kinds import build_network
from tubeseg.detect.weights.storage import read_tensors, write_tensors

SHORT = Settings(steps=4, batch_size=2, crop_px=128)


@pytest.fixture(scope="module")
def label_file(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("labels"), []
    for number in range(12):
        film, label = intubated(25 + 4 * number, seed=number)
        save(film.pixels, folder / f"{number}.png")
        lines.append(replace(label, image=f"{number}.png", split="val" if number < 10 else "train").to_dict())
    return write_lines(folder / "labels.jsonl", lines)


def test_an_interrupted_run_ends_with_the_same_weights(label_file, tmp_path, monkeypatch):
    def run(name, settings=SHORT, **options):
        return train(
            "detector",
            read_labels(label_file),
            tmp_path / name,
            settings=settings,
            config=DetectorConfig(),
            init="random",
            **options,
        )

    def interrupt(step, loss):
        if step == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run("resumed", progress=interrupt)
    steps = []
    resumed = run("resumed", progress=lambda step, loss: steps.append(step)).read_bytes()
    assert steps == [3, 4]
    assert resumed == run("straight").read_bytes() != run("other", replace(SHORT, seed=1)).read_bytes()
    with pytest.raises(TubesegError, match="other seed"):
        run("resumed", replace(SHORT, seed=1))


@pytest.mark.parametrize(
    ("kind", "config", "changes"),
    [
        ("detector", DetectorConfig(), {}),
        ("follower", FollowerConfig(side_px=512), {}),
        ("segmenter", SegmenterConfig(types=("ett", "catheter"), side_px=256, detailed=True), {}),
        ("view", ViewConfig(anatomy=True), {"batch_size": 4}),
        ("view", ViewConfig(), {"batch_size": 4}),
    ],
)
def test_every_network_overfits_a_batch(kind, config, changes, label_file):
    settings = replace(SHORT, **changes)
    assert_overfits(kind, config, TASKS[kind](read_labels(label_file), settings, config), settings)


def assert_overfits(kind, config, task, settings, *, steps=40, rate=4e-3):
    torch.manual_seed(0)
    network, batch = build_network(kind, config).train(), Batches(task, settings)[0]
    optimizer, losses = torch.optim.Adam(network.parameters(), rate), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = batch_loss(task, network, batch, "cpu")
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < 0.5 * losses[0]


def test_the_papers_recipe_learns_whole_masks_drawn_on_equalised_films(label_file):
    empty = [replace(label, devices=(), airway_tube="none") for label in read_labels(label_file)]
    config = replace(SegmenterConfig.paper(), side_px=128)
    settings = replace(Settings.paper(films=1), batch_size=1, crop_px=128)
    task = PaperTask(empty, settings, config)
    assert task.films.phantom_share == 0
    assert Batches(task, settings)[0]["masks"][..., 0].sum() > 100
    assert_overfits("segmenter", config, task, settings, steps=8, rate=1e-3)


def test_muon_steps_as_far_along_a_weak_direction_as_along_a_strong_one():
    layer = torch.nn.Conv2d(16, 16, 1)
    torch.nn.init.zeros_(layer.weight)
    layer.weight.grad = torch.diag(torch.logspace(0, -1.5, 16))[..., None, None]
    optimizer = optimizer_for(layer, SHORT)
    optimizer.param_groups[0]["lr"] = 1.0
    optimizer.step()
    steps = -layer.weight.detach().flatten(1).diag() / (ADAM_STEP_SIZE * 16**0.5)
    assert 0.65 < steps.min() <= steps.max() < 1.25


def test_the_weights_that_did_best_on_val_are_kept(label_file, tmp_path):
    settings = replace(SHORT, steps=3, validate_every=1)
    task, val_losses = DetectorTask(read_labels(label_file), settings, DetectorConfig()), iter([2.0, 1.0, 3.0])
    weights = loop.fit(RetinaNet(DetectorConfig()), task, settings, tmp_path, validation=lambda *_: next(val_losses))
    training = read_weights(weights, "detector").header["training"]
    assert (training["steps_done"], training["val_loss"]) == (2, 1.0)


def test_a_checkpoint_of_the_first_release_is_resumed(label_file, tmp_path):
    """Its run has fewer settings, and its network fewer outputs than a new run's would."""
    labels, checkpoint = train_and_val(read_labels(label_file))[0], tmp_path / "checkpoint.safetensors"
    old = SegmenterConfig(types=("ett", "catheter"), side_px=128)
    train("segmenter", labels, tmp_path, settings=replace(SHORT, steps=2, optimizer="adamw"), config=old, init="random")
    tensors, header = read_tensors(checkpoint, "checkpoint")
    kept = ("batch_size", "learning_rate", "crop_px", "seed", "synthesizer", "real_devices", "recipe", "init")
    network = {name: value for name, value in header["run"]["network"].items() if name not in ("detailed", "reaches")}
    run = {**{name: header["run"][name] for name in kept}, "steps": 4, "network": network, "labels": "0" * 16}
    write_tensors(checkpoint, tensors, {"kind": "checkpoint", "run": run, "steps_done": 2})

    steps = []
    options = {"config": replace(old, detailed=True), "init": "random", "progress": lambda step, _: steps.append(step)}
    weights = train("segmenter", labels, tmp_path, settings=stored_settings(tmp_path), **options)
    assert stored_settings(tmp_path).optimizer == "adamw"
    assert (steps, read_weights(weights, "segmenter").config) == ([3, 4], old)
    # The command's defaults have changed since, and the run's own stand in for them.
    assert "Wrote" in tubeseg("train", "segmenter", label_file, "--out", tmp_path, "--init", "random").stdout


def test_learning_a_new_type_changes_nothing_else(label_file, tmp_path, monkeypatch):
    types = installed().device_types
    monkeypatch.setitem(types, "wire", replace(types["catheter"], name="wire", adult_share=0.5))
    settings = replace(SHORT, steps=3, only_types=("wire",), learning_rate=0.05)
    config = SegmenterConfig(types=("wire",))
    weights = train("segmenter", read_labels(label_file), tmp_path, settings=settings, config=config, init="shipped")
    before, after = (read_weights(path, "segmenter").tensors for path in (shipped("segmenter"), weights))
    for name, tensor in before.items():
        np.testing.assert_array_equal(after[name][: len(tensor)], tensor, name)
    assert np.abs(after["body.head.weight"][-4:]).max() > 0


def test_with_no_val_a_fifth_of_the_patients_become_it():
    labels = [Label(image=f"{number}.png", patient=f"p{number // 3}") for number in range(60)]
    fitting, val = train_and_val(labels)
    assert (len(fitting), len(val)) == (48, 12)
    assert not {label.patient for label in fitting} & {label.patient for label in val}
    assert train_and_val(labels[::-1])[1] == val[::-1]
    assert train_and_val(labels[:9]) == (labels[:9], [])


def test_a_gap_leaves_a_stub_and_the_films_noise():
    noise = np.random.default_rng(0).normal(0, 0.01, (192, 96)).astype(np.float32)
    line = np.array([(0.0, 40), (150, 55)])
    pixels = noise + 0.2 * cv2.GaussianBlur(draw_line(noise.shape, line, 2), (0, 0), 1)
    cut = Stripe(pixels, line + np.array([0, 1.5])).with_gap(np.random.default_rng(1))
    crest = (cut - noise)[np.arange(150), np.rint(np.interp(np.arange(150), *line.T)).astype(int)]
    assert crest[143:148].min() > 0.1
    assert crest[:90].min() > 0.1
    assert (np.abs(crest) < 0.04).sum() >= 12


def test_the_help_shows_real_devices_as_the_default():
    shown = " ".join(tubeseg("train", "detector", "--help").stdout.split())
    assert "--synthetic-only Use no real device. --workers" in shown


def test_missing_labels_are_masked_from_the_loss(label_file):
    labels = [replace(label, carina=None, devices=None) for label in read_labels(label_file)]
    task, network = (
        DetectorTask(labels, Settings(synthesizer=None), DetectorConfig()),
        RetinaNet(DetectorConfig()),
    )
    batch_loss(task, network, Batches(task, SHORT)[0], "cpu").backward()
    assert (network.classes.bias.grad != 0).tolist() == [True, False, True]
    assert network.courses.bias.grad is None


def test_the_papers_schedule():
    settings = Settings.paper(films=100)
    assert [settings.rate_at(epoch * 50) for epoch in (0, 9, 10, 49)] == pytest.approx([1e-4, 1e-4, 1e-5, 1e-8])


def test_fine_tune_calibrate_and_analyse_from_the_command_line(label_file, tmp_path):
    trained = tubeseg(
        "train",
        "detector",
        label_file,
        "--out",
        tmp_path,
        "--steps",
        2,
        "--batch-size",
        2,
        "--learning-rate",
        1e-5,
    )
    assert "from 10 films" in trained.stdout
    tuned, stock = (
        LandmarkDetector.pretrained(tmp_path / "detector.safetensors"),
        LandmarkDetector.pretrained(),
    )
    assert tuned.calibration.detector == tuned.identity != stock.identity
    assert tuned(intubated()[0]) != stock(intubated()[0])

    tubeseg("calibrate", label_file, "--out", tmp_path / "site.json")
    site = Calibration.load(tmp_path / "site.json")
    assert site.films == 12
    assert LandmarkDetector.pretrained(calibration=tmp_path / "site.json").calibration == site != stock.calibration
    with pytest.raises(TubesegError, match="other weights"):
        LandmarkDetector.pretrained(tmp_path / "detector.safetensors", calibration=tmp_path / "site.json")
