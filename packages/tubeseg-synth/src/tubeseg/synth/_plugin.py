"""Registers the synthesizer's presets and its command."""

from functools import partial

import click

from tubeseg.core.plugins import SynthesizerRole, SynthesizerSpec, hookimpl
from tubeseg.synth.command import synth


def _load(preset: str) -> SynthesizerRole:
    from tubeseg.synth.synthesizer import Synthesizer

    return Synthesizer(preset)


@hookimpl
def tubeseg_synthesizers() -> list[SynthesizerSpec]:
    return [SynthesizerSpec(name=preset, load=partial(_load, preset)) for preset in ("default", "paper")]


@hookimpl
def tubeseg_commands() -> list[click.Command]:
    return [synth]
