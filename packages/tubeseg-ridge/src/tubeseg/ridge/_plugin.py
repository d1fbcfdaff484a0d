"""Registers the ridge stage."""

from tubeseg.core.plugins import Stage, StageOptions, StageSpec, hookimpl
from tubeseg.ridge.declaration import GIVES, NAME, NEEDS, TYPES


def _load(options: StageOptions) -> Stage:
    from tubeseg.ridge.tracer import RidgeTracer

    return RidgeTracer()


@hookimpl
def tubeseg_stages() -> list[StageSpec]:
    return [StageSpec(name=NAME, load=_load, needs=NEEDS, gives=GIVES, order=20, types=lambda options: TYPES)]
