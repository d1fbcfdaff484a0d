"""``tubeseg train``. Torch loads only when training starts."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tubeseg.core.cli.options import FILE, FOLDER, label_options, load_labels, together, torch_device_option
from tubeseg.core.cli.terminal import progress_bar
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.process import reuse_freed_memory
from tubeseg.detect.configs.detector import DetectorConfig
from tubeseg.detect.configs.follower import FollowerConfig
from tubeseg.detect.configs.segmenter import SegmenterConfig
from tubeseg.detect.configs.view import ViewConfig
from tubeseg.detect.extras import require_torch
from tubeseg.detect.training.settings import NEW_STARTS, OPTIMIZERS, Settings

if TYPE_CHECKING:
    from tubeseg.core.labels import Label

SETTINGS = (
    "steps",
    "batch_size",
    "learning_rate",
    "crop_px",
    "crops_per_film",
    "validate_every",
    "precision",
    "optimizer",
    "seed",
)
FINE_TUNING_RATE = 1 / 3
NEW_TYPE_RATE = 0.05
PER_NETWORK = "[default: by the network]"

training_options = together(
    click.argument("labels", type=FILE),
    click.option("--out", type=FOLDER, required=True, help="For the weights and the checkpoint. Run again to resume."),
    click.option(
        "--init",
        metavar="shipped|imagenet|random|FILE",
        help="Starting weights. [default: shipped; imagenet for a network that is not shipped]",
    ),
    click.option("--steps", type=int, help=f"[default: {Settings.steps}]"),
    click.option("--batch-size", type=int, help=PER_NETWORK),
    click.option("--learning-rate", type=float, help=f"[default: {Settings.learning_rate}; a third to fine-tune]"),
    click.option("--crop", "crop_px", type=int, help=f"Crop side in pixels. {PER_NETWORK}"),
    click.option("--crops-per-film", type=int, help=f"Examples from each film that is prepared. {PER_NETWORK}"),
    click.option(
        "--validate-every", type=int, help=f"Steps between checks on val. [default: {Settings.validate_every}]"
    ),
    click.option("--precision", type=click.Choice(["float32", "bf16"]), default="float32"),
    click.option("--optimizer", type=click.Choice(OPTIMIZERS), help=f"[default: {Settings.optimizer}]"),
    click.option("--seed", type=click.IntRange(0), default=0),
    click.option("--synthesizer", metavar="NAME|none", help="[default: default, if tubeseg-synth is installed]"),
    click.option("--synthetic-only", is_flag=True, help="Use no real device."),
    click.option("--workers", type=click.IntRange(0), default=0, help="Processes that prepare examples."),
    torch_device_option,
    label_options,
)
grow_option = click.option(
    "--grow", is_flag=True, help="Give starting weights those layers of the shipped network that they lack."
)


@click.group()
def train() -> None:
    """Train a network, or fine-tune the shipped one, on the `train` split of your labels.

    The weights that do best on `val` are kept. With no `val`, a fifth of the patients become it.
    """
    require_torch("training")
    reuse_freed_memory(of_any_size=True)


@train.command()
@training_options
@click.option("--backbone", type=click.Choice(["light", "resnet18", "resnet50"]), default="light")
def detector(labels: Path, backbone: str, **options: Any) -> None:
    """The RetinaNet that finds the ETT's tip and the carina. Its uncertainty is then fitted on `val`."""
    from tubeseg.detect.calibration.fitting import calibrate_weights
    from tubeseg.detect.training.splits import train_and_val

    films = load_labels(labels, options)
    config = DetectorConfig(backbone, followed=True, guided=backbone == "light")
    weights = _run("detector", films, config, Settings(), options, is_shipped=backbone == "light")
    click.echo(calibrate_weights(weights, train_and_val(films)[1], options["torch_device"]))


@train.command()
@training_options
@grow_option
def follower(labels: Path, **options: Any) -> None:
    """The network that follows each line to its end, at the film's own detail."""
    defaults = Settings(batch_size=24, crops_per_film=3)
    config = FollowerConfig.shipped() if _wants_every_layer(options) else FollowerConfig()
    _run("follower", load_labels(labels, options), config, defaults, options, is_shipped=True)


@train.command()
@training_options
@click.option("--preset", type=click.Choice(["light", "paper"]), default="light", help="Network and training recipe.")
@click.option("--recurrence/--no-recurrence", default=True, help="Three scales with a ConvLSTM, or one.")
@click.option(
    "--preprocessing",
    type=click.Choice(["filters", "clahe", "clahe-denoise"]),
    help="[default: the preset's]",
)
@click.option("--all-layers", is_flag=True, help="With a new device type, retrain all else as well.")
@grow_option
def segmenter(labels: Path, preset: str, recurrence: bool, preprocessing: str | None, **options: Any) -> None:
    """The scale-recurrent network that finds every catheter, with an output for each installed device type.

    If the starting weights lack an installed type, only that type's output is learnt, so nothing else changes.
    A type that brings its own weights is left to them.
    """
    from tubeseg.detect.training.cutoffs import fit_cutoffs
    from tubeseg.detect.training.splits import train_and_val

    films = load_labels(labels, options)
    types = tuple(name for name, kind in installed().device_types.items() if kind.weights is None)
    light = SegmenterConfig.light(types) if _wants_every_layer(options) else SegmenterConfig(types=types)
    config, defaults = light, Settings(batch_size=6, crop_px=320)
    if preset == "paper":
        backgrounds = sum(label.devices == () and label.split in ("train", None) for label in films)
        config, defaults = SegmenterConfig.paper(), Settings.paper(max(1, backgrounds))
    config = replace(config, recurrent=recurrence, preprocessing=preprocessing or config.preprocessing)
    new_types = _types_missing_from(options["init"], types) if config == light else ()
    if new_types and not (options["all_layers"] or options["grow"]):
        click.echo(
            f"Learning only to name {', '.join(new_types)}. To retrain all else too, add --all-layers.", err=True
        )
        defaults = replace(defaults, only_types=new_types, learning_rate=NEW_TYPE_RATE / FINE_TUNING_RATE)
    weights = _run("segmenter", films, config, defaults, options, is_shipped=config == light)
    if preset == "light" and not defaults.only_types:
        click.echo(fit_cutoffs(weights, train_and_val(films)[1], options["torch_device"]))


@train.command()
@training_options
@click.option("--views", type=FILE, help="Labels of films whose `view` is lateral or other.")
def view(labels: Path, views: Path | None, **options: Any) -> None:
    """The network that checks the view, sizes the patient and places the diaphragm and the heart.

    Every film must be an upright frontal chest, unless its `view` is lateral or other.
    """
    from tubeseg.core.labels import read_labels

    films = load_labels(labels, options) + (read_labels(views) if views else [])
    _run("view", films, ViewConfig(anatomy=True), Settings(batch_size=16), options, is_shipped=True)


def _wants_every_layer(options: dict[str, Any]) -> bool:
    return bool(options["grow"] or options["init"] in (None, *NEW_STARTS))


def _types_missing_from(init: str | None, types: tuple[str, ...]) -> tuple[str, ...]:
    from tubeseg.detect.weights import shipped
    from tubeseg.detect.weights.files import read_weights

    if init in NEW_STARTS:
        return ()
    known = read_weights(shipped("segmenter") if init in (None, "shipped") else str(init), "segmenter").config.types
    return tuple(name for name in types if name not in known) if known else ()


def _settings(defaults: Settings, options: dict[str, Any], *, is_new: bool) -> Settings:
    """What the user chose. For the rest, a run that was begun keeps its own settings, whatever today's defaults."""
    from tubeseg.detect.training.checkpoint import stored_settings

    rate = defaults.learning_rate * (1 if is_new else FINE_TUNING_RATE)
    defaults = stored_settings(options["out"]) or replace(defaults, learning_rate=rate)
    chosen = {name: options[name] for name in SETTINGS if options[name] is not None}
    synthesizer = options["synthesizer"] or defaults.synthesizer
    if synthesizer in (None, "none") or (synthesizer == "default" and not installed().synthesizers):
        click.echo("Training on real devices only.", err=True)
        synthesizer = None
    real_devices = defaults.real_devices and not options["synthetic_only"]
    return replace(defaults, **chosen, synthesizer=synthesizer, real_devices=real_devices)


def _run(
    kind: str, labels: "list[Label]", config: Any, defaults: Settings, options: dict[str, Any], *, is_shipped: bool
) -> Path:
    from tubeseg.detect.training import runs
    from tubeseg.detect.training.splits import train_and_val

    init = options["init"] or ("shipped" if is_shipped else "imagenet")
    if not (init in NEW_STARTS or is_shipped):
        raise UsageError("a weights file brings its own network: choose one only with --init imagenet or random")
    settings = _settings(defaults, options, is_new=init in NEW_STARTS)
    fitting, val = train_and_val(labels)
    click.echo(f"Fitting on {len(fitting)} films, and checking on {len(val)}.", err=True)
    log = logging.getLogger("tubeseg.detect.training")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    mean_loss = 0.0
    with progress_bar(f"Training the {kind}", settings.steps) as update:

        def report(step: int, loss: float) -> None:
            nonlocal mean_loss
            mean_loss += 0.02 * (loss - mean_loss) if mean_loss else loss
            update(step, f"loss {mean_loss:.3f}")

        running = {"device": options["torch_device"], "workers": options["workers"], "progress": report}
        weights = runs.train(
            kind, fitting, options["out"], settings=settings, config=config, init=init, val=val, **running
        )
    click.echo(f"Wrote {weights}")
    return weights
