"""Running a network on arrays."""

import importlib.util
import json
import logging
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tubeseg.core.geometry import Array
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.files import StrPath, replacing
from tubeseg.detect.preprocessing import GRID_PX
from tubeseg.detect.weights.storage import place

BATCH_PIXELS = {"cpu": 300_000, "cuda": 8_000_000}  # a CPU gains nothing once a batch leaves its cache


class Runner:
    """Holds a network on its device. It keeps no state between calls, so threads can share it."""

    def __init__(self, network: Any, device: str) -> None:
        self.network = network
        self.device = place(network, device)
        network.eval()

    def __call__(self, images: Sequence[Array]) -> list[tuple[Tensor, ...]]:
        """Each (rows, cols, channels) image's outputs, on the CPU. Images of one shape run in batches."""
        by_shape = defaultdict(list)
        results: dict[int, tuple[Tensor, ...]] = {}
        for index, image in enumerate(images):
            by_shape[image.shape].append(index)
        for (rows, cols, _), indices in by_shape.items():
            size = max(1, BATCH_PIXELS.get(self.device.type, BATCH_PIXELS["cpu"]) // (rows * cols))
            for batch in (indices[first : first + size] for first in range(0, len(indices), size)):
                outputs = self.forward(np.stack([images[index] for index in batch]).transpose(0, 3, 1, 2))
                results.update(zip(batch, zip(*outputs, strict=True), strict=True))
        return [results[index] for index in range(len(images))]

    def forward(self, batch: Array) -> list[Tensor]:
        """The outputs for a (batch, channels, rows, cols) array."""
        with torch.inference_mode():
            outputs = self.network(torch.from_numpy(batch).to(self.device))
            return [output.cpu() for output in ([outputs] if isinstance(outputs, Tensor) else outputs)]

    def export_onnx(self, path: StrPath, *, channels: int, outputs: Sequence[str]) -> None:
        """Write the network for any batch size and any sides that are multiples of 32."""
        if importlib.util.find_spec("onnxscript") is None:
            raise UsageError("ONNX export needs the packages onnx and onnxscript: install tubeseg's onnx extra")
        example = torch.zeros(2, channels, 8 * GRID_PX, 10 * GRID_PX, device=self.device)
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                self.network,
                (example,),
                input_names=["image"],
                output_names=list(outputs),
                dynamic_shapes=(dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC),),
                dynamo=True,
                verbose=False,
            )
        assert program is not None
        for node in program.model.graph:
            node.metadata_props.clear()  # stack traces, with this machine's paths
        program.model.metadata_props["tubeseg"] = json.dumps(asdict(self.network.config))
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(program.model_proto.SerializeToString())


class OnnxRunner(Runner):
    """Runs an exported copy of `network` with onnxruntime, on the CPU."""

    def __init__(self, network: Any, path: StrPath) -> None:
        import onnxruntime

        super().__init__(network, "cpu")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])

    def forward(self, batch: Array) -> list[Tensor]:
        return [torch.from_numpy(output) for output in self.session.run(None, {"image": np.ascontiguousarray(batch)})]
