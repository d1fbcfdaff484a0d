"""The network that a run starts from."""

import importlib.util
from dataclasses import replace
from typing import Any

import safetensors.torch
import torch

from tubeseg.core.support.errors import UsageError, errors_from
from tubeseg.core.support.files import StrPath
from tubeseg.detect.configs.segmenter import CLASSES
from tubeseg.detect.networks.scale_recurrent import ScaleRecurrentNetwork
from tubeseg.detect.weights import shipped
from tubeseg.detect.weights.kinds import build_network
from tubeseg.detect.weights.storage import load_network


def starting_network(kind: str, init: StrPath, config: Any, seed: int) -> Any:
    """Return a network from ``"shipped"`` weights or a weights file, or a new one of `config`.

    A new one is ``"random"``, or has an ``"imagenet"`` encoder, which is downloaded.
    """
    torch.manual_seed(seed)
    if init not in ("imagenet", "random"):
        network = load_network(shipped(kind) if init == "shipped" else init, kind)[0]
        return with_types(network, config.types) if kind == "segmenter" else network
    network = build_network(kind, config)
    return load_imagenet(network) if init == "imagenet" and network.imagenet else network


def load_imagenet(network: Any) -> Any:
    """Download the ImageNet weights that `network` names into its encoder."""
    if importlib.util.find_spec("huggingface_hub") is None:
        raise UsageError("--init imagenet needs the package huggingface-hub: install tubeseg's train extra")
    from huggingface_hub import hf_hub_download

    with errors_from(f"downloading {network.imagenet}"):
        state = safetensors.torch.load_file(hf_hub_download(network.imagenet, "model.safetensors"))
    network.encoder.load_imagenet(state)
    return network


def with_types(network: ScaleRecurrentNetwork, types: tuple[str, ...]) -> ScaleRecurrentNetwork:
    """Give `network` an output for each of `types` that it lacks.

    A new type starts as a copy of ``catheter``, which is what such devices were called until now.
    """
    known = network.config.types
    added = tuple(name for name in types if name not in known)
    if not added:
        return network
    grown, state = ScaleRecurrentNetwork(replace(network.config, types=known + added)), network.state_dict()
    source = len(CLASSES) + known.index("catheter") if "catheter" in known else CLASSES.index("catheter")
    order = [*range(len(CLASSES) + len(known)), *[source] * len(added)]
    axis = 1 if network.is_paper else 0  # a transposed convolution keeps its outputs second
    for name in [name for name in state if name.startswith("body.head.")]:
        by_output = state[name].movedim(axis, 0).unflatten(0, (len(CLASSES) + len(known), -1))
        state[name] = by_output[order].flatten(0, 1).movedim(0, axis)
    grown.load_state_dict(state)
    return grown
