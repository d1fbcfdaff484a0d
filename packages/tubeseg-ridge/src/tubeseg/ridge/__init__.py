"""Traces an endotracheal tube upwards from its tip, with no torch. The single steps are in `steps`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
