"""Spots of texture in a photo, and finding the same spots in another."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from skysift.core.arrays import Floats, Mask, Pixels
from skysift.core.cache import recall, remember
from skysift.imagery.reader import open_image
from skysift.store.images import ImageRecord

WORKING_SIDE_PX = 720
FEATURES, GRID = 1400, 8
RATIO = 0.8
MIN_TIES, MAX_TIES = 14, 160
# Lengths are shares of a photo's longer side.
ON_PLANE, MAX_PARALLAX, COHERENT, MIN_SPREAD = 0.008, 0.12, 0.006, 0.012
NO_TIES: Floats = np.empty((0, 4), np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Features:
    points: Floats
    descriptors: Pixels


def features_of(image: ImageRecord) -> Features:
    """SIFT features spread over the whole photo, at points in shares of its longer side."""
    path = image.source.cache and image.source.cache / "features-1.npz"
    if kept := recall(path):
        return Features(**kept)
    with open_image(image.source) as reader:
        pixels = reader.read(scale=min(1, WORKING_SIDE_PX / max(image.bounds.size_at(1))))
    grey = cv2.normalize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.empty(0), 0, 255, cv2.NORM_MINMAX)
    sift = cv2.SIFT.create(2 * FEATURES, 3, 0.015, 10, 1.6, cv2.CV_8U, True)
    spots, descriptors = sift.detectAndCompute(grey, None)
    points = (np.reshape([spot.pt for spot in spots], (-1, 2)) + 0.5) / max(grey.shape)
    # The strongest of each cell first: otherwise a few bright objects, which may move, would take them all.
    cells = (points * GRID).astype(int) @ (1, GRID)
    order = np.lexsort(([-spot.response for spot in spots], cells))
    rank = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    best = order[np.argsort(rank, kind="stable")[:FEATURES]]
    found = Features(points[best].astype(np.float32), np.asarray(descriptors if spots else [], np.uint8)[best])
    remember(path, points=found.points, descriptors=found.descriptors)
    return found


def _unit(descriptors: Pixels) -> Floats:
    """RootSIFT: the dot product of two is their Hellinger similarity."""
    values = descriptors.astype(np.float32)
    return np.sqrt(values / np.maximum(values.sum(1, keepdims=True), 1))


def _candidates(a: Features, b: Features) -> Floats:
    similarity, rows = _unit(a.descriptors) @ _unit(b.descriptors).T, np.arange(len(a.points))
    partners = similarity.argmax(1)
    best = similarity[rows, partners]
    mutual = best >= similarity.max(0)[partners]
    similarity[rows, partners] = -1
    clear = mutual & (1 - best < RATIO**2 * (1 - similarity.max(1)))
    # SIFT reports a spot once for each of its orientations.
    return np.unique(np.hstack([a.points[clear], b.points[partners[clear]]]), axis=0)


def _is_a_view_of_ground(homography: Floats, ties: Floats) -> bool:
    """Ground seen twice is neither mirrored nor squashed, and is more than one object that has a twin."""
    middle = ties[:, :2].mean(0)
    moved = cv2.perspectiveTransform((middle + np.array([[0, 0], [0.01, 0], [0, 0.01]]))[None], homography)[0]
    local = (moved[1:] - moved[0]) / 0.01
    if not np.isfinite(local).all() or np.linalg.det(local) <= 0:
        return False
    most, least = np.linalg.svd(local, compute_uv=False)
    spread = max(cv2.contourArea(cv2.convexHull(np.ascontiguousarray(side))) for side in (ties[:, :2], ties[:, 2:]))
    return bool(most < 5 and least > 0.2 and most < 3 * least and spread > MIN_SPREAD)


def _in_relief(matches: Floats, misfit: Floats) -> Mask:
    """Matches that miss the plane by the same step as their neighbours do, as on trees or a hill."""
    neighbours = KDTree(matches[:, :2]).query(matches[:, :2], 7)[1][:, 1:]
    agreeing = (np.linalg.norm(misfit[neighbours] - misfit[:, None], axis=2) < COHERENT).sum(1)
    return (agreeing >= 3) & (np.linalg.norm(misfit, axis=1) < MAX_PARALLAX)


def match(a: Features, b: Features, *, camera_moved: bool) -> Floats:
    """Rows of x, y in one photo and x, y in the other, in random order. Empty unless the two share ground."""
    if min(len(a.points), len(b.points)) < MIN_TIES:
        return NO_TIES
    matches = _candidates(a, b)
    if camera_moved:  # what stays put is a caption, or dirt on the lens
        matches = matches[np.abs(matches[:, :2] - matches[:, 2:]).max(1) > 0.002]
    if len(matches) < MIN_TIES:
        return NO_TIES
    homography, _ = cv2.findHomography(matches[:, :2], matches[:, 2:], cv2.USAC_FAST, ON_PLANE, maxIters=1500)
    if homography is None:
        return NO_TIES
    misfit = cv2.perspectiveTransform(matches[None, :, :2].copy(), homography)[0] - matches[:, 2:]
    kept = np.linalg.norm(misfit, axis=1) < ON_PLANE
    if kept.sum() < MIN_TIES or not _is_a_view_of_ground(np.asarray(homography, float), matches[kept]):
        return NO_TIES
    raised = _in_relief(matches, misfit) & ~kept
    # On level ground the few coherent misses are look-alikes and things that moved.
    if raised.sum() > 0.2 * kept.sum():
        kept |= raised
    return np.random.default_rng(0).permutation(matches[kept])[:MAX_TIES]
