"""Running a network with onnxruntime, on the CPU."""

import os
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any
from weakref import WeakSet

import cv2
import numpy as np

from tubeseg.core.geometry import Array
from tubeseg.detect.engines.base import Runner
from tubeseg.detect.weights.files import Weights
from tubeseg.detect.weights.graph import INPUT, onnx_model, stored_graph

ONLY_FATAL_LOGS = 4  # onnxruntime's errors reach the caller as exceptions

_opening: WeakSet[Future] = WeakSet()
if hasattr(os, "register_at_fork"):  # a forked child has no thread that would finish opening a session
    os.register_at_fork(before=lambda: wait(list(_opening)))


class OnnxRunner(Runner):
    """Runs weights, or an ONNX file, with onnxruntime on the CPU.

    Its session opens on another thread, so that a process can meanwhile load its next network or read its first film.
    """

    def __init__(
        self, source: Weights | Path, config: Any, header: Mapping[str, Any], threads: int | None = None
    ) -> None:
        super().__init__(config, header)
        self._source = source
        opener = ThreadPoolExecutor(1)
        self._session = opener.submit(_open_session, import_onnxruntime(), self.onnx_model(), threads)
        opener.shutdown(wait=False)
        _opening.add(self._session)

    def check(self) -> None:
        """Wait for the session, and raise whatever onnxruntime has against the model."""
        self._session.result()

    def forward(self, batch: Array) -> list[Array]:
        return self._session.result().run(None, {INPUT: np.ascontiguousarray(batch)})

    def onnx_model(self) -> bytes:
        if isinstance(self._source, Path):
            return self._source.read_bytes()
        return onnx_model(stored_graph(self.header), self._source.tensors, self.config)


def import_onnxruntime() -> Any:
    """The library, which would otherwise store an identifier of the machine and upload usage events to its maker."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _open_session(onnxruntime: Any, model: bytes, threads: int | None) -> Any:
    options = onnxruntime.SessionOptions()
    # OpenCV's count heeds a container's share of the cores, which onnxruntime's own does not.
    options.intra_op_num_threads = threads or cv2.getNumThreads()
    # Each session would otherwise keep the memory of its largest run, and be no quicker for it.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = ONLY_FATAL_LOGS
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=False)
