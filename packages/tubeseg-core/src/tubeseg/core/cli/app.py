"""The command group: finds subcommands, and turns errors into one line and an exit status."""

import warnings
from typing import Any

import click

from tubeseg.core.cli.terminal import printable
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import TubesegError, TubesegWarning, UsageError, one_line
from tubeseg.core.support.privacy import mute_file_libraries
from tubeseg.core.support.process import reuse_freed_memory


def _show_warning(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
    """Show ours only: a decoder's warnings can quote a patient's details."""
    if issubclass(category, TubesegWarning):
        click.echo(f"Warning: {printable(str(message))}", err=True)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(installed().commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return installed().get("commands", cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        reuse_freed_memory()
        for problem in installed().problems:
            click.echo(f"Warning: {problem}", err=True)
        warnings.showwarning = _show_warning
        mute_file_libraries()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (TubesegError, OSError) as error:
            path = getattr(error, "filename", None)
            cause = f"{path}: {one_line(error)}" if path else one_line(error)
            click.echo(printable(f"Error: {cause}"), err=True)
            raise SystemExit(2 if isinstance(error, UsageError) else 1) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="tubeseg-core", prog_name="tubeseg")
def main() -> None:
    """Find tubes and catheters on radiographs, and say which are misplaced.

    For research, not a medical device.
    """
