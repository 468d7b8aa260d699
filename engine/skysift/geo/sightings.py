"""Every box of a flight, with its place on the ground."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skysift.core.arrays import Floats, Ints, Mask
from skysift.core.boxes import Boxes
from skysift.core.overlap import overlapping_pairs
from skysift.geo.evidence import Evidence
from skysift.geo.placement import Located, Placement, box_axes_m
from skysift.geo.registration import Registration

EDGE_SHARE = 0.003
SAME_BOX_IOU = 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Sightings:
    """Parallel arrays, in the order of the flight's photos. `boxes.ids` are of labels or of suggestions."""

    places: Ints
    image_ids: Ints
    boxes: Boxes
    is_label: Mask
    is_cut: Mask
    """By the edge of its photo."""
    located: Located
    in_group_m: Floats
    radii_m: Floats
    """Half the box's width and half its height, as two vectors on the ground."""
    identities: Ints
    """The operator's number for its object, or 0."""
    identity_ids: Ints

    def __len__(self) -> int:
        return len(self.places)

    @property
    def weights(self) -> Floats:
        """How far each is to be believed about its object's class and place."""
        return self.boxes.scores * np.where(self.is_label, 1000, 1) * np.where(self.is_cut, 0.02, 1)


def _identities(boxes: Boxes, said: Boxes | None) -> Ints:
    """For each box, the number and the row id of the operator's word on it. It holds for the box at that place."""
    found = np.zeros((len(boxes), 2), int)
    if said and len(boxes):
        mine, theirs, overlap = overlapping_pairs(boxes.xyxy, said.xyxy, SAME_BOX_IOU)
        taken = set[int]()
        for pair in np.lexsort((-said.ids[theirs], -overlap)):
            number = said.class_ids[theirs[pair]]
            if not found[mine[pair], 0] and number not in taken:
                found[mine[pair]] = number, said.ids[theirs[pair]]
                taken.add(number)
    return found


def _in_group(photo: Placement, boxes: Boxes) -> tuple[Floats, Floats]:
    if not photo.in_group:
        return np.full((len(boxes), 2), np.nan), np.full((len(boxes), 2, 2), np.nan)
    return photo.in_group.to_ground(boxes.centres_px), box_axes_m(photo.in_group, boxes.xyxy) / 2


def gather_sightings(registration: Registration, evidence: Evidence) -> Sightings:
    rows, nothing = list[tuple[Boxes, Located, tuple[Any, ...]]](), Boxes.of()
    for place, photo in enumerate(registration.photos):
        image = photo.image
        labels = evidence.labels.get(image.id, nothing).objects
        boxes = Boxes.join([labels, evidence.suggestions.get(image.id, nothing)])
        if len(boxes) or not rows:
            inner = image.bounds.grown(-max(2, round(min(EDGE_SHARE * image.bounds.width, 12))))
            is_cut = (inner.clip(boxes.xyxy) != boxes.xyxy).any(1)
            keys = np.full((len(boxes), 2), (place, image.id))
            said = _identities(boxes, evidence.identities.get(image.id))
            arrays = keys, np.arange(len(boxes)) < len(labels), is_cut, *_in_group(photo, boxes), said
            rows.append((boxes, photo.locate(boxes.xyxy), arrays))
    parts = zip(*(row[2] for row in rows), strict=True)
    keys, is_label, is_cut, in_group_m, radii_m, said = map(np.concatenate, parts)
    boxes, located = Boxes.join(row[0] for row in rows), Located.join([row[1] for row in rows])
    return Sightings(
        keys[:, 0], keys[:, 1], boxes, is_label, is_cut, located, in_group_m, radii_m, said[:, 0], said[:, 1]
    )
