"""``tubeseg analyze``."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import click

from tubeseg.core.batch import Analysis, run_batch
from tubeseg.core.cli.options import FILE, FOLDER, pairs, spacing_options, torch_device_option
from tubeseg.core.cli.terminal import printable, progress_bar
from tubeseg.core.films import find_films
from tubeseg.core.findings import read_results
from tubeseg.core.geometry import Spacing
from tubeseg.core.pipeline.plan import Plan, default_stages
from tubeseg.core.plugins import installed
from tubeseg.core.reports import wording
from tubeseg.core.reports.triage import triaged
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.files import finite

FILMS_SHOWN = 10


def _limits(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name: finite(value) for name, value in pairs(context, option, texts).items()}
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--out", type=FOLDER, required=True, help="The folder for results. Run again to carry on.")
@spacing_options
@click.option("--stages", metavar="NAME,...", help="[default: all that are installed]")
@click.option("--weights", multiple=True, callback=pairs, metavar="STAGE=FILE", help="In place of the shipped ones.")
@click.option("--calibration", type=FILE, help="A file from `tubeseg calibrate`.")
@click.option("--limit", "limits", multiple=True, callback=_limits, metavar="NAME=VALUE", help="Such as ett.low_mm=25.")
@click.option(
    "--export",
    "exports",
    multiple=True,
    metavar="WRITER",
    help="Also write dicom, masks, or a plugin's output.",
)
@click.option("--save-maps", is_flag=True, help="Write the catheter likelihood maps, for `evaluate`.")
@click.option("--workers", type=click.IntRange(1), help="Processes, of one core each. [default: by cores and films]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@torch_device_option
def analyze(
    paths: tuple[Path, ...],
    out: Path,
    spacing: Spacing | None,
    spacing_table: Path | None,
    stages: str | None,
    exports: tuple[str, ...],
    save_maps: bool,
    workers: int | None,
    scheduler: str | None,
    **choices: Any,
) -> None:
    """Find the tubes on films, or in folders of films, and judge the ETT's depth.

    Exits 0 when every film was read, 1 when some were not, and 2 on wrong usage.
    """
    from tubeseg.core.labels.tables import read_spacing_table

    plan = plan_for(stages, **choices)
    if save_maps and "maps" not in plan.gives:
        raise UsageError("--save-maps needs the catheters stage")
    analysis = analysis_for(plan, out, (*exports, *["maps"] * save_maps))
    found = find_films(paths)
    if not found.paths:
        raise UsageError(f"no film was found; {found.skipped} other files were skipped")
    try:
        spacings = read_spacing_table(spacing_table, found.paths) if spacing_table else None
    except ValueError as error:
        raise UsageError(str(error)) from error
    running = {"spacing": spacing, "spacings": spacings, "workers": workers, "scheduler": scheduler}
    run_and_report(analysis, found.paths, skipped=found.skipped, **running)


def plan_for(
    stages: str | None = None,
    *,
    weights: dict[str, str] | None = None,
    calibration: Path | None = None,
    limits: dict[str, float] | None = None,
    torch_device: str = "cpu",
) -> Plan:
    """The plan that the options describe. One thread each makes results the same for any number of workers."""
    names = default_stages() if stages is None else tuple(filter(None, map(str.strip, stages.split(","))))
    if not names:
        raise UsageError(
            "there is no stage to run: install tubeseg-detect" if stages is None else "--stages names none"
        )
    files = {stage: Path(file).absolute() for stage, file in (weights or {}).items()}
    if missing := [file for file in files.values() if not file.is_file()]:
        raise UsageError(f"the weights file {missing[0]} does not exist")
    return Plan(names, files, limits or {}, calibration and calibration.absolute(), torch_device, threads=1)


def analysis_for(plan: Plan, out: Path, exports: Sequence[str] = ()) -> Analysis:
    """The default writers and `exports`."""
    defaults = [name for name, writer in installed().writers.items() if writer.default]
    return Analysis(plan, tuple(dict.fromkeys([*defaults, *exports])), out.absolute())


def run_and_report(analysis: Analysis, sources: Sequence[str], *, skipped: int = 0, **running: Any) -> None:
    """Run a batch with a progress bar, print a summary, and exit 1 if any film failed."""
    failures = 0
    with progress_bar("Analysing", len(sources)) as update:

        def note(record: dict[str, Any], done: int) -> None:
            nonlocal failures
            for problem in filter(None, [record["error"], *record["warnings"]]):
                failures += 1
                click.echo(printable(f"Error: {record['source']}: {problem}"), err=True)
            update(done)

        resumed = run_batch(analysis, sources, on_result=note, **running)

    verdicts = (findings.assessment() for findings in read_results(analysis.out))
    counts = Counter(wording.verdict_style(ett.verdict) if ett else wording.UNREAD for ett in verdicts)
    for findings in islice((found for found in triaged(analysis.out) if not found.error), FILMS_SHOWN):
        click.secho(printable(findings.source), bold=True)
        click.echo(f"  {wording.draft_report(findings)}")
    tally = ", ".join(f"{counts[style]} {style.words}" for style in sorted(counts, key=lambda style: style.priority))
    click.echo(f"\n{counts.total()} film{'s' * (counts.total() != 1)}, by ETT depth: {tally}.")
    if resumed or skipped:
        click.echo(f"{resumed} done in an earlier run; {skipped} other files skipped.")
    click.echo(f"Results, overlays and worklist.html are in {analysis.out}\n{wording.DISCLAIMER}")
    if failures:
        raise SystemExit(1)
