"""``tubeseg calibrate``. The networks load only when it runs."""

from pathlib import Path
from typing import Any

import click

from tubeseg.core.cli.options import FILE, label_options, load_labels, torch_device_option
from tubeseg.core.support.errors import UsageError


@click.command()
@click.argument("labels", type=FILE)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The JSON file to pass to `analyze --calibration`.",
)
@click.option("--split", help="Use only this split of the labels.")
@click.option("--weights", type=FILE, help="The detector to calibrate. [default: the shipped one]")
@torch_device_option
@label_options
def calibrate(
    labels: Path, out: Path, split: str | None, weights: Path | None, torch_device: str, **options: Any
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
