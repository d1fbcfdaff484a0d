"""The plugin host: hooks, the roles that plugins fill, and the registry of what is installed."""

from tubeseg.core.plugins.hooks import hookimpl
from tubeseg.core.plugins.registry import Registry, installed
from tubeseg.core.plugins.roles import (
    PlacementRule,
    Stage,
    StageOptions,
    StageSpec,
    SynthesizerRole,
    SynthesizerSpec,
    Writer,
)

__all__ = [
    "PlacementRule",
    "Registry",
    "Stage",
    "StageOptions",
    "StageSpec",
    "SynthesizerRole",
    "SynthesizerSpec",
    "Writer",
    "hookimpl",
    "installed",
]
