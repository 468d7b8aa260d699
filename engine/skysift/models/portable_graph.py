"""A model as one ONNX file in Ultralytics' layout, which other programs know how to run."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, parser

from skysift.core.errors import SkysiftError
from skysift.core.files import replacing
from skysift.models.card import Card, Model
from skysift.models.graphs import CONTRACT, agree, run_graph, trial_pixels, try_out

CARD_KEY, STRIDE_PX, USUAL_SIDE_PX = "skysift_card", 32, 640
_ADDED = "added on export"
_BEFORE = """before (float[1, 3, height, width] images) => () {
    threshold = Constant<value = float {0}>()
    export_white = Constant<value = float {255}>()
    export_scaled = Mul(images, export_white)
    export_rounded = Round(export_scaled)
    export_bytes = Cast<to = 2>(export_rounded)
    pixels = Transpose<perm = [0, 2, 3, 1]>(export_bytes)
}"""
_AFTER = """after () => (float[1, %d, anchors] output0) {
    export_mix = Constant<value = float[4, 4] {0.5, 0, -1, 0, 0, 0.5, 0, -1, 0.5, 0, 1, 0, 0, 0.5, 0, 1}>()
    export_xywh = MatMul(boxes, export_mix)
    export_rows = Concat<axis = 1>(export_xywh, scores)
    export_columns = Transpose(export_rows)
    export_axes = Constant<value = int64[1] {0}>()
    output0 = Unsqueeze(export_columns, export_axes)
}"""


def write_portable_graph(model: Model, path: Path) -> None:
    """Write the file only if it gives what torch gives or, for a model that is a graph alone, what that gives."""
    card, graph = model.card, onnx.load(model.graph_path)
    before, after = parser.parse_graph(_BEFORE), parser.parse_graph(_AFTER % (4 + len(card.classes)))
    for node in (*before.node, *after.node):
        node.doc_string = _ADDED
    # The name that other programs expect may be in use inside a graph that came from Ultralytics.
    for node in graph.graph.node:
        for names in (node.input, node.output):
            names[:] = [f"inner_{name}" if name in ("images", "output0") else name for name in names]
    graph = _rebuilt(graph, [*before.node, *graph.graph.node, *after.node], before, after)
    facts = {
        "task": "detect",
        "stride": STRIDE_PX,
        "batch": 1,
        "imgsz": [card.max_tile_px or USUAL_SIDE_PX] * 2,
        "names": dict(enumerate(card.classes)),
        "args": {"dynamic": True},
        "license": card.terms,
        CARD_KEY: card.model_dump_json(),
    }
    helper.set_model_props(graph, {key: str(value) for key, value in facts.items()})
    written = graph.SerializeToString()

    images = trial_pixels().transpose(2, 0, 1)[None].astype(np.float32) / 255
    rows = run_graph(written, {"images": images}, path)[0][0].T
    boxes = np.hstack((rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2))
    if model.trainable:
        from skysift.networks.trial import try_network
        from skysift.networks.weights import load_network

        expected = try_network(load_network(model))
    else:
        expected = try_out(model.graph_path, len(card.classes), model.folder)
    if not agree((boxes, rows[:, 4:]), expected):
        raise SkysiftError(f"{card.name} was not exported: its ONNX graph does not give the boxes that its weights do.")
    with replacing(path) as draft:
        draft.write_bytes(written)


def unwrap_portable_graph(graph: onnx.ModelProto) -> tuple[onnx.ModelProto, Card] | None:
    """The engine's own graph and the card, if Skysift exported this."""
    card = next((entry.value for entry in graph.metadata_props if entry.key == CARD_KEY), None)
    if card is None:
        return None
    contract = parser.parse_graph(f"contract {CONTRACT} {{}}")
    nodes = [node for node in graph.graph.node if node.doc_string != _ADDED]
    return _rebuilt(graph, nodes, contract, contract), Card.model_validate_json(card)


def _rebuilt(
    graph: onnx.ModelProto, nodes: list[onnx.NodeProto], inputs_of: onnx.GraphProto, outputs_of: onnx.GraphProto
) -> onnx.ModelProto:
    body = helper.make_graph(nodes, "skysift", inputs_of.input, outputs_of.output, graph.graph.initializer)
    return helper.make_model(body, opset_imports=graph.opset_import, ir_version=graph.ir_version)
