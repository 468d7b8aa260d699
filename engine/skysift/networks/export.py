"""A network as the ONNX graph that every back end runs."""

import copy
import io
import warnings
from pathlib import Path
from typing import Any

import onnx
import onnxslim
import torch
from torch import Tensor, nn

from skysift.core.files import replacing
from skysift.networks.builder import Network
from skysift.networks.head import Candidates
from skysift.networks.streamline import streamline


class Inference(nn.Module):
    """The engine's contract: uint8 pixels (1 x rows x columns x 3) and a threshold in, Candidates out."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = streamline(copy.deepcopy(network).cpu().float().fuse())
        self.eval()

    def forward(self, pixels: Tensor, threshold: Tensor) -> Candidates:
        return self.network.head.candidates(self.network((pixels.float() / 255).permute(0, 3, 1, 2)), threshold)


def traced(module: nn.Module, inputs: dict[str, Tensor], **options: Any) -> onnx.ModelProto:
    written = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # The tracing exporter takes a fraction of torch.export's time, which a two-minute training run would feel.
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            written,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=18,
            input_names=list(inputs),
            **options,
        )
    return onnxslim.slim(onnx.load_from_string(written.getvalue()))


def export_graph(network: Network, path: Path) -> None:
    graph = traced(
        Inference(network),
        {"pixels": torch.zeros(1, 64, 96, 3, dtype=torch.uint8), "threshold": torch.tensor(0.0)},
        output_names=list(Candidates._fields),
        dynamic_axes={"pixels": {1: "rows", 2: "columns"}} | {name: {0: "found"} for name in Candidates._fields},
    )
    graph.graph.ClearField("value_info")  # long symbolic shapes, which every runtime works out again
    with replacing(path) as draft:
        onnx.save(graph, draft)
