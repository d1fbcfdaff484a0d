"""The plugin host: hooks, the roles that plugins fill, and the registry of what is installed."""

from tubeseg.core.plugins.hooks import hookimpl
from tubeseg.core.plugins.registry import Registry, installed
from tubeseg.core.plugins.roles import (
    DeviceRule,
    PlacementRule,
    Rule,
    Stage,
    StageOptions,
    StageSpec,
    SynthesizerRole,
    SynthesizerSpec,
    Writer,
)

__all__ = [
    "DeviceRule",
    "PlacementRule",
    "Registry",
    "Rule",
    "Stage",
    "StageOptions",
    "StageSpec",
    "SynthesizerRole",
    "SynthesizerSpec",
    "Writer",
    "hookimpl",
    "installed",
]
