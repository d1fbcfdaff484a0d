"""The network that a run starts from."""

import importlib.util
from dataclasses import replace
from typing import Any

import safetensors.torch
import torch

from tubeseg.core.support.errors import UsageError, errors_from
from tubeseg.core.support.files import StrPath
from tubeseg.detect.configs.reaches import grown_reaches
from tubeseg.detect.configs.segmenter import CLASSES
from tubeseg.detect.networks.scale_recurrent import ScaleRecurrentNetwork
from tubeseg.detect.weights.kinds import build_network
from tubeseg.detect.weights.storage import load_network

NEVER_LOGIT = -4.0


def new_network(kind: str, config: Any, *, imagenet: bool) -> Any:
    """A network with random weights, or with an ImageNet encoder if it has one, which is downloaded."""
    network = build_network(kind, config)
    return load_imagenet(network) if imagenet and network.imagenet else network


def grown_network(kind: str, weights: StrPath, config: Any) -> Any:
    """The network in `weights`, with the outputs of `config` that it lacks."""
    network = load_network(weights, kind)[0]
    if kind == "segmenter":
        network = with_types(network, config.types)
        can_grow = config.detailed and not network.is_paper
        return _grown(kind, network, config.reaches, detailed=True) if can_grow else network
    if kind == "view" and network.config != config:
        grown = build_network(kind, config)
        grown.encoder.load_state_dict(network.encoder.state_dict(), strict=False)
        return grown
    if kind == "follower":
        return _grown(kind, network, config.reaches)
    if kind == "detector":
        network.config = replace(network.config, followed=config.followed, guided=config.guided)
    return network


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
    """Give `network` an output for each of `types` that it lacks. A new type starts by claiming nothing."""
    known = network.config.types
    added = tuple(name for name in types if name not in known)
    if not added:
        return network
    grown, state = ScaleRecurrentNetwork(replace(network.config, types=known + added)), network.state_dict()
    axis = 1 if network.is_paper else 0  # a transposed convolution keeps its outputs second
    for name in [name for name in state if name.startswith("body.head.")]:
        by_output = state[name].movedim(axis, 0).unflatten(0, (len(CLASSES) + len(known), -1))
        new = by_output.new_full((len(added), *by_output.shape[1:]), NEVER_LOGIT if name.endswith("bias") else 0.0)
        state[name] = torch.cat([by_output, new]).flatten(0, 1).movedim(0, axis)
    grown.load_state_dict(state)
    return grown


def _grown(kind: str, network: Any, reaches: tuple[int, ...], **settings: Any) -> Any:
    """`network` with more layers. It keeps all that it has learnt."""
    config = replace(network.config, reaches=grown_reaches(network.config.reaches, reaches), **settings)
    grown = build_network(kind, config)
    grown.load_state_dict(network.state_dict(), strict=False)
    return grown
