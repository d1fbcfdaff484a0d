from .masks import device_masks
from .overlay import draw_overlay

__all__ = ["device_masks", "draw_overlay"]
