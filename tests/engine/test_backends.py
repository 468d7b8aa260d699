import importlib.util
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from skysift.core.errors import InputError, SkysiftError
from skysift.core.progress import Hazard, Notice, Progress
from skysift.detection.backends import runner
from skysift.detection.backends.onnx_runtime import OnnxRuntimeBackend
from skysift.detection.backends.table import BACKENDS, OUTPUTS, REFERENCE, Kind, Layout, installed_backends
from skysift.detection.backends.trial import SAMPLE, agrees, rank_backends
from skysift.detection.detector import Detector
from skysift.detection.events import BackendChosen
from skysift.doctor import SECTIONS
from skysift.imagery.reader import open_image
from skysift.models.architecture import load_architecture
from skysift.models.card import Model
from skysift.models.catalogue import Catalogue
from skysift.networks.builder import Network
from skysift.networks.cuda import every_cell
from skysift.networks.weights import load_network
from support import CRASH, SHARED, needs_shared, replace_openvino

BUNDLED = ["yolo11n-saa-p2", "yolo11n"]


@pytest.fixture(scope="module")
def pixels():
    with open_image(SAMPLE) as reader:
        return reader.read()


def as_input(pixels):
    return torch.tensor(pixels[None]).permute(0, 3, 1, 2) / 255


@torch.no_grad()
def dense(model, pixels):
    network = load_network(model)
    return every_cell(network.head, network(as_input(pixels)))[0].numpy()


@pytest.mark.parametrize("name", BUNDLED)
@pytest.mark.parametrize("threshold", [0, 0.01, 1])
def test_graph_gives_what_torch_gives_at_every_cell_above_the_threshold(name, threshold, pixels):
    model, pixels = Catalogue().find(name), pixels[:, :480] if threshold == 0.01 else pixels[:160, :224]
    expected = dense(model, pixels)
    expected = expected[expected[:, 4:].max(1) >= threshold]
    boxes, scores = Detector(model, REFERENCE).backend.run(pixels, threshold)
    assert len(boxes) == len(expected) and (len(boxes) > 0) == (threshold < 1)
    assert np.allclose(boxes, expected[:, :4], atol=0.01) and np.allclose(scores, expected[:, 4:], atol=1e-4)


@needs_shared
@pytest.mark.parametrize("name", BUNDLED)
def test_network_agrees_with_the_reference(name, pixels):
    spec = importlib.util.spec_from_file_location("reference", SHARED / "reference" / "network.py")
    spec.loader.exec_module(reference := importlib.util.module_from_spec(spec))
    network = reference.build(name).eval()
    network.load_state_dict(load_file(SHARED / "reference" / f"{name}.safetensors"))
    with torch.no_grad():
        expected = network(as_input(pixels[:256, :320]))[0][0].T.numpy()
    found = dense(Catalogue().find(name), pixels[:256, :320])
    assert np.allclose(
        np.c_[(found[:, :2] + found[:, 2:4]) / 2, found[:, 2:4] - found[:, :2]], expected[:, :4], atol=0.01
    )
    assert np.allclose(found[:, 4:], expected[:, 4:], atol=1e-4)


@pytest.mark.parametrize("name", [name for name in BACKENDS if name != REFERENCE])
def test_installed_back_end_agrees_with_float32_on_any_shape(name, model, pixels):
    if name not in installed_backends(model):
        pytest.skip("it is not installed here")
    reference, backend = (BACKENDS[kind].open(model, Layout(1, 1)) for kind in (REFERENCE, name))
    for part in (pixels[:, :512], pixels[:, 512:928]):
        expected = reference.run(part, 0.1, OUTPUTS)
        assert len(expected[0]) > 5 and agrees(expected, backend.run(part, 0.05, OUTPUTS), 0.1)
    assert [len(output) for output in backend.run(np.zeros((32, 32, 3), np.uint8), 0.9, OUTPUTS)] == [0, 0]


class Instant(OnnxRuntimeBackend):
    """Faster than any real back end, since it remembers its answers; right, askew or failing, as it is told."""

    def __init__(self, model, layout, fault):
        super().__init__(model, layout, "CPUExecutionProvider")
        self.fault, self.answers = fault, {}

    def run(self, pixels, threshold, outputs):
        if self.fault == "fails":
            raise RuntimeError("the card has gone")
        if threshold not in self.answers:
            self.answers[threshold] = super().run(pixels, threshold, outputs)
        boxes, scores = self.answers[threshold]
        return [boxes + (8 if self.fault == "askew" else 0), scores]


@pytest.fixture
def other_backends(monkeypatch, tmp_path):
    monkeypatch.setenv("SKYSIFT_HOME", str(tmp_path))
    monkeypatch.setattr(runner, "Instant", Instant, raising=False)
    for name in list(BACKENDS)[1:]:
        monkeypatch.delitem(BACKENDS, name)
    for fault in ("fails", "askew", "right"):
        monkeypatch.setitem(BACKENDS, fault, Kind(fault, f"{runner.__name__}:Instant", lambda _: True, (fault,)))


def test_fastest_back_end_that_agrees_is_chosen_and_remembered(other_backends, model):
    assert Detector(model, hurry=True, cores=1).backend.name == "ONNX Runtime"
    heard = []
    assert rank_backends(model, Layout(1, 1), Progress(heard.append)) == ["right", REFERENCE]
    heard = [event for event in heard if not isinstance(event, Hazard)]
    assert heard == [Notice("fails does not work here, so detection does without it: the card has gone")]
    assert Detector(model, hurry=True, cores=1).backend.name == "right"


def test_back_end_that_fails_gives_way_and_says_so(other_backends, model):
    heard = []
    with open_image(SAMPLE) as reader:
        assert len(Detector(model, "fails", progress=Progress(heard.append)).detect(reader, 0.5)) > 3
    notice = Notice("fails failed, so detection goes on with ONNX Runtime: the card has gone")
    heard = [event for event in heard if not isinstance(event, Hazard)]
    assert heard == [BackendChosen("fails"), BackendChosen("ONNX Runtime"), notice]


def test_unknown_back_end_and_damaged_graph_are_named(model, tmp_path):
    with pytest.raises(InputError, match=r"no back end 'abacus'.*onnxruntime"):
        Detector(model, "abacus")
    damaged = Model.load(shutil.copytree(model.folder, tmp_path / "damaged"))
    damaged.graph_path.write_bytes(model.graph_path.read_bytes()[:1000])
    with pytest.raises(SkysiftError, match=r"damaged.graph.* cannot be run"):
        Detector(damaged)


@pytest.mark.parametrize("name", ["yolo11n-ac", "yolo11n-akt", "yolo11n-bd", "yolo11n-mfda"])
@torch.no_grad()
def test_every_kind_of_block_runs_in_float16_as_on_a_gpu(name, pixels):
    torch.manual_seed(0)
    network, x = Network(load_architecture(name), 3).fuse(), as_input(pixels[:64, :96])
    expected = network.head.candidates(network(x), torch.tensor(0.0))
    found = network.half().head.candidates(network(x.half()), torch.tensor(0.0))
    assert found.boxes.dtype == torch.float32 and torch.allclose(found.boxes, expected.boxes, atol=1)


@pytest.mark.parametrize(
    ("source", "cause"), [("raise OSError('no such library')", "no such library"), (CRASH, "OpenVINO crashed")]
)
def test_doctor_names_a_back_end_that_is_installed_but_does_not_work(source, cause, tmp_path, monkeypatch):
    replace_openvino(source, tmp_path, monkeypatch)
    said = dict(SECTIONS["Back ends"]())
    assert said["OpenVINO"].startswith(f"does not work: {cause}") and said["ONNX Runtime"] == "works"
    assert source != CRASH or said["In use"] == "ONNX Runtime"
