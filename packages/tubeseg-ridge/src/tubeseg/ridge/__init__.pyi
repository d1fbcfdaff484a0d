from .tracer import RidgeTracer, trace_tube

__all__ = ["RidgeTracer", "trace_tube"]
