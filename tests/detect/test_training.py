from dataclasses import replace

import numpy as np
import pytest
from torch.utils.data import default_collate

from builders import intubated, save, tubeseg, write_lines
from tubeseg.core import TubesegError
from tubeseg.core.findings import Calibration
from tubeseg.core.labels import read_labels
from tubeseg.detect import DetectorConfig, LandmarkDetector, SegmenterConfig
from tubeseg.detect.configs.view import ViewConfig
from tubeseg.detect.networks.retinanet import RetinaNet
from tubeseg.detect.training import loop
from tubeseg.detect.training.detector_task import DetectorTask
from tubeseg.detect.training.runs import train
from tubeseg.detect.training.settings import Settings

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
        ("segmenter", SegmenterConfig(types=("ett", "catheter")), {"learning_rate": 5e-3}),
        (
            "segmenter",
            SegmenterConfig.paper(),
            {"recipe": "paper", "synthesizer": "paper", "steps": 2, "batch_size": 1},
        ),
        ("view", ViewConfig(), {"batch_size": 8}),
    ],
)
def test_every_task_trains(kind, config, changes, label_file, tmp_path):
    losses, settings = [], replace(SHORT, **changes)
    options = {
        "settings": settings,
        "config": config,
        "init": "random",
        "progress": lambda step, loss: losses.append(loss),
    }
    assert train(kind, read_labels(label_file), tmp_path, **options).is_file()
    assert len(set(losses)) == settings.steps


def test_missing_labels_are_masked_from_the_loss(label_file):
    labels = [replace(label, carina=None, devices=None) for label in read_labels(label_file)]
    task, network = (
        DetectorTask(labels, Settings(synthesizer=None), DetectorConfig()),
        RetinaNet(DetectorConfig()),
    )
    batch = default_collate([task.example(np.random.default_rng(seed)) for seed in range(2)])
    task.loss(network, batch.pop("image").permute(0, 3, 1, 2), batch).backward()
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
