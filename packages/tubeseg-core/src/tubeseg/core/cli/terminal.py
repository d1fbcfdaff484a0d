"""Progress bars and tables."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

LOG_SECONDS = 30


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Yield ``update(done, note="")``. For one step, or off a terminal, it logs a line every half minute instead."""
    if total == 1 or not sys.stderr.isatty():
        yield _progress_log(title, total)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns: tuple[Any, ...] = (*Progress.get_default_columns(), MofNCompleteColumn(), "{task.fields[note]}")
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note="": bar.update(task, completed=done, note=note)


def _progress_log(title: str, total: int) -> Callable[..., None]:
    logged_at = time.monotonic()

    def update(done: int, note: str = "") -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at > LOG_SECONDS:
            logged_at = time.monotonic()
            click.echo(f"{title} {done}/{total} {note}", err=True)

    return update


def printable(text: str) -> str:
    """Escape what a file name could use to break a line or drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. The first row is the heading."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.secho(line.rstrip(), bold=number == 0)
