"""Saving and strictly loading torch networks and their tensors."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tubeseg.core.geometry import Array
from tubeseg.core.support.errors import UsageError, errors_from, one_line
from tubeseg.core.support.files import StrPath
from tubeseg.detect.weights.files import amend_header, read_arrays, read_weights, write_arrays
from tubeseg.detect.weights.graph import pack
from tubeseg.detect.weights.kinds import build_network
from tubeseg.detect.weights.tracing import trace


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    """Contiguous numpy arrays, whatever the tensors' device and memory layout."""
    return {name: tensor.detach().cpu().contiguous().numpy() for name, tensor in tensors.items()}


def write_tensors(path: Path, tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> None:
    """`write_arrays` for torch tensors."""
    write_arrays(path, to_arrays(tensors), header)


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """`read_arrays` for torch tensors."""
    arrays, header = read_arrays(path, kind)
    return {name: torch.tensor(array) for name, array in arrays.items()}, header


def save_network(path: StrPath, kind: str, config: Any, state: Mapping[str, Tensor], **notes: Any) -> None:
    """Store a network's `state`, with convolution kernels at half precision, and the graph that runs it."""
    halved = {name: tensor.half() if tensor.ndim == 4 else tensor for name, tensor in state.items()}
    header = {**notes, "kind": kind, "config": asdict(config), "graph": pack(trace(kind, config))}
    write_tensors(Path(path), halved, header)


def add_graph(path: Path, kind: str) -> None:
    """Give a weights file the graph of today's code. Its checksum stays as it is."""
    amend_header(path, kind, graph=pack(trace(kind, read_weights(path, kind).config)))


def load_network(path: StrPath, kind: str) -> tuple[Any, dict[str, Any]]:
    """Return the network stored at `path`, and its header."""
    weights = read_weights(path, kind)
    with errors_from(path), torch.random.fork_rng(devices=[]):  # leave the caller's random numbers alone
        network = build_network(kind, weights.config)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.tensors.items()})
    return network, weights.header


def place(network: nn.Module, device: str | torch.device) -> torch.device:
    """Move `network` to `device`, in the memory layout that convolutions run fastest in."""
    try:
        target = torch.device(device)
        torch.empty(1, device=target)
    except (RuntimeError, AssertionError) as error:
        raise UsageError(f"the torch device {device!r} cannot be used: {one_line(error)}") from None
    network.to(target, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return target
