"""``tubeseg synth``."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from tubeseg.core.cli.options import EXISTING, FILE, FOLDER, load_labels, pairs, spacing_options
from tubeseg.core.cli.terminal import progress_bar
from tubeseg.core.geometry import Spacing
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.files import write_json

MARKER = "tubeseg-synth.json"
OUTPUTS = ("images", "masks", "recipes", "labels.jsonl", "coco.json", "contact-sheet.png")


def _parse_options(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for text in texts:
        parts = re.fullmatch(r"([^.=]+)\.([^=]+)=(.+)", text)
        if parts is None:
            raise click.BadParameter(f"write TYPE.NAME=VALUE, such as gastric.position=airway, not {text!r}")
        kind, name, value = parts.groups()
        with suppress(ValueError):  # what is not a number, true or false is a word
            value = json.loads(value.lower())
        options.setdefault(kind, {})[name] = value
    return options


@click.command()
@click.argument("backgrounds", nargs=-1, type=EXISTING)
@click.option("--out", type=FOLDER, default="tubeseg-synthetic")
@click.option("--count", type=click.IntRange(1), default=100)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option(
    "--device",
    "devices",
    multiple=True,
    metavar="NAME",
    help="Draw these on every film. [default: at random]",
)
@click.option(
    "--option",
    "course_options",
    multiple=True,
    metavar="TYPE.NAME=VALUE",
    callback=_parse_options,
    help="Fix a choice, such as gastric.position=airway, venous.route=arm, ett.distance_mm=15 or ett.stub=true.",
)
@click.option("--labels", type=FILE, help="Take backgrounds from a label file, with their landmarks and real devices.")
@click.option("--split", help="Use only this split of --labels.")
@click.option(
    "--children",
    multiple=True,
    callback=pairs,
    metavar="COLUMN=VALUE",
    help="The infants among --labels that have no age.",
)
@click.option("--preset", type=click.Choice(["default", "paper"]), default="default")
@click.option("--format", "label_format", type=click.Choice(["tubeseg", "coco"]), default="tubeseg")
@click.option(
    "--size",
    type=click.IntRange(32, 10_000),
    help="Side in pixels. [default: the background's; 512 for phantoms]",
)
@click.option("--infant/--adult", default=None, help="[default: by the film's size or the patient's age]")
@click.option("--distractors/--no-distractors", default=True, help="Leads, tubing, implants, hubs and text.")
@spacing_options
def synth(
    backgrounds: tuple[Path, ...],
    out: Path,
    labels: Path | None,
    split: str | None,
    spacing: Spacing | None,
    spacing_table: Path | None,
    label_format: str,
    **options: Any,
) -> None:
    """Draw labelled catheters on BACKGROUNDS (films or folders of them), or on phantoms.

    BACKGROUNDS are taken to hold no catheter of their own.
    """
    import numpy as np

    from tubeseg.core.films import find_films
    from tubeseg.core.labels import Label
    from tubeseg.core.labels.reading import select_split
    from tubeseg.core.labels.tables import read_spacing_table
    from tubeseg.synth import Synthesizer, SyntheticDataset
    from tubeseg.synth.export import write_dataset

    for name in options["devices"]:
        installed().get("device_types", name)
    synthesizer = Synthesizer(options["preset"], distractors=options["distractors"], infant=options["infant"])
    if options["course_options"]:
        if synthesizer.preset == "paper":
            raise UsageError("the paper preset draws random curves, so it takes no --option")
        # A trial draw refuses a wrong option before anything is written.
        rng = np.random.default_rng(0)
        named = list(options["course_options"])
        synthesizer.draw(synthesizer.phantom(rng)[0], rng=rng, devices=named, options=options["course_options"])
    paths = find_films(backgrounds).paths
    if backgrounds and not paths:
        raise UsageError("no film was found among the backgrounds")
    spacings = read_spacing_table(spacing_table, paths, on_disk=True) if spacing_table and paths else {}
    sources = [Label(image=path, spacing=spacings.get(path, spacing), airway_tube="none", devices=()) for path in paths]
    if labels:
        reading = {"images": None, "spacing_table": spacing_table, "children": options["children"]}
        usable = select_split(load_labels(labels, reading), split)
        usable = [
            label for label in usable if label.devices is not None and not {*label.taken_types} & {*options["devices"]}
        ]
        if not usable:
            raise UsageError(f"{labels} has no fully traced film with room for these devices")
        sources += usable

    _claim(
        out,
        {"format": 1, "backgrounds": [label.image for label in sources], "labels": label_format, **options},
    )
    dataset = SyntheticDataset(
        count=options["count"],
        backgrounds=sources,
        seed=options["seed"],
        size_px=options["size"],
        devices=options["devices"] or None,
        options=options["course_options"],
        synthesizer=synthesizer,
    )
    with progress_bar("Drawing", len(dataset)) as update:
        write_dataset(dataset, out, coco=label_format == "coco", progress=update)
    click.echo(f"Wrote {len(dataset)} synthetic films to {out}. See contact-sheet.png there.")


def _claim(out: Path, settings: dict[str, Any]) -> None:
    """Refuse to write over anything but an identical run."""
    marker = out / MARKER
    is_rerun = marker.exists() and marker.read_text(encoding="utf-8").strip() == json.dumps(
        settings, indent=1, sort_keys=True
    )
    if not is_rerun and (taken := [name for name in OUTPUTS if (out / name).exists()]):
        raise UsageError(f"{out / taken[0]} exists, and is not from a run with these settings: choose another --out")
    write_json(marker, dict(sorted(settings.items())))
