"""Running a network on arrays. Stored weights run on onnxruntime on a CPU, and on torch anywhere else."""

from dataclasses import is_dataclass
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from tubeseg.core.support.errors import errors_from
from tubeseg.core.support.files import StrPath
from tubeseg.detect.engines.base import Runner
from tubeseg.detect.engines.on_onnxruntime import OnnxRunner
from tubeseg.detect.extras import require_torch
from tubeseg.detect.weights import shipped
from tubeseg.detect.weights.files import read_weights
from tubeseg.detect.weights.kinds import build_network, kind_of

_loaded: WeakValueDictionary[tuple[str, int | None], OnnxRunner] = WeakValueDictionary()


def load_runner(path: StrPath | None, kind: str, *, device: str = "cpu", threads: int | None = None) -> Runner:
    """A runner of the weights at `path`, or of the shipped ones. Stages that load the same weights share one."""
    path = path or shipped(kind)
    if device != "cpu":
        require_torch(f"the device {device!r}")
        from tubeseg.detect.engines.on_torch import TorchRunner
        from tubeseg.detect.weights.storage import load_network

        network, header = load_network(path, kind)
        return TorchRunner(network, device, header, threads)

    weights = read_weights(path, kind)
    key = repr(weights.header), threads  # the header holds the tensors' checksum
    with errors_from(path):
        runner = _loaded.get(key) or OnnxRunner(weights, weights.config, weights.header, threads)
        if Path(path) != shipped(kind):  # a user's file is refused now, and not at the first film
            runner.check()
    _loaded[key] = runner
    return runner


def as_runner(network: Any, *, device: str = "cpu") -> Runner:
    """A runner of a torch network, which is put in evaluation mode, or of an untrained one with this config.

    A runner is returned as it is.
    """
    if isinstance(network, Runner):
        return network
    require_torch("an untrained network")
    from tubeseg.detect.engines.on_torch import TorchRunner

    if is_dataclass(network):
        network = build_network(kind_of(network), network)
    return TorchRunner(network, device, header={})


def onnx_file_runner(path: StrPath, original: Runner) -> Runner:
    """A runner of the ONNX file that `original` exported."""
    with errors_from(path):
        runner = OnnxRunner(Path(path), original.config, original.header)
        runner.check()
    return runner
