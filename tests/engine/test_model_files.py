import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import load_file, save_file
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel, SegmentationModel

import skysift.networks  # noqa: F401 - before Ultralytics, which reads its settings on import
from skysift.core.errors import InputError, SkysiftError
from skysift.core.overlap import iou
from skysift.demo.survey import SurveyPlan, render_survey
from skysift.detection.detector import Detector
from skysift.imagery.reader import open_image
from skysift.models.card import Model
from skysift.models.catalogue import Catalogue
from skysift.models.graphs import trial_pixels, try_out
from skysift.models.sharing import export_model
from skysift.networks.weights import load_network
from support import skysift as command


def checkpoint(path, network):
    torch.save({"model": network.half(), "train_args": {}}, path)
    return path


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    return render_survey(tmp_path_factory.mktemp("survey"), SurveyPlan(strips=1, photos_a_strip=1)).photos[0]


@pytest.fixture(scope="module")
def yolo11(tmp_path_factory):
    """The bundled stock weights, as Ultralytics would have saved them."""
    stock, network = Catalogue().find("yolo11n"), DetectionModel("yolo11n.yaml", nc=10, verbose=False)
    network.load_state_dict(load_file(stock.weights_path))
    network.names = dict(enumerate(stock.card.classes))
    return checkpoint(tmp_path_factory.mktemp("models") / "Ann's best.pt", network)


def share_found(photo, xyxy):
    return (iou(photo.boxes.xyxy[:, None], xyxy[None]).max(1) > 0.5).mean()


def detect(model, photo):
    with open_image(photo.path) as reader:
        return Detector(model, "onnxruntime").detect(reader, 0.25).xyxy


def test_a_yolo11_checkpoint_detects_and_can_be_trained_further(project, yolo11, photo):
    model = project.models.add(project.models.find(yolo11))
    assert model.card.name == "Ann's best" and load_network(model).head.classes == 10
    assert share_found(photo, detect(model, photo)) > 0.8 and model.card.gflops == pytest.approx(6.4, abs=0.2)
    assert project.models.add(project.models.find(yolo11)) == model


def test_an_onnx_file_of_one_fixed_size_searches_a_larger_photo(yolo11, photo, tmp_path):
    plain = shutil.copyfile(yolo11, tmp_path / "plain.pt")
    model = Catalogue().find(YOLO(plain).export(format="onnx", imgsz=416, opset=12))
    assert not model.trainable and model.card.gflops == pytest.approx(6.4, abs=0.2)
    assert share_found(photo, detect(model, photo)) > 0.8
    with pytest.raises(InputError, match="cannot be trained further"):
        load_network(model)


@pytest.mark.parametrize(("name", "options"), [("yolov8n", {"nms": True}), ("yolo26n", {"nms": False})])
def test_other_yolos_give_what_ultralytics_gives_with_no_cap_on_boxes(tmp_path, name, options):
    torch.manual_seed(0)
    network = DetectionModel(f"{name}.yaml", nc=2, verbose=False)
    images = torch.tensor(trial_pixels()).permute(2, 0, 1)[None] / 255
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    network.train()(images)  # so that the untrained network's output depends on its input
    path = checkpoint(tmp_path / "other.pt", network)
    head = network.float().eval().model[-1]
    exported = YOLO(path).export(format="onnx", imgsz=images.shape[2:], **options)

    for file, one_to_one in ((path, False), (exported, name == "yolo26n")):
        boxes, scores = try_out(Catalogue().find(file).graph_path, 2, file)
        with torch.no_grad():
            raw = network(images)[1]
            raw = raw["one2one" if one_to_one else "one2many"] if "one2one" in raw else raw
            expected = head._inference(raw)[0].T.numpy()
        assert len(boxes) == 504
        np.testing.assert_allclose((boxes[:, :2] + boxes[:, 2:]) / 2, expected[:, :2], atol=0.5)
        np.testing.assert_allclose(scores, expected[:, 4:], rtol=0.03, atol=1e-6)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


REFUSED = {
    "masks.pt": (
        lambda path: checkpoint(path, SegmentationModel("yolo11n-seg.yaml", verbose=False)),
        "'segment' model",
    ),
    "code.pt": (lambda path: torch.save({"model": Touches(path.with_name("ran"))}, path), "could run code"),
    "weights.pt": (lambda path: torch.save({"a": torch.zeros(1)}, path), "no Ultralytics network"),
    "empty.pt": (lambda path: path.touch(), "is damaged"),
    "text.onnx": (lambda path: path.write_text("not a model"), "not an ONNX file"),
    "other.onnx": (lambda path: onnx.save(onnx.ModelProto(ir_version=8), path), "not exported by Ultralytics"),
    "model.h5": (lambda path: path.touch(), "not a kind of model"),
    "photos.zip": (lambda path: zipfile.ZipFile(path, "w").close(), "not a model bundle"),
    "cut.skymodel": (lambda path: path.write_bytes(b"PK\3\4"), "damaged or incomplete"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_anything_else_is_refused_with_the_reason(tmp_path, name):
    write, reason = REFUSED[name]
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*{reason}"):
        Catalogue().find(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_exported_onnx_runs_in_ultralytics_and_comes_back(model, photo, tmp_path):
    path = export_model(model, tmp_path / "out.onnx")
    (result,) = YOLO(path).predict(photo.path, imgsz=1280)
    assert result.names[3] == "car" and share_found(photo, result.boxes.xyxy.numpy()) > 0.8
    np.testing.assert_allclose(detect(Catalogue().find(path), photo), detect(model, photo), atol=0.01)


def test_a_graph_that_disagrees_with_its_weights_is_not_exported(model, tmp_path):
    broken = Model(shutil.copytree(model.folder, tmp_path / "broken"), model.card)
    weights = load_file(model.weights_path)
    save_file(weights | {"model.0.bn.bias": weights["model.0.bn.bias"] + 0.1}, broken.weights_path)
    with pytest.raises(SkysiftError, match="does not give the boxes"):
        export_model(broken, tmp_path / "out.onnx")
    assert not (tmp_path / "out.onnx").exists()


def test_a_bundle_carries_a_model_and_its_threshold_to_another_project(project, model, tmp_path):
    own = project.models.add(Model(model.folder, model.card.model_copy(update={"id": "own", "parent": model.card.id})))
    project.set_threshold(project.models.rename(own, "harbour"), 0.4)
    command("models", "export", project.folder, "harbour", tmp_path / "harbour")
    command("models", "add", tmp_path / "other", tmp_path / "harbour.skymodel")

    listed = json.loads(command("models", "list", tmp_path / "other", "--json").stdout)[-1]
    assert [listed[key] for key in ("name", "threshold", "parent", "trainable")] == [
        "harbour",
        0.4,
        model.card.id,
        True,
    ]
    assert listed["terms"] == model.card.terms


def test_a_bundle_makes_trainable_a_model_that_came_as_a_graph_alone(project, model, tmp_path):
    own = Catalogue(tmp_path / "models").add(Model(model.folder, model.card.model_copy(update={"id": "own"})))
    own.weights_path.rename(tmp_path / "weights")
    assert not project.models.add(own).trainable
    (tmp_path / "weights").rename(own.weights_path)
    project.close()
    assert "Added" in command("models", "add", project.folder, export_model(own, tmp_path / "own.skymodel")).stdout
    assert project.models.find("own").trainable


def test_names_stay_unique_and_bundled_models_stay_as_they_are(project, model):
    own = project.models.add(Model(model.folder, model.card.model_copy(update={"id": "own"})))
    assert own.card.name == "yolo11n-saa-p2-2"
    with pytest.raises(InputError, match="already a model called 'yolo11n'"):
        project.models.rename(own, " YOLO11N ")
    with pytest.raises(InputError, match="comes with Skysift"):
        project.models.delete(model)
