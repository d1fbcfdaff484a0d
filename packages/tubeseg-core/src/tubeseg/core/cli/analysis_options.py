"""The options that say how films are analysed, which every command that fills an output folder shares."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tubeseg.core.cli.options import FILE, pairs, together, torch_device_option
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import TubesegWarning, UsageError
from tubeseg.core.support.extras import require_libraries
from tubeseg.core.support.files import finite

if TYPE_CHECKING:
    from tubeseg.core.batch import Analysis


def _limits(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name: finite(value) for name, value in pairs(context, option, texts).items()}
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


analysis_options = together(
    click.option("--stages", metavar="NAME,...", help="[default: all that are installed]"),
    click.option(
        "--weights", multiple=True, callback=pairs, metavar="STAGE=FILE", help="In place of the shipped ones."
    ),
    click.option("--calibration", type=FILE, help="A file from `tubeseg calibrate`."),
    click.option(
        "--limit", "limits", multiple=True, callback=_limits, metavar="NAME=VALUE", help="Such as ett.low_mm=25."
    ),
    click.option(
        "--export", "exports", multiple=True, metavar="WRITER", help="Also write dicom, masks, or a plugin's output."
    ),
    click.option("--save-maps", is_flag=True, help="Write the catheter likelihood maps, for `evaluate`."),
    click.option(
        "--identifiers", is_flag=True, help="Add the patient ID, accession number, study UID and date to the results."
    ),
    click.option(
        "--key",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The secret behind patients' pseudonyms; made if missing. [default: in your configuration folder]",
    ),
    torch_device_option,
)
"""The keywords of `analysis_for`."""


def analysis_for(
    out: Path,
    *,
    stages: str | None = None,
    weights: dict[str, str] | None = None,
    calibration: Path | None = None,
    limits: dict[str, float] | None = None,
    exports: Sequence[str] = (),
    save_maps: bool = False,
    identifiers: bool = False,
    key: Path | None = None,
    torch_device: str = "cpu",
) -> "Analysis":
    """The analysis that the options describe, checked before anything is written."""
    from tubeseg.core.batch import Analysis
    from tubeseg.core.patients import PseudonymKey
    from tubeseg.core.pipeline import Plan

    plan = Plan(
        _stage_names(stages),
        _weights_files(weights or {}),
        limits or {},
        calibration and calibration.absolute(),
        torch_device,
        threads=1,  # so that results are the same for any number of workers
    )
    if save_maps and "maps" not in plan.gives:
        raise UsageError("--save-maps needs the catheters stage")
    for problem in plan.undetectable():
        warnings.warn(problem, TubesegWarning, stacklevel=2)
    writers = _writer_names([*exports, "maps"] if save_maps else exports)
    if key and key.resolve().is_relative_to(out.resolve()):
        raise UsageError(f"the key would be shared with the results: keep it outside {out}")
    secret = PseudonymKey.load(key) if key else PseudonymKey.of_user()
    return Analysis(plan, writers, out.absolute(), secret, identifiers)


def _stage_names(stages: str | None) -> tuple[str, ...]:
    from tubeseg.core.pipeline.plan import default_stages

    if stages is None:
        names, problem = default_stages(), "there is no stage to run: install tubeseg-detect"
    else:
        names, problem = tuple(name.strip() for name in stages.split(",") if name.strip()), "--stages names none"
    if not names:
        raise UsageError(problem)
    return names


def _weights_files(weights: dict[str, str]) -> dict[str, Path]:
    files = {stage: Path(file).absolute() for stage, file in weights.items()}
    for file in files.values():
        if not file.is_file():
            raise UsageError(f"the weights file {file} does not exist")
    return files


def _writer_names(exports: Sequence[str]) -> tuple[str, ...]:
    """The default writers and `exports`."""
    for name in exports:
        installed().get("writers", name)
    if "dicom" in exports:
        require_libraries("exporting DICOM", "highdicom")
    defaults = [name for name, writer in installed().writers.items() if writer.default]
    return tuple(dict.fromkeys([*defaults, *exports]))
