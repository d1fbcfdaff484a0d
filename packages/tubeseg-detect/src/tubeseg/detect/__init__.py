"""The landmark detector and the catheter segmenter, with trained weights. Torch loads on first use."""

from typing import TYPE_CHECKING

from tubeseg.core.support.lazy import lazy_exports

if TYPE_CHECKING:
    from tubeseg.detect.detector import LandmarkDetector
    from tubeseg.detect.networks.retinanet import DetectorConfig
    from tubeseg.detect.networks.scale_recurrent import SegmenterConfig
    from tubeseg.detect.segmenter import CatheterSegmenter

__all__ = ["CatheterSegmenter", "DetectorConfig", "LandmarkDetector", "SegmenterConfig"]

__getattr__ = lazy_exports(
    __name__,
    {
        "detector": ["LandmarkDetector"],
        "networks.retinanet": ["DetectorConfig"],
        "networks.scale_recurrent": ["SegmenterConfig"],
        "segmenter": ["CatheterSegmenter"],
    },
)
