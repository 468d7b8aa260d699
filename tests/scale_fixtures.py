"""Large projects and rasters that are cheap to make, for the benchmarks of scale."""

import io
import json
import struct
import zlib
from dataclasses import replace

import numpy as np
from PIL import Image

from flying import NADIR, add_labelled
from labelling import suggest
from skysift.core.boxes import Boxes
from skysift.core.window import Window
from skysift.demo.survey import SurveyPlan, render_survey
from skysift.geo.counting import count_objects
from skysift.imagery.camera import Camera
from skysift.imagery.discovery import probe
from skysift.imagery.fingerprint import fingerprint
from skysift.store.ground import Split
from skysift.store.intake import add_imagery
from skysift.store.project import Project
from skysift.store.schema.labelling import labels, searches, suggestions
from skysift.store.sql import corner_columns, insert_columns
from support import DATA

BLOCK_PX, BOXES_A_PHOTO = 512, 40
PHOTO_SIZE = (5472, 3648)


def picture(folder, width, height):
    """A real photo if there is one, and else a rendered one, repeated to fill the size."""
    path = next(iter(sorted(DATA.glob("brighton-beach/**/*27.JPG"))), None)
    path = path or render_survey(folder / ".demo", SurveyPlan(strips=1, photos_a_strip=1)).photos[0].path
    pixels = np.array(Image.open(path))
    return Image.fromarray(
        np.tile(pixels, (-(-height // len(pixels)), -(-width // pixels.shape[1]), 1))[:height, :width]
    )


def scattered(count, width, height):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, (width - 40, height - 40), (count, 2))
    return np.hstack((corners, corners + rng.uniform(12, 40, (count, 2))))


def write_copies(folder, image, count):
    """Files that differ only in their last bytes, a thousand to a folder."""
    image.save(content := io.BytesIO(), "JPEG", quality=92)
    paths = [folder / f"flight-{number // 1000:02}" / f"{number:06}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.getvalue() + str(number).encode())
    return paths


def one_photo(folder, megapixels):
    width = round((megapixels * 1e6 * 16 / 9) ** 0.5)
    write_copies(folder / "photos", picture(folder, width, width * 9 // 16), 1)


def many_photos(folder, count, image=None):
    return write_copies(folder / "photos", image or picture(folder, 320, 240), count)


def crowded_photos(folder, boxes):
    """Three photos of 20 MP, each with that many boxes, half labels and half suggestions."""
    write_copies(folder / "photos", picture(folder, *PHOTO_SIZE), 3)
    xyxy, half = scattered(boxes, *PHOTO_SIZE), boxes // 2
    with Project(folder / "project", create=True) as project:
        for image_id in add_imagery(project, [folder / "photos"]):
            suggest(project, image_id, xyxy[:half], model_class=np.arange(half) % 4)
            project.labels.add(image_id, Boxes.of(xyxy[half:], 5 + np.arange(half) % 4))


def survey(folder, count, camera=lambda number: Camera(), image=None):
    """Photos of 40 boxes each: the first half labelled and done, the rest with suggestions."""
    paths, half = many_photos(folder, count, image), count // 2
    first, rows = probe(paths[0]), half * BOXES_A_PHOTO
    corners, kinds = corner_columns(scattered(rows, 320, 240)), np.arange(rows) % 10
    with Project(folder / "project", create=True) as project:
        facts = [replace(first, path=p, fingerprint=fingerprint(p), camera=camera(n)) for n, p in enumerate(paths)]
        ids = project.images.add(folder / "photos", facts)
        card = project.default_model.card
        project.classes.link(card, adopt=True)
        with project.database.writing() as connection:
            done, others = np.repeat(ids, BOXES_A_PHOTO).reshape(2, -1)
            insert_columns(connection, labels, **corners, image_id=done, class_id=kinds + 1, occlusion=-1)
            insert_columns(connection, searches, image_id=ids, model_id=card.id, min_score=0.05, scale=1.0)
            found = {"model_class": kinds, "score": np.random.default_rng(0).uniform(0.05, 1, rows), "decided": False}
            insert_columns(
                connection, suggestions, **corners, **found, image_id=others, model_id=card.id, class_scores=bytes(20)
            )
        project.ground.mark_done(ids[:half])


def visited(folder, count):
    """A flight to work on, and 50,000 boxes on other photos to import. A large one is over water, and counted."""
    if count > 100:
        cameras = [replace(NADIR, latitude=50 + n // 50 / 1000, longitude=8 + n % 50 / 600) for n in range(count)]
        survey(folder, count, cameras.__getitem__, Image.new("RGB", (320, 240), "steelblue"))
    with Project(folder / "project", create=True) as project:
        if count <= 100:
            add_labelled(project, render_survey(folder / "photos", SurveyPlan(strips=count // 4)))
        else:
            count_objects(project)  # matching the photos takes minutes, and is kept
        ids = sorted(project.ground.done_ids())
        judging = ids[: max(4, count // 50)]
        project.ground.set_splits(dict.fromkeys(ids, Split.TRAIN) | dict.fromkeys(judging, Split.VALIDATION))
    paths = write_copies(folder / "incoming", picture(folder, 400, 300), 100)
    images = [{"id": n, "file_name": str(path.relative_to(folder / "incoming"))} for n, path in enumerate(paths)]
    boxes = enumerate(scattered(50_000, 400, 300).round(2).tolist())
    rows = [{"image_id": n % 100, "category_id": 1, "bbox": [x, y, x2 - x, y2 - y]} for n, (x, y, x2, y2) in boxes]
    content = {"images": images, "categories": [{"id": 1, "name": "car"}], "annotations": rows}
    (folder / "incoming/labels.json").write_text(json.dumps(content))


def write_mosaic(path, side_px, *, overviews, ground_share=0.8):
    """A deflated BigTIFF whose blocks all share one block's bytes, with nodata below its ground."""
    block = np.array(picture(path.parent, 2048, 1536))[-BLOCK_PX:, -BLOCK_PX:].clip(1)
    content = bytearray(b"II" + struct.pack("<HHHQ", 43, 8, 0, 0))
    link = 8
    for level in range((side_px // BLOCK_PX).bit_length() + 1 if overviews else 1):
        side, reduced = -(-side_px // 2**level), np.array(Image.fromarray(block).reduce(2**level))
        packed, across = zlib.compress(np.tile(reduced, (2**level, 2**level, 1)).tobytes()), -(-side // BLOCK_PX)
        ground = np.repeat(np.arange(across) < ground_share * across, across).astype("<u8")
        start = len(content)
        content += packed + (ground * start).tobytes() + (ground * len(packed)).tobytes()
        offsets, counts = (
            start + len(packed) + n * ground.nbytes if across > 1 else only
            for n, only in enumerate((start, len(packed)))
        )
        tags = {254: int(level > 0), 256: side, 257: side, 258: 8, 259: 8, 262: 2, 277: 3, 322: BLOCK_PX, 323: BLOCK_PX}
        entries = [(tag, 4, 1, value) for tag, value in tags.items()]
        entries += [(324, 16, len(ground), offsets), (325, 16, len(ground), counts), (42113, 2, 2, ord("0"))]
        content[link : link + 8] = struct.pack("<Q", len(content))
        content += (
            struct.pack("<Q", len(entries)) + b"".join(struct.pack("<HHQQ", *entry) for entry in entries) + bytes(8)
        )
        link = len(content) - 8
    path.write_bytes(content)


def mosaic(folder, side_px, **options):
    write_mosaic(folder / "mosaic.tif", side_px, **options)
    with Project(folder / "project", create=True) as project:
        (image_id,) = add_imagery(project, [folder / "mosaic.tif"])
        suggest(project, image_id)


def worked_mosaic(folder, side_px):
    """A strip of ground along the top, with labels in four finished rectangles."""
    write_mosaic(folder / "mosaic.tif", side_px, overviews=False, ground_share=0.02)
    with Project(folder / "project", create=True) as project:
        (image_id,), class_id = add_imagery(project, [folder / "mosaic.tif"]), project.classes.add("car")
        for left in range(0, side_px - 2000, side_px // 4):
            project.labels.add(image_id, Boxes.of(scattered(50, 2000, 500) + np.array((left, 0, left, 0)), class_id))
            project.ground.mark_rectangle(image_id, Window(left, 0, left + 2000, 500))
