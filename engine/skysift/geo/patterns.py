"""Lining up two sets of objects by the pattern that they make. Points are complex: metres east + i north."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from skysift.core.arrays import Floats
from skysift.geo.coverage import Shape
from skysift.geo.layout import Points

FIT_M, FEWEST = 1.0, 3
TURNS_RAD = np.radians(np.arange(-24, 25, 3))
MOST_VOTERS, SHIFTS_A_TURN = 40, 3
Motion = tuple[complex, complex]
"""A factor and a shift."""


def as_rows(points: Points) -> Floats:
    return np.column_stack([points.real, points.imag])


def best_motion(points: Points, targets: Points, stiffness_m2: float = 50) -> Motion:
    """The turn and shift that best take points to their targets. Stiffness keeps a tight bunch from turning far."""
    factor = np.vdot(points - points.mean(), targets - targets.mean()) + stiffness_m2
    factor /= abs(factor)
    return complex(factor), complex(targets.mean() - factor * points.mean())


def _guesses(new: Points, known: Points, limits_m: Floats, pivot: complex) -> list[Motion]:
    """For each small turn, the shifts that most pairs of objects agree on."""
    step = len(new) // MOST_VOTERS + 1
    rows, columns = np.nonzero(np.abs(new[::step, None] - known) < 1.5 * limits_m[::step])
    guesses = list[Motion]()
    for factor in np.exp(1j * TURNS_RAD) if len(rows) >= FEWEST else ():
        shifts = known[columns] - pivot - factor * (new[::step][rows] - pivot)
        votes = KDTree(as_rows(shifts)).query_ball_point(as_rows(shifts), FIT_M, return_length=True)
        for _ in range(SHIFTS_A_TURN):
            if votes.max() >= FEWEST:
                shift = shifts[votes.argmax()]
                guesses.append((factor, shift + pivot - factor * pivot))
                votes[np.abs(shifts - shift) < 1.5 * FIT_M] = 0
    return guesses


def line_up(new: Points, known: Points, limits_m: Floats, seen_ground: Shape) -> Motion | None:
    """A photo's error moves all its objects alike. None unless some motion explains more than it contradicts."""
    pivot, tree = complex(*seen_ground.centroid.coords[0]), KDTree(as_rows(known))
    inner, best, best_score = seen_ground.buffer(-FIT_M), None, 0.5
    for factor, shift in _guesses(new, known, limits_m, pivot):
        for _ in range(2):
            distances_m, partners = tree.query(as_rows(new * factor + shift))
            fitting = distances_m < 1.5 * FIT_M
            turn, step = best_motion(new[fitting] * factor + shift, known[partners[fitting]])
            factor, shift = factor * turn, shift * turn + step
        # In a row of parked cars a shift by one bay fits well too, but leaves known cars in view unseen.
        unseen = shapely.intersects_xy(inner, *as_rows((known - shift) / factor).T)
        unseen[partners[fitting]] = False
        unlikely = (np.angle(factor) / 0.2) ** 2 + (abs(pivot * factor + shift - pivot) / (limits_m.min() / 1.5)) ** 2
        score = (1 - (distances_m[fitting] / (1.5 * FIT_M)) ** 2).sum() - unseen.sum() / 2 - unlikely
        if score > best_score and len(set(partners[fitting].tolist())) >= FEWEST:
            best, best_score = (factor, shift), score
    return best
