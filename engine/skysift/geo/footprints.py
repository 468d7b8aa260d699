"""The ground that images may show, from their tags alone."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from skysift.core.window import Window
from skysift.geo.frame import Frame
from skysift.geo.views import frame_at, tagged_view
from skysift.imagery.camera import Camera
from skysift.store.images import ImageRecord

USUAL_CEILING_M = 120.0
"""The legal ceiling in most countries, which bounds the footprint of a photo with no height."""
WIDE_FOCAL_BY_DIAGONAL = 0.46
"""A 20 mm lens, which bounds the footprint of a photo with no focal length."""


def reach_m(camera: Camera, bounds: Window) -> float:
    """How far from the point under the camera a photo that looks down can see, whatever its heading."""
    diagonal_px = math.hypot(bounds.width, bounds.height) or 1
    half_angle = math.atan(diagonal_px / 2 / (camera.focal_px or diagonal_px * WIDE_FOCAL_BY_DIAGONAL))
    tilt = math.radians(5 if camera.pitch_deg is None else abs(camera.pitch_deg + 90))
    return (camera.height_m or USUAL_CEILING_M) * math.tan(min(half_angle + tilt, math.radians(80)))


def footprints(images: Sequence[ImageRecord], frame: Frame | None = None) -> dict[int, shapely.Polygon]:
    """By image id, in one frame. A photo with GPS but no attitude gets a disc; one with no GPS is left out."""
    shapes = {}
    for image in images:
        if own := frame_at(image.camera, image.bounds):
            frame = frame or own
            if view := tagged_view(image.camera, image.bounds, frame):
                shapes[image.id] = shapely.MultiPoint(view.outline_m()).convex_hull
            else:
                centre_m = np.asarray(frame.to_metres((own.longitude, own.latitude)))
                shapes[image.id] = shapely.Point(centre_m).buffer(reach_m(image.camera, image.bounds), 4)
    return shapes
