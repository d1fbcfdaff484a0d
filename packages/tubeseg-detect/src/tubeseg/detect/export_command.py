"""``tubeseg export-onnx``."""

from pathlib import Path

import click

from tubeseg.core.cli.options import FILE
from tubeseg.core.support.errors import UsageError
from tubeseg.detect.weights.kinds import KINDS


@click.command("export-onnx")
@click.argument("model", type=click.Choice(list(KINDS)))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The .onnx file.")
@click.option("--weights", type=FILE, help="[default: the shipped ones]")
def export_onnx(model: str, out: Path, weights: Path | None) -> None:
    """Export a network to ONNX."""
    from tubeseg.detect.runner import load_runner

    if weights and out.exists() and out.samefile(weights):
        raise UsageError("--out is the weights file")
    load_runner(weights, model).export_onnx(out)
    click.echo(f"Wrote {out}")
