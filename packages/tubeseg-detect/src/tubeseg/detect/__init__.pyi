from .configs.detector import DetectorConfig
from .configs.segmenter import SegmenterConfig
from .detector import LandmarkDetector, Landmarks
from .segmenter import CatheterSegmenter
from .view import ViewCheck

__all__ = ["CatheterSegmenter", "DetectorConfig", "LandmarkDetector", "Landmarks", "SegmenterConfig", "ViewCheck"]
