"""Checking and measuring ONNX graphs."""

import math
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from skysift.core.arrays import Floats, Pixels
from skysift.core.errors import InputError
from skysift.models.card import Card, Model

CONTRACT = """(uint8[1, rows, columns, 3] pixels, float threshold)
    => (float[found, 4] boxes, float[found, classes] scores, float[found, 3] cells, float[found, depth] features)"""
"""What every model's graph takes and gives, in ONNX's text syntax."""
BOX_TOLERANCE_PX, SCORE_TOLERANCE = 0.5, 0.02
GFLOPS_SIDE_PX = 640
_FAULTS = (
    runtime.Fail,
    runtime.InvalidArgument,
    runtime.InvalidGraph,
    runtime.InvalidProtobuf,
    runtime.NoSuchFile,
    runtime.NotImplemented,
    runtime.RuntimeException,
    ValueError,
)


def trial_pixels() -> Pixels:
    """Blocks of colour, at another size than any graph is traced at."""
    return np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8).repeat(8, 0).repeat(8, 1)


def run_graph(graph: Path | bytes, inputs: dict[str, np.ndarray], source: Path) -> list[Floats]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        return list(onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]).run(None, inputs))
    except _FAULTS as error:
        raise InputError(f"{source} holds a network that cannot be run: {error}") from error


def try_out(graph: Path | bytes, classes: int, source: Path) -> tuple[Floats, Floats]:
    """The boxes and scores of every cell of the trial pixels, from a graph that keeps the engine's contract."""
    outputs = run_graph(graph, {"pixels": trial_pixels()[None], "threshold": np.array(0, np.float32)}, source)
    if len(outputs) < 2 or outputs[1].shape[1:] != (classes,):
        raise InputError(f"{source} names {classes} classes, but its network does not score that many.")
    return outputs[0], outputs[1]


def save_graph(graph: onnx.ModelProto, card: Card, folder: Path) -> Model:
    """Write a model that is a graph alone."""
    folder.mkdir()
    model = Model(folder, card)
    model.graph_path.write_bytes(graph.SerializeToString())
    model.save_card()
    return model


def agree(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> bool:
    """Whether two pairs of boxes and scores are the same, but for rounding."""
    return (
        first[1].shape == second[1].shape
        and np.allclose(first[0], second[0], rtol=0, atol=BOX_TOLERANCE_PX)
        and np.allclose(first[1], second[1], rtol=SCORE_TOLERANCE, atol=1e-6)
    )


def convolution_cost(graph: onnx.ModelProto, pixels: int, shapes: dict[str, tuple[int, ...]]) -> tuple[int, float]:
    """Parameters and GFLOPs at 640 px of a graph's convolutions, given their outputs' shapes for so many pixels."""
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in graph.graph.initializer}
    layers = [node for node in graph.graph.node if node.op_type == "Conv"]
    operations = sum(2 * sizes.get(node.input[1], 0) * math.prod(shapes[node.output[0]][2:]) for node in layers)
    parameters = sum(sizes.get(name, 0) for node in layers for name in node.input[1:])
    return parameters, round(operations / pixels * GFLOPS_SIDE_PX**2 / 1e9, 1)
