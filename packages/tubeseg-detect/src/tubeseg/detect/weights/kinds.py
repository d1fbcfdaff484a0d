"""The kinds of network: all that storing, tracing and running need to know of each."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tubeseg.detect.configs.detector import DetectorConfig
from tubeseg.detect.configs.follower import CUE_CHANNELS, IMAGE_CHANNELS, FollowerConfig
from tubeseg.detect.configs.segmenter import SegmenterConfig
from tubeseg.detect.configs.view import ViewConfig


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A network with one input, of shape (batch, channels, rows, cols). The functions are given its config.

    Attributes
    ----------
    network
        The torch module, as ``module:Class`` within `tubeseg.detect.networks`. Naming it imports no torch.
    outputs
        The names of its outputs in ONNX. Any beyond them are numbered.
    side_px
        The side of its square input, or None if it takes any sides that are multiples of 32.
    """

    config: type
    network: Callable[[Any], str]
    channels: Callable[[Any], int]
    outputs: Callable[[Any], Sequence[str]]
    side_px: Callable[[Any], int | None] = lambda config: None


KINDS = {
    "detector": Kind(
        config=DetectorConfig,
        network=lambda config: "retinanet:RetinaNet",
        channels=lambda config: 3,
        outputs=lambda config: ("classes", "boxes", "courses"),
    ),
    "segmenter": Kind(
        config=SegmenterConfig,
        network=lambda config: "scale_recurrent:ScaleRecurrentNetwork",
        channels=lambda config: 5,
        outputs=lambda config: config.outputs,
    ),
    "follower": Kind(
        config=FollowerConfig,
        network=lambda config: "follower:Follower",
        channels=lambda config: IMAGE_CHANNELS + CUE_CHANNELS,
        outputs=lambda config: ("course", "tip", "no_tip"),
    ),
    "view": Kind(
        config=ViewConfig,
        network=lambda config: "anatomy:AnatomyNetwork" if config.anatomy else "view:ViewNetwork",
        channels=lambda config: 3,
        outputs=lambda config: ("views", "traits", "on_film", "places") if config.anatomy else ("views",),
        side_px=lambda config: config.side_px,
    ),
}


def kind_of(config: object) -> str:
    """The kind of network that `config` sets up."""
    for name, kind in KINDS.items():
        if isinstance(config, kind.config):
            return name
    raise TypeError(f"expected a network or its config, not a {type(config).__name__}")


def build_network(kind: str, config: Any) -> Any:
    """A new torch network with random weights."""
    return pkgutil.resolve_name(f"tubeseg.detect.networks.{KINDS[kind].network(config)}")(config)
