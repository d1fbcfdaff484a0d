"""Writers: pictures, tables, pages and DICOM."""

from typing import TYPE_CHECKING

from tubeseg.core.support.lazy import lazy_exports

if TYPE_CHECKING:
    from tubeseg.core.reports.overlay import draw_overlay

__all__ = ["draw_overlay"]

__getattr__ = lazy_exports(__name__, {"overlay": ["draw_overlay"]})
