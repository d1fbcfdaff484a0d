"""Writers: pictures, tables, pages and DICOM."""

from tubeseg.core.support.lazy import lazy_exports

__all__ = ["draw_overlay"]  # noqa: F822 (loaded on use)

__getattr__ = lazy_exports(__name__, {"overlay": ["draw_overlay"]})
