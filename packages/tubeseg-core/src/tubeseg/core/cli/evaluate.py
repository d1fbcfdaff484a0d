"""``tubeseg evaluate``."""

import json
from pathlib import Path
from typing import Any

import click

from tubeseg.core.cli.options import EXISTING, FILE, FOLDER, label_options, load_labels, pairs
from tubeseg.core.cli.terminal import print_table
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.extras import require_libraries


def _choices(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, set[str]]:
    choices: dict[str, set[str]] = {}
    for text in texts:
        for column, values in pairs(context, option, (text,)).items():
            choices.setdefault(column, set()).update(values.split(","))
    return choices


@click.command()
@click.argument("results", type=EXISTING)
@click.argument("labels", type=FILE)
@click.option("--split", help="Score only this split of the labels.")
@click.option(
    "--only",
    multiple=True,
    callback=_choices,
    metavar="COLUMN=VALUE,...",
    help="Score only the labels with one of these values, such as source=nih,web.",
)
@click.option("--group-by", metavar="COLUMN", help="Also give errors by a key of the labels, such as qualite.")
@click.option("--reader", type=FILE, help="A human reader's calls: CSV with the columns image,verdict.")
@click.option("--second-labels", type=FILE, help="Another reading of the same films, for agreement.")
@click.option("--out", type=FOLDER, help="Write evaluation.json and evaluation.html here.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@label_options
def evaluate(
    results: Path,
    labels: Path,
    split: str | None,
    only: dict[str, set[str]],
    group_by: str | None,
    reader: Path | None,
    second_labels: Path | None,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Score RESULTS, a results.jsonl or its folder, against LABELS."""
    from tubeseg.core import metrics
    from tubeseg.core.labels import read_labels
    from tubeseg.core.reports.evaluation import evaluation_tables, write_evaluation

    if out:
        require_libraries("--out", "jinja2", "matplotlib")
    second = read_labels(second_labels, images=options["images"]) if second_labels else None
    chosen = load_labels(labels, options)
    for column, values in only.items():
        chosen = [label for label in chosen if str(label.columns.get(column)) in values]
        if not chosen:
            raise UsageError(f"--only leaves no label with {column}={','.join(sorted(values))}")
    report = metrics.evaluate(results, chosen, split=split, group_by=group_by, reader=reader, second_labels=second)
    if out:
        write_evaluation(report, out)
    if as_json:
        click.echo(json.dumps(report, indent=1))
        return
    for title, rows in evaluation_tables(report):
        click.secho(title, underline=True)
        print_table(rows)
        click.echo()
