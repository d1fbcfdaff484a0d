"""Generates weightless ONNX graphs from the torch networks. Run it as a module to rewrite the packaged ones."""

import functools
import io
import warnings
import zlib
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from tubeseg.detect.preprocessing import GRID_PX
from tubeseg.detect.weights.graph import FIRST_NETWORKS, INPUT, packaged
from tubeseg.detect.weights.kinds import KINDS, build_network

OPSET = 17


class _Evaluated(nn.Module):
    """Calls `eval` while it is traced, so that the graph folds the norms as the layers do, from the stored tensors."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> list[Tensor]:
        outputs = self.network.eval()(image)
        return [outputs] if isinstance(outputs, Tensor) else list(outputs)


@functools.cache
def trace(kind: str, config: Any) -> bytes:
    """The graph of any network with this `config`, for any batch size."""
    with torch.random.fork_rng(devices=[]):  # leave the caller's random numbers alone
        network = _Evaluated(build_network(kind, config)).eval()
    side = KINDS[kind].side_px(config)
    example = torch.zeros(2, KINDS[kind].channels(config), side or 2 * GRID_PX, side or 3 * GRID_PX)
    with torch.no_grad():
        outputs = network(example)
    named = KINDS[kind].outputs(config)
    names = [named[index] if index < len(named) else f"output_{index}" for index in range(len(outputs))]

    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (example,),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=names,
            dynamic_axes={INPUT: {0: "batch"} if side else {0: "batch", 2: "rows", 3: "cols"}},
            opset_version=OPSET,
            dynamo=False,  # the tracing exporter takes about a second
            export_params=False,
            keep_initializers_as_inputs=True,  # or tensors that start out equal would become one
            do_constant_folding=False,
        )
    model = onnx.load_from_string(file.getvalue())
    _simplify(model.graph, names)
    model.ClearField("producer_version")
    return model.SerializeToString()


def _simplify(graph: onnx.GraphProto, outputs: list[str]) -> None:
    """Name the weights as a file does, and merge nodes that compute the same thing, which would slow each start."""
    renamed = {weight.name: weight.name.removeprefix("network.") for weight in graph.input}
    del graph.input[1:]
    del graph.value_info[:]
    for output in graph.output:  # sizes follow from the input and the weights, such as the number of types
        for dimension in output.type.tensor_type.shape.dim:
            dimension.Clear()

    nodes: dict[bytes, onnx.NodeProto] = {}
    for node in graph.node:
        inputs = [renamed.get(name, name) for name in node.input]
        results = [name if name in outputs else "" for name in node.output]
        bare = onnx.NodeProto(op_type=node.op_type, attribute=node.attribute, input=inputs, output=results)
        work = bare.SerializeToString()
        if work not in nodes:
            bare.output[:] = [name or f"{len(nodes)}/{index}" for index, name in enumerate(results)]
            nodes[work] = bare
        renamed.update(zip(node.output, nodes[work].output, strict=True))
    del graph.node[:]
    graph.node.extend(nodes.values())


if __name__ == "__main__":
    for graph_name, (network_kind, settings) in FIRST_NETWORKS.items():
        traced = trace(network_kind, KINDS[network_kind].config(**settings))
        packaged(graph_name).write_bytes(zlib.compress(traced, 9))
