"""An Ultralytics checkpoint as one of our models."""

import pickle
import shutil
import tempfile
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Detect
from ultralytics.nn.tasks import DetectionModel, guess_model_task, torch_safe_load

from skysift.core.arrays import Floats
from skysift.core.errors import InputError
from skysift.models.architecture import Architecture, Layer, load_architecture
from skysift.models.card import Card
from skysift.models.foreign_graph import ACCEPTED, TERMS, wrap_graph
from skysift.models.graphs import agree, save_graph, trial_pixels, try_out
from skysift.networks.builder import Network
from skysift.networks.export import traced
from skysift.networks.trial import try_network
from skysift.networks.weights import save_model

STOCK = "yolo11n"


def convert_checkpoint(path: Path, folder: Path, model_id: str) -> None:
    """A YOLO11 becomes a network of ours, which can be trained further; any other becomes a graph."""
    theirs = _load(path)
    dense, names = _Dense(theirs), dict(theirs.names)
    expected = _try(dense)
    network = _as_network(theirs)
    if network and agree(try_network(network), expected):
        classes = [str(name) for name in names.values()]
        card = Card(id=model_id, name=path.stem, architecture=network.architecture.name, classes=classes, terms=TERMS)
        model = save_model(network, card, folder)
    else:
        graph = traced(dense, {"images": torch.zeros(1, 3, 64, 96)}, dynamic_axes={"images": {2: "height", 3: "width"}})
        onnx.helper.set_model_props(graph, {"names": str(names)})
        model = save_graph(*wrap_graph(graph, path, path.stem, model_id), folder)
    if not agree(try_out(model.graph_path, len(names), path), expected):
        raise InputError(f"{path} gives other boxes once converted, so it cannot be used. Export it as ONNX instead.")


def _load(path: Path) -> Any:
    # Ultralytics drops quotes from a name, and looks online for a file that it then cannot find.
    with tempfile.TemporaryDirectory() as scratch:
        plain = shutil.copyfile(path, Path(scratch, "checkpoint.pt"))
        try:
            checkpoint, _ = torch_safe_load(str(plain), safe_only=True)
        except (TypeError, RuntimeError, ImportError, AttributeError, ValueError, pickle.UnpicklingError) as error:
            raise InputError(
                f"{path} is damaged, or holds more than Ultralytics' own layers, so loading it could run code. "
                f"{ACCEPTED}"
            ) from error
    model = checkpoint.get("ema") or checkpoint.get("model")
    if not hasattr(model, "yaml"):
        raise InputError(f"{path} holds no Ultralytics network, perhaps only its weights. {ACCEPTED}")
    if type(model) is not DetectionModel or not isinstance(model.model[-1], Detect):
        task = guess_model_task(model)
        kind = type(model).__name__ if task == "detect" else task
        raise InputError(f"{path} is a '{kind}' model, not a YOLO detection model. {ACCEPTED}")
    if (bands := model.yaml.get("channels", 3)) != 3:
        raise InputError(f"{path} takes images of {bands} bands. Skysift's models take red, green and blue.")
    return model.float().eval().requires_grad_(False)


class _Dense(nn.Module):
    """Corners and scores at every cell, without the top-k of an end-to-end head."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.network, head = model, model.model[-1]
        head.export = head.dynamic = head.xyxy = True
        head.format, head.postprocess = "onnx", lambda rows: rows.permute(0, 2, 1)
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images)


def _try(dense: _Dense) -> tuple[Floats, Floats]:
    rows = dense(torch.from_numpy(trial_pixels()).permute(2, 0, 1)[None] / 255)[0].T.numpy()
    return rows[:, :4], rows[:, 4:]


def _as_network(theirs: Any) -> Network | None:
    """Our network with the same weights, if theirs is a YOLO11 of any size."""
    stock, described = load_architecture(STOCK), theirs.yaml
    kinds = [type(layer).__name__ for layer in theirs.model]
    if kinds != [name for _, _, name, _ in stock.layers[:-1]] + ["Detect"] or described.get("end2end"):
        return None
    layers = [_row_like(row, layer) for row, layer in zip(stock.layers, theirs.model, strict=True)]
    architecture = Architecture(
        name=f"yolo11{described.get('scale') or ''}", backbone_layers=stock.backbone_layers, layers=layers
    )
    network = Network(architecture, len(theirs.names))
    own, learnt = network.state_dict(), theirs.state_dict()
    if {name: value.shape for name, value in own.items()} != {name: value.shape for name, value in learnt.items()}:
        return None
    network.load_state_dict(learnt)
    return network.eval()


def _row_like(row: Layer, layer: Any) -> Layer:
    """A row of the stock architecture, with the channels and repeats that their layer really has."""
    inputs, _, name, arguments = row
    if isinstance(layer, Detect):
        return inputs, 1, name, [layer.cv3[0][-1].in_channels, layer.cv2[0][-1].in_channels]
    if not arguments:
        return row
    arguments = [getattr(layer, "cv2", layer).conv.out_channels, *arguments[1:]]
    if name == "C3k2":
        arguments[1] = type(layer.m[0]).__name__ == "C3k"
    return inputs, len(layer.m) if name in ("C3k2", "C2PSA") else 1, name, arguments
