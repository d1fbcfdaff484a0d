"""Films, findings, placement rules and the pipeline that joins tubeseg's packages."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
