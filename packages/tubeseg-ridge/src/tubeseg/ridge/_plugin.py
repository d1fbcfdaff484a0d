"""Registers the ridge stage."""

from tubeseg.core.plugins import Stage, StageOptions, StageSpec, hookimpl


def _load(options: StageOptions) -> Stage:
    from tubeseg.ridge.tracer import RidgeTracer

    return RidgeTracer()


RIDGE = StageSpec(name="ridge", load=_load, needs=("ett_tip",), gives=("devices",), order=20)


@hookimpl
def tubeseg_stages() -> list[StageSpec]:
    return [RIDGE]
