"""Architecture files, and starting a network from a parent."""

import pytest
import torch
from safetensors.torch import save_file

from skysift.core.errors import InputError
from skysift.models.architecture import bundled_architectures, load_architecture
from skysift.models.card import Card, Model
from skysift.models.catalogue import Catalogue
from skysift.networks.builder import Network
from skysift.networks.size import count_gflops, count_parameters
from skysift.networks.transfer import start_network
from skysift.networks.weights import load_network
from skysift.training.criteria import criterion_for

WITH_A_PARENT = [name for name in bundled_architectures() if load_architecture(name).starts_from]
IMAGES = torch.rand(2, 3, 96, 160, generator=torch.Generator().manual_seed(0))


@torch.no_grad()
def outputs(network):
    return network.eval().head(network(IMAGES))


def written(tmp_path, text):
    path = tmp_path / "mine.yaml"
    path.write_text(text, "utf-8")
    return path


@pytest.mark.parametrize("name", WITH_A_PARENT)
def test_a_graft_begins_with_its_parents_very_boxes_and_scores(name):
    architecture = load_architecture(name)
    parent = Catalogue().find(architecture.starts_from)
    graft = start_network(architecture, parent.card.classes, parent)
    torch.testing.assert_close(outputs(graft), outputs(load_network(parent)), atol=1e-4, rtol=0)


def test_classes_keep_their_rows_by_name_and_alias_however_many_are_added(model):
    classes = ["Van", "person", "CAR", *(f"new {number}" for number in range(70))]
    bins, logits = outputs(start_network(model.architecture, classes, model))
    parent_bins, parent_logits = outputs(load_network(model))
    known = [model.card.classes.index(name) for name in ("van", "pedestrian", "car")]
    torch.testing.assert_close((bins, logits[..., :3]), (parent_bins, parent_logits[..., known]))
    assert logits[..., 3:].sigmoid().mean() < 0.01


def test_a_class_map_overrules_names(model):
    class_map = [0 if name == "bus" else None for name in model.card.classes]
    _, logits = outputs(start_network(model.architecture, ["car"], model, class_map))
    torch.testing.assert_close(logits[..., 0], outputs(load_network(model))[1][..., model.card.classes.index("bus")])


def test_an_anchor_head_hands_on_its_anchors_and_every_anchors_class_rows(tmp_path):
    architecture = load_architecture(written(tmp_path, "{base: yolov5s-ac, width: 0.125}"))
    network, parent = Network(architecture, 2), Model(tmp_path, Card(name="p", architecture="mine", classes=["a", "b"]))
    network.head.anchors_px += 1
    save_file(network.state_dict(), parent.weights_path)
    child = start_network(architecture, ["b", "c", "a"], parent)
    assert child.head.anchors_px.equal(network.head.anchors_px)
    torch.testing.assert_close(outputs(child)[0][1][..., [2, 0]], outputs(network)[0][1])


def test_a_parent_of_another_family_is_refused(model):
    with pytest.raises(InputError, match="yolov5s-ac cannot start from yolo11n-saa-p2"):
        start_network(load_architecture("yolov5s-ac"), ["car"], model)


@pytest.mark.parametrize("name", bundled_architectures())
def test_the_size_shown_is_the_networks_own(name, monkeypatch):
    # A quarter of the side is a sixteenth of the arithmetic, but for attention's small share.
    monkeypatch.setattr("skysift.networks.size.SIDE_PX", 160)
    architecture = load_architecture(name)
    network = Network(architecture, 10)
    assert architecture.parameters_m == round(count_parameters(network) / 1e6, 2)
    assert architecture.gflops == pytest.approx(16 * count_gflops(network), rel=0.03, abs=0.9)
    assert architecture.purpose and architecture.cost
    assert ("needs a GPU" in architecture.cost) == architecture.expert == (architecture.starts_from is None)


@pytest.mark.parametrize(
    ("name", "without", "published"),
    [
        ("yolov5s-bd", {"after": {}, "before_head": []}, 7_235_389),
        # Darknet's yolov3.cfg, and our coordinate attention at 256 channels.
        ("yolov3-akt", {}, 61_949_149 + 256 * 8 + 2 * 8 + 2 * (8 * 256 + 256)),
    ],
)
def test_base_networks_have_their_published_parameters_for_eighty_classes(name, without, published):
    with torch.device("meta"):
        assert count_parameters(Network(load_architecture(name).model_copy(update=without), 80)) == published


def test_a_saved_architecture_stands_alone_and_keeps_what_was_chosen(tmp_path):
    chosen = load_architecture("yolo11n-mfda").choosing("focal-eiou", "soft-nms")
    chosen.save(tmp_path / "saved.yaml")
    assert load_architecture(tmp_path / "saved.yaml") == chosen
    assert (chosen.box_loss.name, chosen.suppression.name) == ("focal-eiou", "soft-nms")
    assert "base" not in (tmp_path / "saved.yaml").read_text()


def test_another_width_starts_from_scratch(tmp_path):
    assert load_architecture(written(tmp_path, "base: yolo11n")).starts_from == "yolo11n"
    assert load_architecture(written(tmp_path, "{base: yolo11n, width: 0.5}")).starts_from is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "does not describe an architecture"),
        ("layers: [", "not plain YAML"),
        ("base: yolo99", "the base 'yolo99' is not one of"),
        ("{base: yolo11n, widht: 1}", "widht: Extra inputs"),
        ("{base: yolo11n, after: {23: [[GCA, []]]}}", "changes layer 23"),
        ("{base: yolo11n, after: {4: [[GCB, []]]}}", r"layer 4 .*'GCB' is not one of .*GCA"),
        ("{base: yolo11n, after: {4: [[GCA, [1, 2, 3]]]}}", "layer 4 .*arguments"),
        ("{base: yolo11n, after: {4: [[WindowAttention, [0]]]}}", "layer 4"),
        ("{base: yolo11n, replace: {3: [7, 1, Conv, [64]]}}", "layer 3 .*must be earlier layers"),
        ("{base: yolo11n, replace: {3: [-1, 1, Conv, [1e9]]}}", "layer 3 .*number of channels"),
        ("{base: yolo11n, replace: {3: [-1, 1, Conv, [64, 4, 2]]}}", "layer 3 .*size of the map"),
        ("{base: yolo11n, replace: {8: [-1, 1, Conv, [64, 3, 2]]}}", "layer 8 .*stride would be 64"),
        ("{base: yolo11n, replace: {12: [[-1, 4], 1, Concat, []]}}", r"layer 12 .*strides are \[16, 8\]"),
        ("{base: yolo11n, replace: {23: [-1, 1, Conv, [64]]}}", "layer 23 .*not one of CellHead"),
        ("{base: yolo11n, replace: {23: [[22, 16], 1, CellHead, []]}}", "from fine to coarse"),
        ("{base: yolo11n, replace: {23: [[16, 22], 1, AnchorHead, []]}}", "AnchorHead needs the criterion anchored"),
        (
            "{base: yolo11n, criterion: {name: task-aligned, box_gain: much}}",
            "box_gain: Input should be a valid number",
        ),
        ("{base: yolo11n, criterion: {name: task-aligned, gain: 1}}", "'gain'"),
        ("{base: yolo11n, box_loss: giou}", "'giou' is not one of ciou, focal-eiou"),
        ("{base: yolo11n, suppression: none}", "no suppression 'none'"),
    ],
)
def test_a_mistake_in_a_users_file_is_named_before_training(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        architecture = load_architecture(written(tmp_path, text))
        start_network(architecture, ["car"], None)
        criterion_for(architecture)


@pytest.mark.parametrize(
    "text",
    [
        "!!python/object/apply:os.mkdir [ran]",
        "{base: yolo11n, replace: {0: [-1, 1, os.mkdir, [ran]]}}",
        """{base: yolo11n, replace: {0: [-1, 1, Conv, [64, "__import__('os').mkdir('ran')"]]}}""",
    ],
)
def test_an_architecture_file_cannot_run_code(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        start_network(load_architecture(written(tmp_path, text)), ["car"], None)
    assert not (tmp_path / "ran").exists()
