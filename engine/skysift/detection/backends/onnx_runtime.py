"""ONNX Runtime, on the processor or through one of its GPU providers."""

import threading
from contextlib import nullcontext

import numpy as np
import onnxruntime

from skysift.core.arrays import Floats, Pixels
from skysift.detection.backends.table import Layout
from skysift.models.card import Model


class OnnxRuntimeBackend:
    def __init__(self, model: Model, layout: Layout, provider: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = layout.threads, 4
        # A pattern is kept for each input shape, and DirectML forbids them.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model.graph_path, options, [provider], enable_fallback=False)
        if provider not in self._session.get_providers():
            raise RuntimeError(f"{provider} did not load")
        self._turn = threading.Lock() if provider == "DmlExecutionProvider" else nullcontext()

    def run(self, pixels: Pixels, threshold: float, outputs: tuple[str, ...]) -> list[Floats]:
        with self._turn:
            return self._session.run(outputs, {"pixels": pixels[None], "threshold": np.array(threshold, np.float32)})
