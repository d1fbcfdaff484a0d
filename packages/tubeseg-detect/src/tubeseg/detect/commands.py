"""``tubeseg train``. Torch loads only when training starts."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tubeseg.core.cli.options import FILE, FOLDER, label_options, load_labels, together, torch_device_option
from tubeseg.core.cli.terminal import progress_bar
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import UsageError
from tubeseg.detect.extras import require_torch
from tubeseg.detect.training.settings import Settings

if TYPE_CHECKING:
    from tubeseg.core.labels import Label

SETTINGS = ("steps", "batch_size", "learning_rate", "crop_px", "seed", "synthesizer", "real_devices")

training_options = together(
    click.argument("labels", type=FILE),
    click.option("--out", type=FOLDER, required=True, help="For the weights and the checkpoint. Run again to resume."),
    click.option(
        "--init",
        metavar="shipped|imagenet|random|FILE",
        help="Starting weights. [default: shipped; imagenet for a network that is not shipped]",
    ),
    click.option("--steps", type=int, help=f"[default: {Settings.steps}]"),
    click.option("--batch-size", type=int, help=f"[default: {Settings.batch_size}]"),
    click.option("--learning-rate", type=float, help=f"[default: {Settings.learning_rate}; a third to fine-tune]"),
    click.option("--crop", "crop_px", type=int, help=f"Crop side in pixels. [default: {Settings.crop_px}]"),
    click.option("--seed", type=click.IntRange(0), default=0),
    click.option("--synthesizer", metavar="NAME|none", help="[default: default, if tubeseg-synth is installed]"),
    click.option("--synthetic-only", "real_devices", flag_value=False, default=True, help="Use no real device."),
    click.option("--workers", type=click.IntRange(0), default=0, help="Processes that prepare examples."),
    torch_device_option,
    label_options,
)


@click.group()
def train() -> None:
    """Train a network, or fine-tune the shipped one, on the `train` split of your labels."""


def _run(
    kind: str,
    labels: "list[Label]",
    config: Any,
    options: dict[str, Any],
    *,
    is_shipped: bool,
    paper: bool = False,
) -> Path:
    require_torch("training")
    from tubeseg.detect.training import runs

    fitting = [label for label in labels if label.split in ("train", None)]
    init = options["init"] or ("shipped" if is_shipped else "imagenet")
    is_new = init in ("imagenet", "random")
    if not (is_new or is_shipped):
        raise UsageError("a weights file brings its own network: choose one only with --init imagenet or random")
    base = Settings.paper(max(1, sum(label.devices == () for label in fitting))) if paper else Settings()
    chosen = {name: options[name] for name in SETTINGS if options[name] is not None}
    chosen["real_devices"] = base.real_devices and options["real_devices"]
    chosen.setdefault("learning_rate", base.learning_rate if is_new else base.learning_rate / 3)
    if options["synthesizer"] == "none" or not (options["synthesizer"] or paper or installed().synthesizers):
        click.echo("Training on real devices only.", err=True)
        chosen["synthesizer"] = None
    settings, mean_loss = replace(base, **chosen), 0.0
    with progress_bar(f"Training the {kind}", settings.steps) as update:

        def report(step: int, loss: float) -> None:
            nonlocal mean_loss
            mean_loss += 0.02 * (loss - mean_loss) if mean_loss else loss
            update(step, f"loss {mean_loss:.3f}")

        running = {"device": options["torch_device"], "workers": options["workers"], "progress": report}
        weights = runs.train(kind, fitting, options["out"], settings=settings, config=config, init=init, **running)
    click.echo(f"Wrote {weights}")
    return weights


@train.command()
@training_options
@click.option("--backbone", type=click.Choice(["light", "resnet50"]), default="light")
def detector(labels: Path, backbone: str, **options: Any) -> None:
    """The RetinaNet that finds the ETT's tip and the carina. Its uncertainty is then fitted on `val`."""
    from tubeseg.detect.configs.detector import DetectorConfig

    films = load_labels(labels, options)
    weights = _run("detector", films, DetectorConfig(backbone), options, is_shipped=backbone == "light")

    from tubeseg.detect.calibration.fitting import calibrate_weights

    click.echo(calibrate_weights(weights, [label for label in films if label.split == "val"], options["torch_device"]))


@train.command()
@training_options
@click.option("--preset", type=click.Choice(["light", "paper"]), default="light", help="Network and training recipe.")
@click.option("--recurrence/--no-recurrence", default=True, help="Three scales with a ConvLSTM, or one.")
@click.option(
    "--preprocessing",
    type=click.Choice(["filters", "clahe", "clahe-denoise"]),
    help="[default: the preset's]",
)
def segmenter(labels: Path, preset: str, recurrence: bool, preprocessing: str | None, **options: Any) -> None:
    """The scale-recurrent network that finds every catheter, with an output for each installed device type."""
    from tubeseg.detect.configs.segmenter import SegmenterConfig

    light = SegmenterConfig(types=tuple(installed().device_types))
    config = SegmenterConfig.paper() if preset == "paper" else light
    config = replace(config, recurrent=recurrence, preprocessing=preprocessing or config.preprocessing)
    _run(
        "segmenter",
        load_labels(labels, options),
        config,
        options,
        is_shipped=config == light,
        paper=preset == "paper",
    )


@train.command()
@training_options
def view(labels: Path, **options: Any) -> None:
    """The check that a film is an upright frontal chest, and an adult's. Every labelled film must be upright."""
    from tubeseg.detect.configs.view import ViewConfig

    _run("view", load_labels(labels, options), ViewConfig(), options, is_shipped=True)
