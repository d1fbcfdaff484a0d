"""``tubeseg calibrate``. The networks load only when it runs."""

from pathlib import Path
from typing import Any

import click

from tubeseg.core.cli.options import FILE, label_options, load_labels, torch_device_option
from tubeseg.core.support.errors import UsageError


def _weights(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Path]:
    files = {}
    for text in texts:
        is_file_alone = "=" not in text or Path(text).is_file()
        stage, file = ("landmarks", text) if is_file_alone else text.split("=", 1)
        files[stage] = FILE(file, option, context)
    return files


@click.command()
@click.argument("labels", type=FILE)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The JSON file to pass to `analyze --calibration`.",
)
@click.option("--split", help="Use only this split of the labels.")
@click.option(
    "--weights",
    multiple=True,
    callback=_weights,
    metavar="[STAGE=]FILE",
    help="As you will give them to analyze. A file alone is the detector. [default: the shipped ones]",
)
@torch_device_option
@label_options
def calibrate(
    labels: Path, out: Path, split: str | None, weights: dict[str, Path], torch_device: str, **options: Any
) -> None:
    """Fit the ETT distance's bias and uncertainty to your own labelled films, without retraining.

    Films that the detector was trained on are left out. It prints what the calibration does to the verdicts.
    """
    from tubeseg.core.labels.reading import select_split
    from tubeseg.detect.calibration.run import calibrate_site

    if out.exists() and out.samefile(labels):
        raise UsageError("--out is the label file")
    films = select_split(load_labels(labels, options), split)
    calibrate_site(films, weights, torch_device).save(out)
    click.echo(f"Wrote {out}")
