"""The hooks that a plugin module may implement. Each returns a list of named things."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pluggy

from tubeseg.core.plugins.roles import Rule, StageSpec, SynthesizerSpec, Writer

if TYPE_CHECKING:
    import click

    from tubeseg.core.devices import DeviceType

GROUP = "tubeseg"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)
"""Marks a function in a plugin module as the implementation of the hook of the same name."""


@hookspec
def tubeseg_device_types() -> "Sequence[DeviceType] | None":
    """Kinds of tube to draw, learn and report."""


@hookspec
def tubeseg_stages() -> Sequence[StageSpec] | None:
    """Pipeline stages."""


@hookspec
def tubeseg_rules() -> Sequence[Rule] | None:
    """Placement rules."""


@hookspec
def tubeseg_writers() -> Sequence[Writer] | None:
    """Outputs of ``tubeseg analyze``."""


@hookspec
def tubeseg_synthesizers() -> Sequence[SynthesizerSpec] | None:
    """Sources of synthetic devices for training."""


@hookspec
def tubeseg_commands() -> "Sequence[click.Command] | None":
    """Subcommands of ``tubeseg``."""
