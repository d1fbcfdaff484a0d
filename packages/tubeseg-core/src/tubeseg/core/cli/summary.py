"""What the terminal shows of a batch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from tubeseg.core.batch import Analysis, run_batch
from tubeseg.core.cli.terminal import printable, progress_bar
from tubeseg.core.films.discovery import Skipped
from tubeseg.core.reports import wording
from tubeseg.core.reports.triage import most_urgent, totals
from tubeseg.core.support.files import replacing
from tubeseg.core.support.layout import SKIPPED

FILMS_SHOWN = 10
SKIPPED_SHOWN = 20


def run_and_report(analysis: Analysis, sources: Sequence[str], *, skipped: Sequence[Skipped] = (), **run: Any) -> None:
    """Run a batch with a progress bar, print a summary, and exit 1 if any film failed."""
    failed = set()

    def report(source: str, problem: str) -> None:
        failed.add(source)
        click.echo(printable(f"Error: {source}: {problem}"), err=True)

    with progress_bar("Analysing", len(sources)) as update:
        resumed = run_batch(analysis, sources, on_problem=report, on_progress=update, **run)

    _print_results(analysis.out)
    name_skipped(skipped, listing=analysis.out / SKIPPED)
    if resumed or skipped:
        click.echo(f"{resumed} done in an earlier run; {len(skipped)} other files skipped.")
    click.echo(f"Results, overlays and worklist.html are in {printable(str(analysis.out))}\n{wording.DISCLAIMER}")
    if failed:
        raise SystemExit(1)


def _print_results(out: Path) -> None:
    """The most urgent films, and then the totals of every rule's verdicts."""
    for findings in most_urgent(out, FILMS_SHOWN):
        click.secho(printable(findings.source), bold=True)
        click.echo(f"  {printable(wording.draft_report(findings))}")
    click.echo()
    for line in totals(out):
        click.echo(printable(line))


def name_skipped(skipped: Sequence[Skipped], listing: Path | None = None) -> None:
    """Name everything that was passed over: on the terminal, or if there is much, in the file `listing`."""
    lines = [printable(f"Skipped {path}: {reason}") for path, reason in skipped]
    if listing and (len(lines) > SKIPPED_SHOWN or listing.exists()):
        with replacing(listing) as scratch:
            scratch.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    if listing and len(lines) > SKIPPED_SHOWN:
        lines[SKIPPED_SHOWN:] = [f"Skipped {len(lines) - SKIPPED_SHOWN} more, all named in {printable(str(listing))}"]
    for line in lines:
        click.echo(line)
