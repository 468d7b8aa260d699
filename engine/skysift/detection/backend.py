"""Running a model's graph on one tile."""

from typing import Protocol

import numpy as np
import onnxruntime

from skysift.core.arrays import Floats, Pixels
from skysift.core.environment import usable_cores
from skysift.models.card import Model

OUTPUTS = ("boxes", "scores")


class Backend(Protocol):
    name: str

    def run(self, pixels: Pixels, threshold: float, outputs: tuple[str, ...] = OUTPUTS) -> list[Floats]:
        """The named outputs (boxes, scores, cells, features) for pixels whose sides are multiples of 32."""
        ...


class OnnxRuntimeBackend:
    name = "ONNX Runtime"

    def __init__(self, model: Model) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model.graph_path, options, ["CPUExecutionProvider"])

    def run(self, pixels: Pixels, threshold: float, outputs: tuple[str, ...] = OUTPUTS) -> list[Floats]:
        return list(self._session.run(outputs, {"pixels": pixels[None], "threshold": np.array(threshold, np.float32)}))
