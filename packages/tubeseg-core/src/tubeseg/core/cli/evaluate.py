"""``tubeseg evaluate``."""

import json
from pathlib import Path
from typing import Any

import click

from tubeseg.core.cli.options import EXISTING, FILE, FOLDER, label_options, load_labels
from tubeseg.core.cli.terminal import print_table


@click.command()
@click.argument("results", type=EXISTING)
@click.argument("labels", type=FILE)
@click.option("--split", help="Score only this split of the labels.")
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

    second = read_labels(second_labels, images=options["images"]) if second_labels else None
    report = metrics.evaluate(
        results,
        load_labels(labels, options),
        split=split,
        group_by=group_by,
        reader=reader,
        second_labels=second,
    )
    if out:
        write_evaluation(report, out)
    if as_json:
        click.echo(json.dumps(report, indent=1))
        return
    for title, rows in evaluation_tables(report):
        click.secho(title, underline=True)
        print_table(rows)
        click.echo()
