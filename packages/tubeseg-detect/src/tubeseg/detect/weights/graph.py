"""From a weights file to a model that onnxruntime can run.

A graph is an ONNX model without its weights: it names tensors of the file, and `onnx_model` fills them in.
`tracing` makes graphs from the torch code. A file carries its own in its header. Those written by 0.1.0
have none, and take one from the folder ``graphs``.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tubeseg.core.geometry import Array
from tubeseg.core.support.errors import TubesegError

INPUT = "image"
MAX_GRAPH_BYTES = 16 << 20

# Every network that 0.1.0 could train: its kind, and the settings that shape its graph.
FIRST_NETWORKS: dict[str, tuple[str, dict[str, Any]]] = {
    "detector-light": ("detector", {"backbone": "light"}),
    "detector-resnet50": ("detector", {"backbone": "resnet50"}),
    "segmenter-light": ("segmenter", {"body": "light", "recurrent": True}),
    "segmenter-light-one-scale": ("segmenter", {"body": "light", "recurrent": False}),
    "segmenter-paper": ("segmenter", {"body": "paper", "recurrent": True}),
    "segmenter-paper-one-scale": ("segmenter", {"body": "paper", "recurrent": False}),
    "view": ("view", {}),
}
SHAPELESS_SETTINGS = ("types", "preprocessing", "side_px")

# Field numbers in onnx.proto, and its code for 32-bit floats.
MODEL_GRAPH, MODEL_METADATA, GRAPH_INITIALIZER = 7, 14, 5
TENSOR_DIMS, TENSOR_TYPE, TENSOR_NAME, TENSOR_DATA = 1, 2, 8, 9
ENTRY_KEY, ENTRY_VALUE = 1, 2
FLOAT = 1


def packaged(name: str) -> Path:
    """Where the graph of one of the `FIRST_NETWORKS` is kept."""
    return Path(__file__).with_name("graphs") / f"{name}.zlib"


def pack(graph: bytes) -> str:
    """A graph as text for a header."""
    return base64.b64encode(zlib.compress(graph)).decode()


def stored_graph(header: Mapping[str, Any]) -> bytes:
    """The graph that runs the weights with this `header`."""
    if "graph" in header:
        return _decompress(base64.b64decode(header["graph"]))
    shape = {name: value for name, value in header["config"].items() if name not in SHAPELESS_SETTINGS}
    for name, network in FIRST_NETWORKS.items():
        if network == (header["kind"], shape):
            return _decompress(packaged(name).read_bytes())
    raise TubesegError("the file has no graph")


def _decompress(compressed: bytes) -> bytes:
    stream = zlib.decompressobj()
    graph = stream.decompress(compressed, MAX_GRAPH_BYTES)
    if not stream.eof:
        raise TubesegError("the file's graph is cut short or too large")
    return graph


def onnx_model(graph: bytes, tensors: Mapping[str, Array], config: Any) -> bytes:
    """A whole ONNX model: `graph` with `tensors` as its weights, and `config` in its metadata.

    Protocol buffers merge when they are joined end to end. So writing these few fields spares each
    user the onnx package, and each start the time to import it.
    """
    # ONNX reads a tensor from another file only through a key of this name.
    if b"location" in graph:
        raise TubesegError("the graph may refer to other files, so it is not run")
    initializers = [_field(GRAPH_INITIALIZER, _tensor(name, array)) for name, array in tensors.items()]
    metadata = _field(ENTRY_KEY, b"tubeseg") + _field(ENTRY_VALUE, json.dumps(asdict(config)).encode())
    # The graph comes last, where it cannot make the tensors' bytes be read as anything else.
    return b"".join([_field(MODEL_GRAPH, b"".join(initializers)), _field(MODEL_METADATA, metadata), graph])


def _tensor(name: str, array: Array) -> bytes:
    fields = [_field(TENSOR_DIMS, side) for side in array.shape]
    fields.append(_field(TENSOR_TYPE, FLOAT))
    fields.append(_field(TENSOR_NAME, name.encode()))
    fields.append(_field(TENSOR_DATA, np.asarray(array, "<f4").tobytes()))
    return b"".join(fields)


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    digits = bytearray()
    while value >= 0x80:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    digits.append(value)
    return bytes(digits)
