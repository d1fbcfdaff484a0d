"""Running a network with torch, on any of its devices."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from tubeseg.core.geometry import Array
from tubeseg.detect.engines.base import Runner
from tubeseg.detect.weights.graph import onnx_model
from tubeseg.detect.weights.kinds import kind_of
from tubeseg.detect.weights.storage import place, to_arrays
from tubeseg.detect.weights.tracing import trace

GPU_BATCH_PIXELS = 8_000_000


class TorchRunner(Runner):
    """Moves `network` to `device`, and puts it in evaluation mode."""

    def __init__(self, network: Any, device: str, header: Mapping[str, Any], threads: int | None = None) -> None:
        super().__init__(network.config, header)
        self.device = place(network, device)
        self.network = network.eval()
        if self.device.type == "cuda":
            self.batch_pixels = GPU_BATCH_PIXELS
        if threads:
            torch.set_num_threads(threads)

    def forward(self, batch: Array) -> list[Array]:
        with torch.inference_mode():
            outputs = self.network(torch.from_numpy(batch).to(self.device))
            return [output.cpu().numpy() for output in ([outputs] if isinstance(outputs, Tensor) else outputs)]

    def onnx_model(self) -> bytes:
        graph = trace(kind_of(self.config), self.config)
        return onnx_model(graph, to_arrays(self.network.state_dict()), self.config)
