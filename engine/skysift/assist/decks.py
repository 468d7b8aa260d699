"""Sets of boxes from across the project that are decided many at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from skysift.assist.doubts import Kind, find_doubts
from skysift.assist.second_boxes import first_boxes
from skysift.core.arrays import Floats, Ints, Mask
from skysift.core.boxes import Boxes
from skysift.core.overlap import overlapping_pairs
from skysift.core.progress import Progress
from skysift.models.card import Model
from skysift.store import review
from skysift.store.project import Project
from skysift.store.settling import SAME_CLASS_IOU

SETTLED = -2


class Deck(ABC):
    """A row a crop. The rows are fixed when it is made; `classes_now` says what has become of them.

    Each decision is one undo step.
    """

    def __init__(self, project: Project, image_ids: Ints, boxes: Boxes) -> None:
        self.project, self.image_ids, self.boxes = project, image_ids, boxes
        self.first_boxes: dict[int, Floats] = {}
        """For the rows that are probably a second box on an object, the box that it has already."""

    @property
    def sections(self) -> Ints:
        """Rows with the same value belong together. By default: the classes in order, then their second boxes."""
        ids = [known.id for known in self.project.classes.all()]
        places = np.zeros(max([*ids, int(self.boxes.class_ids.max(initial=0))]) + 1, int)
        places[ids] = range(len(ids))
        sections: Ints = places[self.boxes.class_ids]
        sections[list(self.first_boxes)] += len(ids)
        return sections

    @abstractmethod
    def accept(self, rows: Ints, class_id: int | None = None) -> None: ...

    @abstractmethod
    def reject(self, rows: Ints) -> None: ...

    @abstractmethod
    def classes_now(self, rows: Ints) -> Ints:
        """Each row's class, or SETTLED where there is nothing left to decide."""


class SuggestionDeck(Deck):
    """Undecided suggestions.

    `objects` gives suggestions' ids and a number for each that the sightings of one object share. The best sighting
    then stands for the others, which take its decision and its class.
    """

    def __init__(
        self, project: Project, model_ids: Sequence[str], min_score: float, objects: tuple[Ints, Ints] | None = None
    ) -> None:
        image_ids, found = project.suggestions.everywhere(model_ids, min_score)
        order = np.argsort(-found.scores, kind="stable")
        image_ids, found = image_ids[order], found[order]
        numbers = -found.ids
        if objects:
            _, mine, theirs = np.intersect1d(found.ids, objects[0], return_indices=True)
            numbers[mine] = np.unique(objects[1][theirs], return_inverse=True)[1]
        _, best, self._rows, self.sightings = np.unique(numbers, True, True, True)
        self._found, self._found_in = found, image_ids
        super().__init__(project, image_ids[best], found[best])
        firsts = first_boxes(project, image_ids, found)
        self.first_boxes = {int(self._rows[own]): xyxy for own, xyxy in firsts.items() if best[self._rows[own]] == own}

    def _sightings_of(self, rows: Ints) -> Ints:
        return self._found.ids[np.isin(self._rows, rows)]

    def accept(self, rows: Ints, class_id: int | None = None) -> None:
        own_ids = self.boxes.class_ids[rows]
        with self.project.edit("Accept suggestions"):
            # A class at a time, because the look-alikes of each class belong to a model of their own.
            for own_id in np.unique(own_ids).tolist():
                sightings = np.flatnonzero(np.isin(self._rows, rows[own_ids == own_id]))
                ids, repeats = self._found.ids[sightings], self._repeats(sightings, class_id or own_id)
                self.project.suggestions.accept(ids[~repeats], class_id or own_id)
                self.project.suggestions.reject(ids[repeats])

    def _repeats(self, sightings: Ints, class_id: int) -> Mask:
        """Those that, given another class, would repeat a label of it. A crop does not show that the label is there."""
        repeats, changing = np.zeros(len(sightings), bool), self._found.class_ids[sightings] != class_id
        image_ids = self._found_in[sightings]
        for image_id, labels in self.project.labels.by_image(image_ids[changing]).items():
            here = np.flatnonzero(changing & (image_ids == image_id))
            known = labels.xyxy[labels.class_ids == class_id]
            repeats[here[overlapping_pairs(self._found.xyxy[sightings[here]], known, SAME_CLASS_IOU)[0]]] = True
        return repeats

    def reject(self, rows: Ints) -> None:
        self.project.suggestions.reject(self._sightings_of(rows))

    def classes_now(self, rows: Ints) -> Ints:
        pending = review.still_pending(self.project.database, self._sightings_of(rows))
        return np.where(
            np.isin(rows, self._rows[np.isin(self._found.ids, pending)]), self.boxes.class_ids[rows], SETTLED
        )


class LabelDeck(Deck):
    """Labelled objects. Accepting leaves one as it is, unless a class is given; rejecting deletes it."""

    def __init__(self, project: Project) -> None:
        super().__init__(project, *review.labels_of(project.database))

    def accept(self, rows: Ints, class_id: int | None = None) -> None:
        if class_id:
            self.project.labels.reclass(self.boxes.ids[rows], class_id)

    def reject(self, rows: Ints) -> None:
        self.project.labels.delete(self.boxes.ids[rows])

    def classes_now(self, rows: Ints) -> Ints:
        alive = review.labels_of(self.project.database, ids=self.boxes.ids[rows])[1]
        classes = dict(zip(alive.ids.tolist(), alive.class_ids.tolist(), strict=True))
        return np.array([classes.get(id_, SETTLED) for id_ in self.boxes.ids[rows].tolist()], int)


class DoubtDeck(Deck):
    """Doubtful labels. Accepting makes the mend; rejecting leaves the labels as they are and drops the doubt."""

    def __init__(self, project: Project, model: Model, *, progress: Progress | None = None) -> None:
        self._model, self.doubts = model, find_doubts(project, model, progress=progress)
        names = "xyxy", "class_id", "strength", "id", "image_id"
        xyxy, class_ids, strengths, ids, image_ids = ([getattr(d, name) for d in self.doubts] for name in names)
        self._kinds = np.array([doubt.kind for doubt in self.doubts], str)
        super().__init__(project, np.array(image_ids, int), Boxes.of(xyxy, class_ids, strengths, ids=ids))

    @property
    def sections(self) -> Ints:
        return np.array([list(Kind).index(doubt.kind) for doubt in self.doubts], int)

    def accept(self, rows: Ints, class_id: int | None = None) -> None:
        """With a class, a miss is added as that class, and any other label is given it and otherwise left alone."""
        labels = self.project.labels
        with self.project.edit("Mend labels"):
            for doubt in (self.doubts[row] for row in rows):
                if doubt.kind is Kind.MISS:
                    self.project.suggestions.accept([doubt.id], class_id)
                elif better_id := class_id or doubt.other_class_id:
                    labels.reclass([doubt.id], better_id)
                elif doubt.kind is Kind.DUPLICATE:
                    labels.delete([doubt.id])
                elif doubt.other_xyxy is not None:
                    labels.reshape([doubt.id], doubt.other_xyxy)
            if class_id:
                self.reject(rows[self._kinds[rows] != Kind.MISS])

    def reject(self, rows: Ints) -> None:
        ids, missed = self.boxes.ids[rows], self._kinds[rows] == Kind.MISS
        with self.project.edit("Keep labels as they are"):
            self.project.suggestions.reject(ids[missed])
            review.dismiss_doubts(self.project.database, ids[~missed], self._kinds[rows][~missed].tolist())

    def classes_now(self, rows: Ints) -> Ints:
        standing = {(d.id, d.kind) for d in find_doubts(self.project, self._model, set(self.image_ids[rows].tolist()))}
        doubts = (self.doubts[row] for row in rows)
        return np.array([d.class_id if (d.id, d.kind) in standing else SETTLED for d in doubts], int)
