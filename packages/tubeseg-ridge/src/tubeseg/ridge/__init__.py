"""Traces an endotracheal tube upwards from its tip, with no torch. The single steps are in `steps`."""

from typing import TYPE_CHECKING

from tubeseg.core.support.lazy import lazy_exports

if TYPE_CHECKING:
    from tubeseg.ridge.tracer import RidgeTracer, trace_tube

__all__ = ["RidgeTracer", "trace_tube"]

__getattr__ = lazy_exports(__name__, {"tracer": __all__})
