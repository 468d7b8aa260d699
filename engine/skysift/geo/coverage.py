"""How much of the ground was reviewed, only searched by the detector, or not examined at all."""

from dataclasses import dataclass

import numpy as np
import shapely

from skysift.core.cache import recall, remember
from skysift.core.window import Window
from skysift.geo.evidence import Evidence
from skysift.geo.placement import Placement
from skysift.geo.registration import Registration
from skysift.geo.views import View
from skysift.store.images import ImageRecord

MASK_SIDE_PX = 512
NEGLIGIBLE_M2 = 1.0
type Shape = shapely.Geometry


@dataclass(frozen=True, slots=True, eq=False)
class Coverage:
    """Shapes are in the flight's frame, do not overlap, and lie inside the area to count in, if there is one."""

    reviewed: Shape
    detected: Shape
    not_examined: Shape
    photos_reviewed: int
    photos_detected: int
    photos_not_examined: int
    photos_unreadable: int
    photos_unplaced: int
    """Those whose ground is unknown, and so is in none of the shapes."""
    late_class_ids: frozenset[int]
    complete: bool
    """Whether all the ground, and every photo of unknown ground, is in the count."""


def _pixels_with_ground(image: ImageRecord) -> Shape:
    """An orthomosaic without its empty margin."""
    import rasterio
    from rasterio.features import shapes

    path = image.source.cache and image.source.cache / "ground-1.npz"
    if not (kept := recall(path)):
        size = image.bounds.size_at(min(1, MASK_SIDE_PX / max(image.bounds.xyxy)))
        try:
            with rasterio.open(image.path, driver="GTiff") as dataset:
                kept = {"mask": (dataset.dataset_mask(out_shape=size[::-1]) > 0).astype(np.uint8)}
        except rasterio.errors.RasterioError:  # not a TIFF, or not here now
            return shapely.box(*image.bounds.xyxy)
        remember(path, **kept)
    parts = [shapely.geometry.shape(part) for part, _ in shapes(kept["mask"], kept["mask"] > 0)]
    ground = shapely.union_all([shapely.Polygon(part.exterior) for part in parts]).simplify(1)
    return shapely.transform(ground, lambda cells: cells * image.bounds.size_at(1) / kept["mask"].shape[::-1])


def _window_m(view: View, window: Window | None = None) -> Shape:
    return shapely.make_valid(shapely.Polygon(view.outline_m(window)), method="structure", keep_collapsed=False)


def footprint(photo: Placement, view: View) -> Shape:
    if photo.image.camera.transform:
        return shapely.make_valid(shapely.transform(_pixels_with_ground(photo.image), view.to_ground))
    return _window_m(view)


def examined(photo: Placement, view: View, evidence: Evidence) -> tuple[Shape, Shape]:
    """The ground that the operator finished in an image, and the ground that the detector searched."""
    image, whole = photo.image, footprint(photo, view)
    windows = evidence.finished.get(image.id, [])
    if image.bounds in windows:
        reviewed = whole
    else:
        reviewed = shapely.union_all([_window_m(view, window) for window in windows]) & whole
    searched = whole if image.id in evidence.searched else shapely.Polygon()
    if (labels := evidence.labels.get(image.id)) and len(ignored := labels.ignore_regions):
        left_out = shapely.union_all([_window_m(view, Window.around(xyxy)) for xyxy in ignored.xyxy])
        return reviewed - left_out, searched - left_out
    return reviewed, searched


def _without_holes(shape: Shape) -> Shape:
    parts = [part for part in shapely.get_parts(shape) if isinstance(part, shapely.Polygon)]
    return shapely.union_all([shapely.Polygon(part.exterior) for part in parts])


def measure_coverage(
    registration: Registration, evidence: Evidence, shapes: dict[int, tuple[Shape, Shape]], area: Shape | None
) -> Coverage:
    """`shapes` holds what `examined` gives for each placed photo. With no area, the survey's outline is the area."""
    flown, tally, unplaced, complete, late = [], [0, 0, 0, 0], 0, True, frozenset[int]()
    for place, photo in enumerate(registration.photos):
        image = photo.image
        if photo.view:
            flown.append(footprint(photo, photo.view))
            if area and not area.intersects(flown[-1]):
                continue
        done, searched = image.bounds in evidence.finished.get(image.id, ()), image.id in evidence.searched
        counted = done or (searched and evidence.with_suggestions)
        unreadable = place in registration.unreadable and not (done or searched)
        tally[0 if done else 1 if searched else 3 if unreadable else 2] += 1
        unplaced += not photo.view
        complete &= counted or (photo.view is not None and not unreadable)
        late |= evidence.late_classes.get(image.id, frozenset())
    extent = area or _without_holes(shapely.union_all(flown))
    # Shapely's functions let other threads run, and its operators do not.
    unions = (shapely.union_all([pair[side] for pair in shapes.values()]) for side in (0, 1))
    reviewed, searched = (shapely.intersection(union, extent) for union in unions)
    detected = shapely.difference(searched, reviewed)
    not_examined = shapely.difference(shapely.difference(extent, searched), reviewed)
    missing_m2 = not_examined.area + (0 if evidence.with_suggestions else detected.area)
    complete &= missing_m2 < NEGLIGIBLE_M2 and not late
    return Coverage(reviewed, detected, not_examined, tally[0], tally[1], tally[2], tally[3], unplaced, late, complete)
