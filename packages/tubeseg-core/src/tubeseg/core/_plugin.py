"""Core's own device types, rule, writers and commands, registered as any plugin's are."""

import pkgutil
from collections.abc import Callable
from typing import Any

import click

from tubeseg.core.cli import analyze, demo, evaluate, plugins
from tubeseg.core.devices import DeviceType
from tubeseg.core.devices.builtin import BUILTIN_TYPES
from tubeseg.core.plugins import Rule, Writer, hookimpl
from tubeseg.core.rules import (
    EttRule,
    GastricRule,
    TracheostomyRule,
    UmbilicalArterialRule,
    UmbilicalVenousRule,
    VenousRule,
)


def _on_use(name: str) -> Callable[..., Any]:
    return lambda *arguments: pkgutil.resolve_name(f"tubeseg.core.reports.{name}")(*arguments)


@hookimpl
def tubeseg_device_types() -> tuple[DeviceType, ...]:
    return BUILTIN_TYPES


@hookimpl
def tubeseg_rules() -> list[Rule]:
    return [EttRule(), TracheostomyRule(), GastricRule(), VenousRule(), UmbilicalVenousRule(), UmbilicalArterialRule()]


@hookimpl
def tubeseg_writers() -> list[Writer]:
    thumbnail, worklist = _on_use("worklist:write_thumbnail"), _on_use("worklist:write_worklist")
    return [
        Writer(name="overlay", film=_on_use("overlay:write_overlay"), default=True),
        Writer(name="csv", run=_on_use("table:write_table"), default=True),
        Writer(name="worklist", film=thumbnail, run=worklist, default=True),
        Writer(name="masks", film=_on_use("masks:write_masks")),
        Writer(name="maps", film=_on_use("masks:write_map")),
        Writer(name="dicom", film=_on_use("dicom:write_dicom")),
    ]


@hookimpl
def tubeseg_commands() -> list[click.Command]:
    return [analyze.analyze, demo.demo, evaluate.evaluate, plugins.plugins]
