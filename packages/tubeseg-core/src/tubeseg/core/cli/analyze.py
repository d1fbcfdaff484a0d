"""``tubeseg analyze``."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tubeseg.core.cli.analysis_options import analysis_for, analysis_options
from tubeseg.core.cli.options import FOLDER, spacing_options
from tubeseg.core.support.errors import TubesegError, UsageError

if TYPE_CHECKING:
    from tubeseg.core.folder import Given
    from tubeseg.core.geometry import Spacing


def _age(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    from tubeseg.core.batch.ages import parse_age

    try:
        return parse_age(text)
    except TubesegError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--out", type=FOLDER, required=True, help="The folder for results. Run again to carry on.")
@spacing_options
@click.option(
    "--age", callback=_age, help="Such as 62, 18m, 6w or 3d; overrides headers. The table may have a column of them."
)
@analysis_options
@click.option("--redo", is_flag=True, help="Analyse again the films whose results are from another release.")
@click.option("--workers", type=click.IntRange(1), help="Processes, of one core each. [default: by cores and films]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
def analyze(
    paths: tuple[Path, ...],
    out: Path,
    spacing: "Spacing | None",
    spacing_table: Path | None,
    age: float | None,
    redo: bool,
    workers: int | None,
    scheduler: str | None,
    **choices: Any,
) -> None:
    """Find the tubes and lines on films, or in folders of films, and judge where they lie.

    Exits 0 when every film was read, 1 when some were not, and 2 on wrong usage.
    """
    from tubeseg.core.cli.summary import name_skipped, run_and_report
    from tubeseg.core.films import find_films
    from tubeseg.core.folder import Given

    analysis = analysis_for(out, **choices)
    found = find_films(paths)
    if not found.paths:
        name_skipped(found.skipped)
        raise UsageError(f"no film was found; {len(found.skipped)} other files were skipped")
    run_and_report(
        analysis,
        found.paths,
        skipped=found.skipped,
        given=Given(spacing, age),
        table=_read_table(spacing_table, found.paths) if spacing_table else None,
        redo=redo,
        workers=workers,
        scheduler=scheduler,
        owns_process=True,
    )


def _read_table(path: Path, films: Sequence[str]) -> "dict[str, Given]":
    from tubeseg.core.batch.ages import read_ages
    from tubeseg.core.folder import Given
    from tubeseg.core.labels.tables import read_spacing_table

    try:
        spacings = read_spacing_table(path, films, on_disk=True)
        ages = read_ages(path, films)
    except ValueError as error:
        raise UsageError(str(error)) from error
    return {film: Given(spacings.get(film), ages.get(film), age_is_from_table=film in ages) for film in films}
