"""A project of plain shapes on dark ground, whose labels are known by construction."""

import numpy as np
from PIL import Image

from skysift.core.boxes import Boxes
from skysift.core.progress import Progress
from skysift.store.ground import Split
from skysift.store.intake import add_imagery
from skysift.training.launch import prepare
from skysift.training.recipe import Recipe, Settings

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0)}
TINY = Recipe(chip_px=64, batch=4, scale=1)


def tiny(steps=2, device="cpu", **changes):
    recipe = TINY.model_copy(update={name: changes.pop(name) for name in Recipe.model_fields.keys() & changes.keys()})
    return Settings(steps=steps, device=device, recipe=recipe, **changes)


def trainer_for(project, settings, heard=None):
    from skysift.training.hardware import claim_hardware
    from skysift.training.trainer import Trainer

    progress = Progress(None if heard is None else heard.append)
    return Trainer(prepare(project, settings), claim_hardware(settings), 0, progress)


def add_shapes(project, count=4, size_px=16, validation=0):
    """Each photo is eight shapes wide, and holds three red squares and a green bar. Returns the images' ids."""
    folder, random, side, truth = project.folder.parent / "shapes", np.random.default_rng(0), 8 * size_px, []
    folder.mkdir()
    class_ids = {name: project.classes.add(name) for name in COLOURS}
    for number in range(count):
        pixels, rows = random.integers(0, 30, (side, side, 3), np.uint8), []
        for cell, name in zip(random.permutation(16), ("red", "red", "red", "green"), strict=False):
            y, x = (2 * size_px * place + size_px // 2 for place in divmod(cell, 4))
            height = size_px if name == "red" else size_px * 5 // 8
            pixels[y : y + height, x : x + size_px] = COLOURS[name]
            rows.append((x, y, x + size_px, y + height, class_ids[name]))
        Image.fromarray(pixels).save(folder / f"{number:03}.png", compress_level=0)
        truth.append(Boxes.of(np.array(rows)[:, :4], np.array(rows)[:, 4]))
    ids = add_imagery(project, [folder])
    for image_id, boxes in zip(ids, truth, strict=True):
        project.labels.add(image_id, boxes)
    project.ground.mark_done(ids)
    project.ground.set_splits({id_: Split.VALIDATION if n < validation else Split.TRAIN for n, id_ in enumerate(ids)})
    return ids
