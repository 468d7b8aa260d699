"""What every bundled architecture, and a user's own, must be able to do."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from skysift.core.boxes import Boxes
from skysift.core.overlap import iou
from skysift.detection.detector import Detector
from skysift.detection.tiles import tiles_for
from skysift.imagery.reader import open_image
from skysift.imagery.source import Source
from skysift.models.architecture import bundled_architectures, load_architecture
from skysift.networks.weights import load_network
from skysift.store.ground import Split
from skysift.store.intake import add_imagery
from skysift.training.launch import train
from skysift.training.recipe import Recipe, Settings

SIDE_PX, REPEATS = 64, 5
COLOURS = {"red": (220, 40, 30), "blue": (30, 60, 230)}
# Centred in the middle half, so that the tiles which own them are those that see the very chip that was learnt.
XYXY = np.array([[12, 14, 32, 28], [34, 30, 50, 54]])
CLASSES = np.array([0, 1])
UNVARIED = dict.fromkeys(("mosaic", "pastes", "turn_unknown_views", "hue", "saturation", "brightness"), 0) | {"zoom": 1}
PLAIN = Recipe(scale=1, chip_px=SIDE_PX, batch=4, rate=6e-3, vector_rate_gain=3, class_rate_gain=3, **UNVARIED)
# A parent's BatchNorm statistics would still be on their way to this scene's after so few steps.
FROM_A_PARENT = PLAIN.model_copy(update={"rate": 2e-3, "fixed_statistics_from_step": 0})
USERS_OWN = """
backbone_layers: 2
layers:
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, MDSCM, []]
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 2, C2f, [32, true]]
  - [[2, 4], 1, AnchorHead, []]
criterion: {name: anchored, anchors: k-means-t}
box_loss: focal-eiou
suppression: soft-nms
"""


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """On chips this small, threads spend longer waiting for each other than working."""
    threads = torch.get_num_threads()
    monkeypatch.setattr("skysift.training.hardware.usable_cores", lambda: 1)
    yield
    torch.set_num_threads(threads)


def scene():
    pixels = np.random.default_rng(0).integers(100, 130, (SIDE_PX, SIDE_PX, 3), np.uint8)
    for (x1, y1, x2, y2), index in zip(XYXY, CLASSES, strict=True):
        pixels[y1:y2, x1:x2] = list(COLOURS.values())[index]
    return pixels


def trained(project, folder, name):
    Image.fromarray(scene()).save(folder / "scene.png")
    (image_id,) = add_imagery(project, [folder / "scene.png"])
    with project.edit("Label"):
        class_ids = np.array([project.classes.add(colour) for colour in COLOURS])
        project.labels.add(image_id, Boxes.of(XYXY, class_ids[CLASSES]))
        project.ground.mark_done([image_id])
        project.ground.set_splits({image_id: Split.TRAIN})
    path, steps, recipe = folder / "mine.yaml", 80, PLAIN
    if name == "a user's own":
        path.write_text(USERS_OWN)
    elif load_architecture(name).expert:
        path.write_text(f"{{base: {name}, width: 0.125, depth: 0.2}}")  # every kind of block, but few and narrow
    else:
        path, steps, recipe = name, 30, FROM_A_PARENT
    result = train(project, Settings(architecture=str(path), steps=steps, recipe=recipe, device="cpu"))
    model = project.models.find(result.model_id)
    return replace(model, card=model.card.model_copy(update={"max_tile_px": SIDE_PX}))


def search(detector, folder, repeats):
    """In a row of copies of the scene: how many objects are found with their class, and how many boxes there are."""
    Image.fromarray(np.tile(scene(), (1, repeats, 1))).save(folder / "row.png")
    with open_image(Source(folder / "row.png")) as reader:
        found = detector.detect(reader, 0.5)
    true = np.concatenate([XYXY + np.array([1, 0, 1, 0]) * SIDE_PX * repeat for repeat in range(repeats)])
    same_class = found.class_scores.argmax(1) == np.tile(CLASSES, repeats)[:, None]
    return ((iou(true[:, None], found.xyxy) > 0.6) & same_class).any(1).sum(), len(found)


@pytest.mark.parametrize("name", [*bundled_architectures(), "a user's own"])
def test_it_overfits_a_few_chips_exports_faithfully_and_detects_across_tiles(project, tmp_path, name):
    model = trained(project, tmp_path, name)
    detector = Detector(model, "onnxruntime")

    network = load_network(model).fuse()
    for rows, columns in ((32, 32), (160, 352)):  # neither is the size that the graph was traced at
        pixels = np.tile(scene(), (3, 6, 1))[:rows, :columns].copy()
        with torch.no_grad():
            levels = network(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255)
            expected = network.head.candidates(levels, torch.tensor(0.0))
        for found, wanted in zip(detector.backend.run(pixels, 0.0, expected._fields), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=2e-3, rtol=1e-3)

    assert search(detector, tmp_path, 1) == (len(XYXY), len(XYXY))
    assert len(tiles_for(model.card, REPEATS * SIDE_PX, SIDE_PX)) > 1
    assert search(detector, tmp_path, REPEATS)[0] == REPEATS * len(XYXY)
