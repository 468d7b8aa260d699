"""COCO's greedy matching, run by faster-coco-eval on just the boxes that compete with each other."""

from itertools import chain

import faster_coco_eval.faster_eval_api_cpp as library
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import Boxes

NOTHING, REGION = -1, -2
BOXES_PER_CELL, CELLS_PER_CALL = 24, 20
"""Calls are short because the library holds the interpreter's lock, which the window needs."""


def greedy_matches(
    found: Boxes,
    objects: Boxes,
    pairs: tuple[Ints, Ints, Floats],
    cover: Floats,
    ious: Floats,
    sizes: list[tuple[float, float]],
) -> Ints:
    """Sizes x IoU thresholds x found: the row of the object that each box claims, NOTHING or REGION.

    `found` is in falling order of score. `pairs` holds rows of both and their IoU, for all that could match, and
    `cover` the share of each found box that lies in an ignore region. The library's work grows with the square of an
    image's boxes, so it is given small "images", each a few clusters that no pair joins to any other.
    """
    rows, columns, overlap = pairs
    count = len(found) + len(objects)
    graph = coo_array((overlap, (rows, columns + len(found))), shape=(count, count))
    _, cluster = connected_components(graph, directed=False)
    _, cell = np.unique(np.cumsum(np.bincount(cluster))[cluster] // BOXES_PER_CELL, return_inverse=True)
    cells = int(cell.max()) + 1
    found_cell, object_cell = cell[: len(found)], cell[len(found) :]
    found_order, found_place, heights = _places(found_cell, cells)
    _, object_place, widths = _places(object_cell, cells)

    widths = widths + 1  # a last column stands for all ignore regions
    starts = np.concatenate(([0], np.cumsum(heights * widths)))
    row_starts = starts[found_cell] + found_place * widths[found_cell]
    flat = np.zeros(starts[-1])
    flat[row_starts[rows] + object_place[columns]] = overlap
    flat[row_starts + widths[found_cell] - 1] = cover

    # The library keeps id 0 for "no match", so the ignore region is 1 and objects count from 2.
    truth, claims = library.Dataset(), library.Dataset()
    for id_, (place, area) in enumerate(zip(object_cell.tolist(), objects.areas_px.tolist(), strict=True), 2):
        truth.append_ref(place, 0, {"id": id_, "area": area})
    for place in range(cells):
        truth.append_ref(place, 0, {"id": 1, "area": 0.0, "iscrowd": True, "ignore": True})
    for id_, (place, score) in enumerate(zip(found_cell.tolist(), found.scores.tolist(), strict=True), 1):
        claims.append_ref(place, 0, {"id": id_, "area": 0.0, "score": score})
    parts = []
    for start in range(0, cells, CELLS_PER_CALL):
        batch = list(range(start, min(start + CELLS_PER_CALL, cells)))
        tables = [[flat[starts[i] : starts[i + 1]].reshape(-1, widths[i]).tolist()] for i in batch]
        results = library.COCOevalEvaluateImages(
            sizes, len(found), ious.tolist(), tables, truth, claims, batch, [0], True
        )
        # A result shows its matches only in its pickled state, as thresholds x boxes.
        matched = chain.from_iterable(result.__getstate__()[0] for result in results)
        parts.append(np.fromiter(matched, np.int32).reshape(len(sizes), -1))

    ids = np.hstack(parts)
    ids = np.where(ids == 1, REGION, np.where(ids == 0, NOTHING, ids - 2))
    first = np.empty(len(found), int)
    first[found_order] = np.arange(len(found))
    first = (first - found_place) * len(ious) + found_place
    return ids[:, first + np.arange(len(ious))[:, None] * heights[found_cell]]


def _places(cell: Ints, cells: int) -> tuple[Ints, Ints, Ints]:
    """The rows in order of cell, each row's place within its cell, and each cell's count."""
    order, counts = np.argsort(cell, kind="stable"), np.bincount(cell, minlength=cells)
    place = np.empty(len(cell), int)
    place[order] = np.arange(len(cell)) - np.repeat(np.cumsum(counts) - counts, counts)
    return order, place, counts
