"""What every engine offers."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tubeseg.core.geometry import Array
from tubeseg.core.support.files import StrPath, replacing

CPU_BATCH_PIXELS = 300_000  # a CPU gains nothing once a batch leaves its cache


class Runner(ABC):
    """A network that is ready to run. It keeps no state between calls, so threads can share it.

    Attributes
    ----------
    config
        The network's settings.
    header
        The header of its weights file; empty if it came from none.
    """

    batch_pixels = CPU_BATCH_PIXELS

    def __init__(self, config: Any, header: Mapping[str, Any]) -> None:
        self.config = config
        self.header = header

    @property
    def identity(self) -> str:
        """The checksum of the weights; empty if they came from no file."""
        return self.header.get("sha256", "")

    def __call__(self, images: Sequence[Array]) -> list[tuple[Array, ...]]:
        """Each (rows, cols, channels) image's outputs. Images of one shape run in batches."""
        by_shape = defaultdict(list)
        for index, image in enumerate(images):
            by_shape[image.shape].append(index)
        results: dict[int, tuple[Array, ...]] = {}
        for (rows, cols, _), indices in by_shape.items():
            size = max(1, self.batch_pixels // (rows * cols))
            for first in range(0, len(indices), size):
                batch = indices[first : first + size]
                stacked = np.stack([images[index] for index in batch], dtype=np.float32)
                outputs = self.forward(stacked.transpose(0, 3, 1, 2))
                for position, index in enumerate(batch):
                    results[index] = tuple(output[position] for output in outputs)
        return [results[index] for index in range(len(images))]

    def export_onnx(self, path: StrPath) -> None:
        """Write the network with its weights as one ONNX file."""
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(self.onnx_model())

    @abstractmethod
    def forward(self, batch: Array) -> list[Array]:
        """The outputs for a (batch, channels, rows, cols) array."""

    @abstractmethod
    def onnx_model(self) -> bytes:
        """The network with its weights, as ONNX."""
