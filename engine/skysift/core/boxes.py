"""Boxes as parallel arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skysift.core.arrays import Floats, Ints, Mask

IGNORE = -1
"""The class id of an ignore region."""


class Occlusion(IntEnum):
    UNKNOWN = -1
    NONE = 0
    PARTIAL = 1
    HEAVY = 2


@dataclass(frozen=True, slots=True, eq=False)
class Boxes:
    """Float x1, y1, x2, y2 on pixel edges. `ids` are database rows, or 0 for boxes that are not stored."""

    xyxy: Floats
    class_ids: Ints
    scores: Floats
    occlusion: Ints
    ids: Ints

    @classmethod
    def of(
        cls,
        xyxy: ArrayLike = (),
        class_ids: ArrayLike = 0,
        scores: ArrayLike = 1.0,
        occlusion: ArrayLike = Occlusion.UNKNOWN,
        ids: ArrayLike = 0,
    ) -> Boxes:
        """Make boxes from anything array-like; a single value stands for every box."""
        corners = np.array(xyxy, np.float64).reshape(-1, 4)

        def column(values: ArrayLike, dtype: type) -> Any:
            return np.broadcast_to(values, len(corners)).astype(dtype)

        return cls(
            corners,
            column(class_ids, np.int64),
            column(scores, np.float64),
            column(occlusion, np.int8),
            column(ids, np.int64),
        )

    @classmethod
    def join(cls, parts: Iterable[Boxes]) -> Boxes:
        every = [cls.of(), *parts]
        return cls(*(np.concatenate([getattr(part, field.name) for part in every]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, index: Ints | Mask | slice | list[int]) -> Boxes:
        columns = (getattr(self, field.name) for field in fields(self))
        if isinstance(index, np.ndarray) and index.dtype.kind == "i":  # several times faster on rows of corners
            return Boxes(*(column.take(index, axis=0) for column in columns))
        return Boxes(*(column[index] for column in columns))

    @property
    def centres_px(self) -> Floats:
        return centres(self.xyxy)

    @property
    def sizes_px(self) -> Floats:
        return self.xyxy[:, 2:] - self.xyxy[:, :2]

    @property
    def areas_px(self) -> Floats:
        return areas(self.xyxy)

    @property
    def objects(self) -> Boxes:
        return self[self.class_ids != IGNORE]

    @property
    def ignore_regions(self) -> Boxes:
        return self[self.class_ids == IGNORE]


@dataclass(frozen=True, slots=True, eq=False)
class Detections:
    """What a model saw: a box an object, with a score for each of the model's own classes."""

    xyxy: Floats
    class_scores: Floats

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, index: Ints | Mask | slice) -> Detections:
        return Detections(self.xyxy[index], self.class_scores[index])

    @property
    def scores(self) -> Floats:
        return np.asarray(self.class_scores.max(1))

    def boxes(self, min_score: float = 0.0, *, runners_up: bool = False, class_map: Ints | None = None) -> Boxes:
        """A row an object or, with `runners_up`, a row for each class that scores enough.

        Class ids are the model's class indices unless `class_map` gives a project class for each; there, a
        negative id drops the class, and classes that share an id give one row with the best of their scores.
        """
        scores, ids = self.class_scores, np.arange(self.class_scores.shape[1])
        if not runners_up:
            scores = np.where(ids == scores.argmax(1)[:, None], scores, 0)
        if class_map is not None:
            ids = np.unique(class_map[class_map >= 0])
            scores = np.reshape([scores[:, class_map == id_].max(1) for id_ in ids], (len(ids), len(self))).T
        rows, columns = np.nonzero((scores >= min_score) & (scores > 0))
        return Boxes.of(self.xyxy[rows], ids[columns], scores[rows, columns])


def centres(xyxy: Floats) -> Floats:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def areas(xyxy: Floats) -> Floats:
    return (xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1])
