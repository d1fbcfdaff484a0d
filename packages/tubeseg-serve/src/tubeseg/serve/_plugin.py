"""Registers the servers' commands. Every ``tubeseg`` command imports this, so it must load nothing heavy."""

import click

from tubeseg.core.plugins import hookimpl


@hookimpl
def tubeseg_commands() -> list[click.Command]:
    return []
