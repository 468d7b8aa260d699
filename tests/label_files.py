"""Helpers for tests of label files."""

import itertools

import numpy as np
import rasterio

from skysift.core.boxes import Boxes
from skysift.formats.reading import read_labels
from skysift.imagery.discovery import probe
from support import write_noise

FOLDER_FORMATS = ("coco", "yolo", "voc", "visdrone", "cvat", "labelme", "labelstudio", "dota", "csv")
UTM = "EPSG:32633"
_SEEDS = itertools.count()


def lay_out(folder, files):
    """Write files by name. Text or bytes are written as they are; a width and a height make a photo."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, tuple):
            write_noise(path, *content, seed=next(_SEEDS))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def write_orthomosaic(path, east=500_000):
    """100 x 50 metres, at half a metre a pixel."""
    path.parent.mkdir(parents=True, exist_ok=True)
    transform = rasterio.Affine(0.5, 0, east, 0, -0.5, 6_000_000)
    with rasterio.open(path, "w", "GTiff", 200, 100, 3, UTM, transform, "uint8") as raster:
        raster.write(np.full((3, 100, 200), 90, np.uint8))
    return path


def rows(boxes, names):
    pairs = zip(boxes.class_ids.tolist(), boxes.xyxy.round(2).tolist(), strict=True)
    return sorted((names.get(class_id, "(ignored)"), *corners) for class_id, corners in pairs)


def found_in(path, *arguments):
    """By image name, the class and corners of each box in some label files."""
    found = read_labels(path, *arguments)
    return {image.facts.path.name: rows(image.boxes, dict(enumerate(found.classes))) for image in found.images}


def labels_of(project):
    names = {known.id: known.name for known in project.classes.all()}
    return {image.name: rows(project.labels.on(image.id), names) for image in project.images.all()}


def add_labelled(project, path, xyxy=(), class_ids=0, occlusion=-1, *, done=True):
    (image_id,) = project.images.add(project.folder.parent, [probe(path)])
    project.labels.add(image_id, Boxes.of(xyxy, class_ids, occlusion=occlusion))
    if done:
        project.ground.mark_done([image_id])
    return image_id


def add_small_survey(project, count=2):
    """Done photos of 100 x 50 pixels, each with a car at 10, 5, 30, 25."""
    car = project.classes.add("car")
    folder = lay_out(project.folder.parent / "flight", {f"{number}.jpg": (100, 50) for number in range(count)})
    return [add_labelled(project, folder / f"{number}.jpg", [10, 5, 30, 25], car) for number in range(count)]
