"""What a back end is, and which ones this machine has."""

import pkgutil
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Protocol

from skysift.core.arrays import Floats, Pixels
from skysift.models.card import Model

OUTPUTS = ("boxes", "scores")


class Backend(Protocol):
    def run(self, pixels: Pixels, threshold: float, outputs: tuple[str, ...]) -> list[Floats]:
        """The named outputs (boxes, scores, cells, features) for pixels whose sides are multiples of 32.

        As many threads may call it at once as it has streams.
        """
        ...


@dataclass(frozen=True, slots=True)
class Layout:
    """How the cores are shared out: so many tiles at once, each on so many threads."""

    streams: int
    threads: int


@dataclass(frozen=True, slots=True)
class Kind:
    title: str
    factory: str
    """As "module:name", so that a runtime is imported only when it is used."""
    installed: Callable[[Model], bool]
    options: tuple[str, ...] = ()

    def open(self, model: Model, layout: Layout) -> Backend:
        return pkgutil.resolve_name(self.factory)(model, layout, *self.options)


def _has_provider(provider: str, _: Model) -> bool:
    import onnxruntime

    return provider in onnxruntime.get_available_providers()


def _onnx_runtime(title: str, provider: str) -> Kind:
    factory = "skysift.detection.backends.onnx_runtime:OnnxRuntimeBackend"
    return Kind(title, factory, partial(_has_provider, provider), (provider,))


def _openvino(title: str, *precision: str) -> Kind:
    factory = "skysift.detection.backends.open_vino:OpenVinoBackend"
    return Kind(title, factory, lambda _: bool(find_spec("openvino")), precision)


def _has_nvidia_driver(model: Model) -> bool:
    # Asking torch would take seconds on every machine that has no GPU.
    return model.trainable and bool(shutil.which("nvidia-smi"))


REFERENCE = "onnxruntime"
"""It computes in float32 and runs everywhere, so the others are checked against it and fall back to it."""

BACKENDS = {
    REFERENCE: _onnx_runtime("ONNX Runtime", "CPUExecutionProvider"),
    "onnxruntime-cuda": _onnx_runtime("ONNX Runtime on CUDA", "CUDAExecutionProvider"),
    "onnxruntime-directml": _onnx_runtime("ONNX Runtime on DirectML", "DmlExecutionProvider"),
    "onnxruntime-coreml": _onnx_runtime("ONNX Runtime on CoreML", "CoreMLExecutionProvider"),
    "openvino": _openvino("OpenVINO"),
    "openvino-float32": _openvino("OpenVINO float32", "f32"),
    "torch-cuda": Kind("torch on CUDA", "skysift.networks.cuda:CudaBackend", _has_nvidia_driver),
}


def installed_backends(model: Model) -> list[str]:
    return [name for name, kind in BACKENDS.items() if kind.installed(model)]
