"""Choosing which photos to compare, and tying them together. The work grows with the number of photos."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
from scipy.spatial import Delaunay, KDTree

from skysift.core.arrays import Floats
from skysift.core.cache import recall, remember
from skysift.core.errors import UnreadableImageError
from skysift.core.progress import Progress
from skysift.geo.features import Features, features_of, match
from skysift.store.images import ImageRecord

Pair = tuple[int, int]
Ties = dict[Pair, Floats]
"""For two places in a flight, the lower first: rows of x, y in the one photo's pixels and x, y in the other's."""

NEAREST, FOLLOWING = 10, 2
MOVED_M = 3.0
MOST_THREADS = 8


def pairs_in_sequence(count: int) -> set[Pair]:
    """These need no tags, so they still hold where the GPS is missing or wrong."""
    return {(a, b) for a in range(count) for b in range(a + 1, min(a + 1 + FOLLOWING, count))}


def pairs_nearby(points_m: Floats, reach_m: Floats) -> set[Pair]:
    """Each point's nearest, and the edges of a triangulation, which reach the next strip however dense a strip is."""
    known = np.flatnonzero(np.isfinite(points_m).all(1))
    if len(known) < 2:
        return set()
    points = points_m[known]
    nearest = KDTree(points).query(points, min(NEAREST + 1, len(known)))[1]
    edges = [(a, b) for a, row in enumerate(nearest.tolist()) for b in row]
    if len(known) > NEAREST:
        triangles = Delaunay(points, qhull_options="QJ Qbb").simplices.tolist()
        edges += [edge for triangle in triangles for edge in itertools.combinations(triangle, 2)]
    a, b = np.sort(known[np.array(edges)], axis=1).T
    close = (a != b) & (np.linalg.norm(points_m[a] - points_m[b], axis=1) < reach_m[a] + reach_m[b])
    return set(zip(a[close].tolist(), b[close].tolist(), strict=True))


class Matcher:
    """Ties the photos of one flight. Results are kept with each photo, so a stopped run loses nothing."""

    def __init__(self, images: Sequence[ImageRecord], gps_m: Floats, progress: Progress) -> None:
        self._images, self._gps_m, self._progress = images, gps_m, progress
        self._features = lru_cache(maxsize=400)(self._read_features)
        self._tried: set[Pair] = set()
        self.ties: Ties = {}
        self.unreadable: dict[int, str] = {}

    def _read_features(self, place: int) -> Features | None:
        try:
            return features_of(self._images[place])
        except UnreadableImageError as error:
            self.unreadable[place] = str(error)
            return None

    def _tie_to(self, a: int, partners: list[int]) -> Ties:
        image = self._images[a]
        path = image.source.cache and image.source.cache / "ties-1.npz"
        kept = recall(path) or {}
        known, ties = len(kept), Ties()
        for b in partners:
            other = self._images[b]
            if other.fingerprint not in kept and (mine := self._features(a)) and (theirs := self._features(b)):
                moved = bool(np.linalg.norm(self._gps_m[a] - self._gps_m[b]) > MOVED_M)
                kept[other.fingerprint] = match(mine, theirs, camera_moved=moved)
            if len(shares := kept.get(other.fingerprint, ())):
                ties[a, b] = np.multiply(shares, np.repeat([max(one.bounds.size_at(1)) for one in (image, other)], 2))
        if len(kept) > known:
            remember(path, **kept)
        return ties

    def tie(self, pairs: Iterable[Pair]) -> bool:
        """Compare those of these pairs that are new. Returns whether any of them were tied."""
        partners, before = defaultdict[int, list[int]](list), len(self.ties)
        for a, b in sorted(set(pairs) - self._tried):
            if not any(image.problem or image.camera.transform for image in (self._images[a], self._images[b])):
                partners[a].append(b)
                self._tried.add((a, b))
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
        try:
            places = sorted({*partners, *itertools.chain(*partners.values())})
            reading = [pool.submit(lambda place: self._features(place) is None, place) for place in places]
            for read in self._progress.track("Reading photos", reading):
                read.result()
            matching = [pool.submit(self._tie_to, *task) for task in partners.items()]
            for result in self._progress.track("Matching photos", matching):
                self.ties |= result.result()
        finally:
            pool.shutdown(cancel_futures=True)
        return len(self.ties) > before
