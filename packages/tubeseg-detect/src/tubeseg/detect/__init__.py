"""The landmark detector and the catheter segmenter, with trained weights. On a CPU they need no torch."""

from typing import TYPE_CHECKING

from tubeseg.core.support.lazy import lazy_exports

if TYPE_CHECKING:
    from tubeseg.detect.configs.detector import DetectorConfig
    from tubeseg.detect.configs.segmenter import SegmenterConfig
    from tubeseg.detect.detector import LandmarkDetector
    from tubeseg.detect.segmenter import CatheterSegmenter

__all__ = ["CatheterSegmenter", "DetectorConfig", "LandmarkDetector", "SegmenterConfig"]

__getattr__ = lazy_exports(
    __name__,
    {
        "detector": ["LandmarkDetector"],
        "configs.detector": ["DetectorConfig"],
        "configs.segmenter": ["SegmenterConfig"],
        "segmenter": ["CatheterSegmenter"],
    },
)
