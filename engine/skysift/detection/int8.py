"""Rewriting a graph to compute in 8-bit integers, but for the layers that would suffer."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from skysift.core.arrays import Pixels


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: Iterable[Pixels]) -> None:
        self._inputs = ({"pixels": pixels[None], "threshold": np.array(0.25, np.float32)} for pixels in samples)

    def get_next(self) -> dict[str, object] | None:
        return next(self._inputs, None)


def write_int8(source: Path, target: Path, samples: Iterable[Pixels]) -> None:
    """The range of each layer's input is the one that it takes on the samples."""
    graph = onnx.load(source)
    logging.disable(logging.WARNING)  # it advises a simplification that export has already made
    try:
        quantization.quantize_static(
            graph,
            target,
            _Samples(samples),
            per_channel=True,
            op_types_to_quantize=["Conv"],
            nodes_to_exclude=sensitive_layers(graph.graph),
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"OpTypesToExcludeOutputQuantization": ["Conv"], "QuantizeBias": False},
        )
    finally:
        logging.disable(logging.NOTSET)


def sensitive_layers(graph: onnx.GraphProto) -> list[str]:
    """The convolutions that stay in float: the first, the depthwise ones, and those with no activation.

    The last kind give scores, box edges, attention weights, gates and sampling offsets.
    """
    readers = defaultdict[str, list[onnx.NodeProto]](list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)

    def activated(node: onnx.NodeProto) -> bool:
        after = readers[node.output[0]]
        kinds = {reader.op_type for reader in after}
        if kinds in ({"Add"}, {"Resize"}):  # a convolution that export has split in two
            return activated(after[0])
        return kinds in ({"Sigmoid", "Mul"}, {"Relu"}, {"LeakyRelu"})

    def grouped(node: onnx.NodeProto) -> bool:
        return any(attribute.name == "group" and attribute.i > 1 for attribute in node.attribute)

    first, *others = (node for node in graph.node if node.op_type == "Conv")
    return [first.name, *(node.name for node in others if grouped(node) or not activated(node))]
