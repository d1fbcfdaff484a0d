"""Registers the servers' commands. Every ``tubeseg`` command imports this, so it must load nothing heavy."""

import click

from tubeseg.core.plugins import hookimpl
from tubeseg.serve.listener.command import listen
from tubeseg.serve.review.command import export_labels, review


@hookimpl
def tubeseg_commands() -> list[click.Command]:
    return [review, export_labels, listen]
