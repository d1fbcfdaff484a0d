"""Saving and strictly loading networks. Nothing here is ever unpickled."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from tubeseg.core.support.errors import TubesegError, UsageError, errors_from, one_line
from tubeseg.core.support.files import StrPath, check_format, check_size, replacing
from tubeseg.detect.configs.detector import DetectorConfig
from tubeseg.detect.configs.segmenter import SegmenterConfig
from tubeseg.detect.configs.view import ViewConfig
from tubeseg.detect.networks.retinanet import RetinaNet
from tubeseg.detect.networks.scale_recurrent import ScaleRecurrentNetwork
from tubeseg.detect.networks.view import ViewNetwork

FORMAT = 1
NETWORKS: dict[str, tuple[Any, Any]] = {
    "detector": (RetinaNet, DetectorConfig),
    "segmenter": (ScaleRecurrentNetwork, SegmenterConfig),
    "view": (ViewNetwork, ViewConfig),
}


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> None:
    """Write `tensors` with a versioned `header` and a checksum, all or nothing."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    text = json.dumps({**header, "format": FORMAT, "sha256": _checksum(plain)})
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(plain, {"tubeseg": text}))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Read what `write_tensors` wrote, refusing another kind of file or a damaged one."""
    check_size(path)
    with safetensors.safe_open(path, "pt") as file:
        if "tubeseg" not in (file.metadata() or {}):
            raise TubesegError("not a tubeseg weights file")
        header = json.loads(file.metadata()["tubeseg"])
        check_format(header, FORMAT)
        if header["kind"] != kind:
            raise TubesegError(f"it holds a {header['kind']}, not a {kind}")
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    if _checksum(tensors) != header["sha256"]:
        raise TubesegError("the file is damaged: its checksum does not match")
    return tensors, header


def amend_header(path: Path, kind: str, **notes: Any) -> None:
    """Add `notes` to a weights file, keeping its tensors and so its checksum."""
    tensors, header = read_tensors(path, kind)
    write_tensors(path, tensors, {**header, **notes})


def save_network(path: StrPath, kind: str, config: Any, state: Mapping[str, Tensor], **notes: Any) -> None:
    """Store a network's `state`, with convolution kernels at half precision."""
    halved = {name: tensor.half() if tensor.ndim == 4 else tensor for name, tensor in state.items()}
    write_tensors(Path(path), halved, {**notes, "kind": kind, "config": asdict(config)})


def load_network(path: StrPath, kind: str) -> tuple[Any, dict[str, Any]]:
    """Return the network stored at `path`, and its header."""
    with errors_from(path):
        tensors, header = read_tensors(Path(path), kind)
        build, configure = NETWORKS[kind]
        with torch.random.fork_rng(devices=[]):  # leave the caller's random numbers alone
            network = build(configure(**header["config"]))
        network.load_state_dict(tensors)
    return network, header


def place(network: nn.Module, device: str | torch.device) -> torch.device:
    """Move `network` to `device`, in the memory layout that convolutions run fastest in."""
    try:
        target = torch.device(device)
        torch.empty(1, device=target)
    except (RuntimeError, AssertionError) as error:
        raise UsageError(f"the torch device {device!r} cannot be used: {one_line(error)}") from None
    network.to(target, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return target
