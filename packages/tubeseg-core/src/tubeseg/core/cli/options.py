"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from tubeseg.core.geometry import Spacing
    from tubeseg.core.labels import Label

EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def _spacing(context: click.Context, option: click.Parameter, text: str | None) -> "Spacing | None":
    from tubeseg.core.geometry import Spacing

    try:
        return None if text is None else Spacing.of([float(part) for part in text.split(",")])
    except ValueError:
        raise click.BadParameter(f"{text!r} is not positive millimetres, such as 0.139 or 0.139,0.143") from None


def pairs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """The callback of a repeatable NAME=VALUE option."""
    for text in texts:
        if "=" not in text:
            raise click.BadParameter(f"{text!r} is not {option.metavar}")
    return dict(text.split("=", 1) for text in texts)


def together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Combine click decorators into one."""

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


spacing_table_option = click.option(
    "--spacing-table", type=FILE, help="CSV with the columns image,row_mm,col_mm or image,mm."
)
spacing_options = together(
    click.option("--spacing", callback=_spacing, metavar="MM|ROW,COL", help="Pixel spacing; overrides headers."),
    spacing_table_option,
)
torch_device_option = click.option("--torch-device", default="cpu", help="Where networks run: cpu, cuda, cuda:1...")
label_options = together(
    click.option("--images", type=EXISTING, help="The folder of the labelled films. [default: the label file's]"),
    spacing_table_option,
    click.option(
        "--children",
        multiple=True,
        callback=pairs,
        metavar="COLUMN=VALUE",
        help="Films of small children whose labels give no age.",
    ),
)


def load_labels(path: Path, options: dict[str, Any]) -> "list[Label]":
    """Read a label file as `label_options` say, and take those out of `options`."""
    from dataclasses import replace

    from tubeseg.core.labels import read_labels
    from tubeseg.core.plugins import installed

    labels = read_labels(
        path,
        images=options.pop("images"),
        spacing_table=options.pop("spacing_table"),
        device_types=installed().device_types.values(),
    )
    children = options.pop("children").items()
    return [
        replace(label, age_years=1.0)
        if label.age_years is None and any(str(label.columns.get(column)) == value for column, value in children)
        else label
        for label in labels
    ]
