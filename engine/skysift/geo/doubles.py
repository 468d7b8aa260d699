"""Boxes that a detector drew a second time on one object, as it may on a car that a tree half hides."""

import numpy as np
from scipy.spatial import KDTree

from skysift.core.arrays import Ints, Mask
from skysift.geo.joining import best_rows, means
from skysift.geo.registration import Registration
from skysift.geo.sightings import Sightings

NEIGHBOURS = 4
WELL_INSIDE, OUTWEIGHS = 0.8, 2.0


def settle_doubles(
    registration: Registration, sightings: Sightings, numbers: Ints, families: dict[int, int]
) -> tuple[Ints, Mask]:
    """New numbers, and which of the objects are doubles.

    A double is an unreviewed object that stands on the very spot of a like one which more photos show, more surely.
    It is never joined to that one in a photo that has both. Its sightings in other photos are.
    """
    best, at_m = best_rows(numbers, sightings.weights), means(numbers, sightings.in_group_m, sightings.weights)
    seen, support = np.bincount(numbers), np.bincount(numbers, sightings.boxes.scores)
    vouched = np.bincount(numbers, sightings.is_label | (sightings.identities > 0)) > 0
    placed = np.flatnonzero(np.isfinite(at_m[:, 0] + sightings.radii_m[best].sum((1, 2))))
    if len(placed) < 2:
        return numbers, np.zeros(len(best), bool)
    groups = np.array([photo.group for photo in registration.photos])[sightings.places[best]]
    family = np.array([families.get(id_, id_) for id_ in sightings.boxes.class_ids[best].tolist()])
    near = KDTree(at_m[placed]).query(at_m[placed], min(NEIGHBOURS, len(placed)))[1]
    weak, host = np.repeat(placed, near.shape[1]), placed[near.ravel()]
    in_radii = (at_m[weak] - at_m[host])[:, None] @ np.linalg.inv(sightings.radii_m[best[host]])
    doubled = (np.linalg.norm(in_radii, axis=(1, 2)) < WELL_INSIDE) & ~vouched[weak]
    doubled &= (groups[weak] == groups[host]) & (family[weak] == family[host])
    doubled &= (seen[host] > seen[weak]) & (support[host] > OUTWEIGHS * support[weak])
    hosts = dict(zip(weak[doubled].tolist()[::-1], host[doubled].tolist()[::-1], strict=True))
    occupied, settled = set(zip(numbers.tolist(), sightings.places.tolist(), strict=True)), numbers.copy()
    for row in np.flatnonzero(np.isin(numbers, list(hosts))).tolist():
        if (spot := (hosts[numbers[row]], sightings.places[row])) not in occupied:
            occupied.add(spot)
            settled[row] = spot[0]
    kept, renumbered = np.unique(settled, return_inverse=True)
    return renumbered, np.isin(kept, list(hosts))
