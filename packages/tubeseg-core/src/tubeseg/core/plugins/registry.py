"""Loads plugins one at a time, so that a broken one or a name clash costs only itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import click
import pluggy

from tubeseg.core.devices import DeviceType
from tubeseg.core.plugins import hooks
from tubeseg.core.plugins.roles import Rule, StageSpec, SynthesizerSpec, Writer
from tubeseg.core.support.errors import UsageError, one_line

KINDS: dict[str, Any] = {
    "device_types": DeviceType,
    "stages": StageSpec,
    "rules": object,
    "writers": Writer,
    "synthesizers": SynthesizerSpec,
    "commands": click.Command,
}
FIRST_PARTY: dict[str, dict[str, tuple[str, ...]]] = {
    "tubeseg-core": {},
    "tubeseg-detect": {
        "stages": ("view", "landmarks", "catheters"),
        "commands": ("train", "calibrate", "export-onnx"),
    },
    "tubeseg-ridge": {"stages": ("ridge",)},
    "tubeseg-serve": {"commands": ("review", "export-labels", "listen")},
    "tubeseg-synth": {"synthesizers": ("default", "paper"), "commands": ("synth",)},
}
"""What our own packages provide, so that a missing name can say what to install."""


@dataclass(frozen=True)
class Problem:
    """Something wrong with a plugin."""

    distribution: str
    message: str

    def __str__(self) -> str:
        return f"plugin {self.distribution}: {self.message}"


class Registry:
    """Everything that plugins registered, by kind and name. The first to claim a name keeps it."""

    def __init__(self) -> None:
        self.device_types: dict[str, DeviceType] = {}
        self.stages: dict[str, StageSpec] = {}
        self.rules: dict[str, Rule] = {}
        self.writers: dict[str, Writer] = {}
        self.synthesizers: dict[str, SynthesizerSpec] = {}
        self.commands: dict[str, click.Command] = {}
        self.owners: dict[tuple[str, str], str] = {}
        self.versions: dict[str, str] = {}
        self.problems: list[Problem] = []

    @classmethod
    def from_entry_points(cls, *, without: Iterable[str] = ()) -> Registry:
        """Load the ``tubeseg`` entry points, ours first, except the modules named in `without`."""
        registry = cls()
        found = [(point.dist.name if point.dist else point.name, point) for point in entry_points(group=hooks.GROUP)]
        for name, point in sorted(found, key=lambda pair: (pair[0] not in FIRST_PARTY, pair[0])):
            if point.module in without:
                continue
            registry.versions[name] = point.dist.version if point.dist else ""
            try:
                registry.add(point.load(), name)
            except (Exception, SystemExit) as error:
                registry.problems.append(Problem(name, f"not loaded: {type(error).__name__}: {one_line(error)}"))
        return registry

    def add(self, plugin: object, distribution: str) -> None:
        """Register all that `plugin`'s hooks return. If any hook fails, register none of it."""
        manager = pluggy.PluginManager(hooks.GROUP)
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()
        offers = [
            (kind, item) for kind in KINDS for items in getattr(manager.hook, f"tubeseg_{kind}")() for item in items
        ]
        for kind, item in offers:
            if not isinstance(item, KINDS[kind]) or not isinstance(getattr(item, "name", None), str):
                raise TypeError(f"tubeseg_{kind} returned {item!r}, which is not a named {_noun(kind)}")
        for kind, item in offers:
            if owner := self.owners.get((kind, item.name)):
                clash = f"its {_noun(kind)} {item.name!r} is ignored: {owner} has that name"
                self.problems.append(Problem(distribution, clash))
            else:
                getattr(self, kind)[item.name] = item
                self.owners[kind, item.name] = distribution

    def is_first_party(self, kind: str, name: str) -> bool:
        """Whether one of tubeseg's own packages registered this."""
        return self.owners[kind, name] in FIRST_PARTY

    def get(self, kind: str, name: str) -> Any:
        """Return what is registered under `name`, or say what to install."""
        registered = getattr(self, kind)
        if name in registered:
            return registered[name]
        for distribution, provides in FIRST_PARTY.items():
            if name in provides.get(kind, ()):
                raise UsageError(f"the {_noun(kind)} {name!r} needs the package {distribution}: install it")
        raise UsageError(f"no {_noun(kind)} is named {name!r}; there are: {', '.join(registered) or 'none'}")


def _noun(kind: str) -> str:
    return kind.removesuffix("s").replace("_", " ")


@cache
def installed() -> Registry:
    """The registry of the installed plugins, loaded once."""
    return Registry.from_entry_points()
