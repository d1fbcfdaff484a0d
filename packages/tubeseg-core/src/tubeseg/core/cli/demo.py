"""``tubeseg demo``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tubeseg.core.cli.analysis_options import analysis_for
from tubeseg.core.cli.options import FOLDER
from tubeseg.core.plugins import installed

if TYPE_CHECKING:
    from collections.abc import Mapping

    from numpy.random import Generator

    from tubeseg.core.films import Radiograph
    from tubeseg.core.geometry import Point
    from tubeseg.core.plugins.roles import SynthesizerRole, SyntheticFilm

DEMO_CONTRAST = 2.0  # as on a clear film, so that a person sees every tube at a glance
CLEARANCE_PX = 8


@click.command()
@click.option("--out", type=FOLDER, default="tubeseg-demo")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed draws another phantom and depth.")
def demo(out: Path, seed: int) -> None:
    """Draw tubes on a synthetic chest phantom, and analyse it like any film."""
    import numpy as np

    from tubeseg.core.cli.summary import run_and_report
    from tubeseg.core.folder import Given
    from tubeseg.core.reports.pictures import save_picture

    synthesizer = installed().get("synthesizers", "default").load()
    analysis = analysis_for(out)
    rng = np.random.default_rng(seed)
    phantom, carina, landmarks = synthesizer.labelled_phantom(rng)
    sample = _clear_tubes(synthesizer, rng, phantom, carina, landmarks)
    path = save_picture(out / "tubeseg-phantom.png", np.round(sample.image * 65535).astype(np.uint16))
    drawn_mm = (carina.row - sample.devices[0].tip.row) * phantom.spacing.row_mm
    click.echo("This is a synthetic phantom, not a patient.")
    click.echo(
        f"Its tube was drawn with the tip {abs(drawn_mm):.0f} mm {'above' if drawn_mm > 0 else 'below'} the carina.\n"
    )
    run_and_report(analysis, [str(path)], given=Given(phantom.spacing))


def _clear_tubes(
    synthesizer: "SynthesizerRole",
    rng: "Generator",
    phantom: "Radiograph",
    carina: "Point",
    landmarks: "Mapping[str, Point]",
) -> "SyntheticFilm":
    """An ETT at a random depth and two well-placed lines, drawn again if the gastric tube hides the ETT's tip."""
    from tubeseg.core.geometry import distances_to

    options: dict[str, dict[str, object]] = {
        "ett": {"distance_mm": rng.uniform(10, 65), "tube": "plain", "stub": False, "fading": False},
        "gastric": {"position": "good"},
        "venous": {"position": "good"},
    }
    while True:
        sample = synthesizer(
            phantom,
            rng=rng,
            carina=carina,
            landmarks=landmarks,
            devices=list(options),
            options=options,
            contrast=DEMO_CONTRAST,
        )
        ett, gastric, _ = sample.devices
        if distances_to(ett.centerline[-1:], gastric.centerline)[0] >= CLEARANCE_PX:
            return sample
