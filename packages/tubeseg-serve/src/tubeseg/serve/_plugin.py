"""Registers the servers' commands. Every ``tubeseg`` command imports this, so it must load nothing heavy."""

import click

from tubeseg.core.plugins import hookimpl
from tubeseg.serve.listener.command import listen


@hookimpl
def tubeseg_commands() -> list[click.Command]:
    return [listen]
