"""``tubeseg review`` and ``tubeseg export-labels``. The web framework loads only when it is needed."""

from pathlib import Path

import click

from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.layout import RESULTS, SUPERSEDED

output_folder = click.argument("results", metavar="OUT", type=click.Path(exists=True, file_okay=False, path_type=Path))


@click.command()
@output_folder
@click.option("--port", type=click.IntRange(0, 65535), default=0, show_default="any that is free")
@click.option("--browser/--no-browser", default=True, help="Open the page in your browser.")
def review(results: Path, port: int, browser: bool) -> None:
    """Review and correct the results in the folder OUT, in your browser.

    It listens on this machine only, at a secret address that it prints. Ctrl+C stops it.
    """
    from tubeseg.serve.review.server import serve

    serve(results, port, open_browser=browser)


@click.command("export-labels")
@output_folder
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The .jsonl file.")
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
def export_labels(results: Path, out: Path, overwrite: bool) -> None:
    """Write the reviewed films of the folder OUT as labels for calibrate, evaluate and train."""
    from tubeseg.core.support.files import replacing
    from tubeseg.serve.review.label_file import label_file
    from tubeseg.serve.review.reviews import Reviews

    if out.suffix != ".jsonl":
        raise UsageError("--out must end in .jsonl")
    if out.resolve() in (results.resolve() / RESULTS, results.resolve() / SUPERSEDED):
        raise UsageError(f"{out} is one of the run's own files")
    if out.exists() and not overwrite:
        raise UsageError(f"{out} exists: choose another name, or add --overwrite")
    labels = label_file(Reviews(results), relative_to=out.parent)
    with replacing(out) as scratch:
        scratch.write_bytes(labels.content)
    click.echo(f"Wrote {out}: {labels.summary}")
