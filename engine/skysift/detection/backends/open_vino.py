"""OpenVINO on the processor, in bfloat16 where the processor has it."""

import queue
import threading
from collections import Counter
from functools import lru_cache

import numpy as np
import openvino

from skysift.core.arrays import Floats, Pixels
from skysift.detection.backends.table import Layout
from skysift.models.card import Model

# A graph compiled for one tile shape is a quarter faster than one for any shape, and repays compiling at about this.
WORTH_COMPILING_PX = 12_000_000
GRAPHS_KEPT = 3
# OpenVINO's bindings deadlock when two threads are the first to convert between arrays and tensors.
_CONVERTING = threading.Lock()

Shape = tuple[int, ...]


class OpenVinoBackend:
    def __init__(self, model: Model, layout: Layout, precision: str = "") -> None:
        self._core, self._layout, self._lock = openvino.Core(), layout, threading.Lock()
        self._graph = self._core.read_model(model.graph_path)
        if any(step.get_type_name() == "GridSample" for step in self._graph.get_ops()):
            precision = "f32"  # 16 bits cannot place a sample within a cell, on a map hundreds of cells wide
        self._settings = {
            "NUM_STREAMS": layout.streams,
            "INFERENCE_NUM_THREADS": layout.streams * layout.threads,
            "ENABLE_CPU_PINNING": False,  # decoding and the window need the cores too
        } | ({"INFERENCE_PRECISION_HINT": precision} if precision else {})
        self._pixels_run = Counter[Shape]()
        self._requests = lru_cache(GRAPHS_KEPT)(self._compile)

    def run(self, pixels: Pixels, threshold: float, outputs: tuple[str, ...]) -> list[Floats]:
        with self._lock:
            idle = self._requests(self._shape_for(pixels), outputs)
        request = idle.get()
        try:
            inputs = {
                "pixels": np.require(pixels[None], requirements=("C", "W")),
                "threshold": np.array(threshold, np.float32),
            }
            # Not `infer`, which ties each calling thread to one stream, busy or not.
            with _CONVERTING:
                request.start_async(inputs, share_inputs=True)
            request.wait()
            with _CONVERTING:
                return [request.get_output_tensor(place).data.copy() for place in range(len(outputs))]
        finally:
            idle.put(request)

    def _shape_for(self, pixels: Pixels) -> Shape | None:
        """The shape to compile for, or None for any. The first is taken on trust: a survey's photos are all alike."""
        shape, first = pixels.shape, not self._pixels_run
        self._pixels_run[shape] += WORTH_COMPILING_PX if first else shape[0] * shape[1]
        usual = dict(self._pixels_run.most_common(GRAPHS_KEPT - 1))
        return shape if usual.get(shape, 0) >= WORTH_COMPILING_PX else None

    def _compile(self, shape: Shape | None, outputs: tuple[str, ...]) -> queue.LifoQueue[openvino.InferRequest]:
        whole = self._graph.clone()
        graph = openvino.Model([whole.output(name).get_node() for name in outputs], whole.get_parameters())
        if shape:
            graph.reshape({"pixels": [1, *shape]})
        compiled = self._core.compile_model(graph, "CPU", self._settings)
        idle: queue.LifoQueue[openvino.InferRequest] = queue.LifoQueue()
        for _ in range(self._layout.streams):
            idle.put(compiled.create_infer_request())
        return idle
