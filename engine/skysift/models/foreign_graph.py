"""An Ultralytics ONNX file, wrapped so that it keeps the engine's graph contract."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, parser, version_converter

from skysift.core.errors import InputError
from skysift.models.card import Card
from skysift.models.graphs import CONTRACT, convolution_cost, run_graph

OLDEST_OPSET, TRIAL_SIDE_PX = 13, 64
ACCEPTED = "Skysift takes Ultralytics detection models (YOLOv8, YOLO11, YOLO26) as .pt or .onnx, and its own bundles."
TERMS = "Made with Ultralytics (AGPL-3.0). The terms of the data that it was trained on apply too."
_CLASS_LAYER = re.compile(r"cv3\.\d\.2/Conv")

_CONSTANTS = """int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] four = {4},
    int64[1] last = {99999}, int64[1] flat = {-1}, int64[2] nothing = {0, 0}, int64[3] by_cell = {0, 0, -1},
    int64 first = {0}, float[1] unit = {1}, float half = {0.5}, float white = {255}, float grey = {114}"""
_ANY_SIZE = """
    ratio = Identity(unit)
    fitted = Identity(planes)
"""
_ONE_SIZE = """
    wanted = Constant<value = int64[4] {{1, 3, {0}, {1}}}>()
    given = Shape(planes)
    wanted_float = Cast<to = 1>(wanted)
    given_float = Cast<to = 1>(given)
    ratios = Div(wanted_float, given_float)
    ratio = ReduceMin(ratios)
    factors = Concat<axis = 0>(unit, unit, ratio, ratio)
    shrunk = Resize<mode = "linear">(planes, , factors)
    shrunk_shape = Shape(shrunk)
    missing = Sub(wanted, shrunk_shape)
    pads = Concat<axis = 0>(nothing, nothing, missing)
    fitted = Pad(shrunk, pads, grey)
"""
_BEFORE = """
    floats = Cast<to = 1>(pixels)
    planes = Transpose<perm = [0, 3, 1, 2]>(floats)
    {fit}
    fitted_shape = Shape(fitted)
    height = Gather(fitted_shape, two)
    scaled = Div(fitted, white)
    typed = Cast<to = {element_type}>(scaled)
    batch = Constant<value = int64[4] {{{batch}, 1, 1, 1}}>()
    network_input = Expand(typed, batch)
"""
_LEVEL = """
    shape{0} = Shape(level{0})
    height{0} = Gather(shape{0}, two)
    size{0} = Slice(shape{0}, two, four)
    stride{0} = Div(height, height{0})
    spread{0} = Expand(stride{0}, size{0})
    strides{0} = Reshape(spread{0}, flat)
    features{0} = Reshape(level{0}, by_cell)
"""
_CORNERS = {
    "Sub": "corners = Identity(numbers)",
    "Div": """
    middle = Slice(numbers, zero, two, one)
    size = Slice(numbers, two, four, one)
    reach = Mul(size, half)
    low = Sub(middle, reach)
    high = Add(middle, reach)
    corners = Concat<axis = 1>(low, high)
""",
}
"""By the operation that makes a box's first two numbers: a difference is a corner, and a mean is a centre."""
_AFTER = """
    own_table = Gather(network_output, first)
    table = Cast<to = 1>(own_table)
    every_score = Slice(table, four, last, zero)
    best_class = ArgMax<axis = 0>(every_score)
    best = GatherElements<axis = 0>(every_score, best_class)
    best_flat = Reshape(best, flat)
    passes = GreaterOrEqual(best_flat, threshold)
    places = NonZero(passes)
    kept = Gather(places, first)
    columns_kept = Gather<axis = 1>(table, kept)
    rows_kept = Transpose(columns_kept)
    scores = Slice(rows_kept, four, last, one)
    numbers = Slice(rows_kept, zero, four, one)
    {corners}
    boxes = Div(corners, ratio)
    {levels}
    every_stride = Concat<axis = 0>({strides})
    strides_kept = Gather(every_stride, kept)
    stride_column = Unsqueeze(strides_kept, one)
    stride_px = Cast<to = 1>(stride_column)
    top_left = Slice(boxes, zero, two, one)
    bottom_right = Slice(boxes, two, four, one)
    centres = Mean(top_left, bottom_right)
    cells = Concat<axis = 1>(centres, stride_px)
    every_feature = Concat<axis = 2>({features})
    own_features = Gather(every_feature, first)
    float_features = Cast<to = 1>(own_features)
    features_kept = Gather<axis = 1>(float_features, kept)
    features = Transpose(features_kept)
"""


@dataclass(frozen=True, slots=True)
class _Head:
    table: str
    """Batch x (4 + classes) x cells, before any top-k or suppression that the export added."""
    corners: str
    levels: list[str]


def wrap_graph(graph: onnx.ModelProto, source: Path, name: str, model_id: str) -> tuple[onnx.ModelProto, Card]:
    """The graph's own cap on boxes is cut off, since it would lose crowds. A cell's place is its box's centre."""
    facts = {entry.key: entry.value for entry in graph.metadata_props}
    if "names" not in facts or len(graph.graph.input) != 1:
        raise InputError(f"{source} was not exported by Ultralytics: it does not name its classes. {ACCEPTED}")
    if facts.get("task", "detect") != "detect":
        raise InputError(f"{source} is a '{facts['task']}' model, not a detection model. {ACCEPTED}")
    tensor = graph.graph.input[0].type.tensor_type
    batch, channels, height, width = (dimension.dim_value for dimension in tensor.shape.dim)
    if channels not in (0, 3):
        raise InputError(f"{source} takes images of {channels} bands. Skysift's models take red, green and blue.")
    if _opset(graph) < OLDEST_OPSET:
        graph = version_converter.convert_version(graph, OLDEST_OPSET)
    head = _find_head(graph, source)
    nodes = _ancestors(graph.graph.node, head.table)
    used = {name for node in nodes for name in node.input}
    weights = [tensor for tensor in graph.graph.initializer if tensor.name in used]

    def with_graph(part: onnx.GraphProto) -> onnx.ModelProto:
        return helper.make_model(part, opset_imports=graph.opset_import, ir_version=max(graph.ir_version, 7))

    layers = [onnx.ValueInfoProto(name=node.output[0]) for node in nodes if node.op_type == "Conv"]
    probe = with_graph(helper.make_graph(nodes, "probe", graph.graph.input, layers, weights))
    size = (height or TRIAL_SIDE_PX, width or TRIAL_SIDE_PX)
    blank = np.zeros((batch or 1, 3, *size), helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    results = run_graph(probe.SerializeToString(), {graph.graph.input[0].name: blank}, source)
    shapes = {layer.name: result.shape for layer, result in zip(layers, results, strict=True)}
    parameters, gflops = convolution_cost(probe, size[0] * size[1], shapes)

    fit, levels = _ONE_SIZE.format(*size) if height else _ANY_SIZE, range(len(head.levels))
    before = _BEFORE.format(fit=fit, element_type=tensor.elem_type, batch=batch or 1)
    after = _AFTER.format(
        corners=_CORNERS[head.corners],
        levels="".join(map(_LEVEL.format, levels)),
        strides=", ".join(f"strides{level}" for level in levels),
        features=", ".join(f"features{level}" for level in levels),
    )
    wrapper = parser.parse_graph(f"wrapper {CONTRACT} <{_CONSTANTS}> {{ {before} }}")
    joints = {"network_output": head.table} | {f"level{level}": head.levels[level] for level in levels}
    wrapper.node.append(helper.make_node("Identity", ["network_input"], [graph.graph.input[0].name]))
    wrapper.node.extend(nodes)
    wrapper.node.extend(helper.make_node("Identity", [theirs], [ours]) for ours, theirs in joints.items())
    wrapper.node.extend(parser.parse_graph(f"after () => () {{ {after} }}").node)
    wrapper.initializer.extend(weights)
    card = Card(
        id=model_id,
        name=name,
        architecture="Ultralytics",
        classes=_class_names(facts["names"], source),
        max_tile_px=min(size) if height else None,
        parameters=parameters,
        gflops=gflops,
        terms=TERMS,
    )
    return with_graph(wrapper), card


def _opset(graph: onnx.ModelProto) -> int:
    return next((int(entry.version) for entry in graph.opset_import if entry.domain in ("", "ai.onnx")), OLDEST_OPSET)


def _class_names(written: str, source: Path) -> list[str]:
    try:
        return [str(name) for name in ast.literal_eval(written).values()]
    except (SyntaxError, ValueError, AttributeError) as error:
        raise InputError(f"{source} has a damaged list of class names. Export it again.") from error


def _find_head(graph: onnx.ModelProto, source: Path) -> _Head:
    """Every Ultralytics detection head ends by joining its boxes, times their strides, to the sigmoid of its scores."""
    makers = {name: node for node in graph.graph.node for name in node.output}

    def maker(name: str) -> onnx.NodeProto:
        node = makers.get(name, onnx.NodeProto())
        return maker(node.input[0]) if node.op_type == "Cast" else node

    for node in reversed(graph.graph.node):
        if node.op_type == "Concat" and [maker(name).op_type for name in node.input] == ["Mul", "Sigmoid"]:
            numbers = maker(maker(node.input[0]).input[0])
            corners = maker(numbers.input[0]).op_type if numbers.op_type == "Concat" else ""
            layers = [n for n in _ancestors(graph.graph.node, node.output[0]) if _CLASS_LAYER.search(n.name)]
            if corners in _CORNERS and layers:
                return _Head(node.output[0], corners, [n.input[0] for n in sorted(layers, key=lambda n: n.name)])
    raise InputError(f"{source} does not end in a YOLO detection head, or was quantised. {ACCEPTED}")


def _ancestors(nodes: Iterable[onnx.NodeProto], output: str) -> list[onnx.NodeProto]:
    needed, kept = {output}, []
    for node in reversed(list(nodes)):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    return kept[::-1]
