"""Which photos to label next."""

import itertools
from collections.abc import Sequence

import numpy as np

from skysift.core.arrays import Floats, Ints, Mask
from skysift.evaluation.validation_set import planned_validation
from skysift.models.card import Model
from skysift.store import review
from skysift.store.project import Project

EARLY_VALIDATION, EARLY_EVERY, LATER_EVERY = 10, 2, 5
NOVELTY_FLOOR, SEQUENCE_WEIGHT, SIZE_WEIGHT, MOST_COMPARED = 0.02, 1.0, 0.5, 2000


def most_useful(
    project: Project, model: Model, count: int = 50, passed_over: Sequence[int] = ()
) -> list[tuple[int, bool]]:
    """Unfinished photos, the most useful first, each with whether it is for validation.

    Validation photos come in a random order that owes nothing to the model. They take every second turn until
    EARLY_VALIDATION are done, then every fifth.
    """
    ids = np.array(project.images.ids(), int)
    unfinished = np.isin(ids, review.unfinished_photos(project.database))
    done = np.isin(ids, list(project.ground.done_ids())) & ~unfinished
    unfinished &= ~np.isin(ids, passed_over)
    judging = np.isin(ids, list(planned_validation(project)))
    doubt, looks = _doubt_and_looks(ids, review.contents(project.database, model.card.id), len(model.card.classes))
    shuffled = np.random.default_rng(0).permutation(len(ids))
    waiting = {
        True: ids[shuffled[(judging & unfinished)[shuffled]]].tolist()[:count],
        False: ids[_spread(doubt, looks, unfinished & ~judging, done & ~judging, count)].tolist(),
    }
    queue, judged = list[tuple[int, bool]](), int((done & judging).sum())
    for turn in itertools.count(int(done.sum()) + 1):
        if len(queue) == count or not any(waiting.values()):
            break
        for_validation = turn % (EARLY_EVERY if judged < EARLY_VALIDATION else LATER_EVERY) == 0
        for_validation = for_validation if waiting[for_validation] else not for_validation
        queue.append((waiting[for_validation].pop(0), for_validation))
        judged += for_validation
    return queue


def _doubt_and_looks(ids: Ints, contents: Floats, classes: int) -> tuple[Floats, Floats]:
    """A photo's looks are its mix of classes, the size of its objects and its place in the flight."""
    contents = contents[np.isin(contents[:, 0], ids)]
    rows, mix = np.searchsorted(ids, contents[:, 0]), np.zeros((len(ids), classes))
    mix[rows, contents[:, 1].astype(int)] = contents[:, 2]
    total, sizes, doubt = (np.bincount(rows, contents[:, column], len(ids)) for column in (2, 3, 4))
    total = np.maximum(total, 1e-6)
    place = SEQUENCE_WEIGHT * np.linspace(0, 1, len(ids))
    return doubt.astype(float), np.column_stack(
        (np.sqrt(mix / total[:, None]), SIZE_WEIGHT * np.log1p(sizes / total), place)
    )


def _spread(doubt: Floats, looks: Floats, free: Mask, done: Mask, count: int) -> list[int]:
    """Take, each time, the row with the most doubt times distance from all that are done or taken."""
    looks, free, chosen = looks.astype(np.float32), free.copy(), list[int]()
    novelty, squares = np.ones(len(doubt)), (looks**2).sum(1)

    def compare_with(rows: Ints) -> None:
        distances = (squares[:, None] - 2 * looks @ looks[rows].T + squares[rows]).min(1, initial=1)
        np.minimum(novelty, np.sqrt(np.maximum(distances, 0)), out=novelty)

    known = np.flatnonzero(done)
    for rows in np.array_split(known[:: len(known) // MOST_COMPARED + 1], 20):
        compare_with(rows)
    # The root, because a crowded photo teaches more than a sparse one but also takes longer.
    worth = np.sqrt(doubt + 0.1)
    while free.any() and len(chosen) < count:
        chosen.append(row := int(np.where(free, worth * (novelty + NOVELTY_FLOOR), -1).argmax()))
        free[row] = False
        compare_with(np.array([row]))
    return chosen
