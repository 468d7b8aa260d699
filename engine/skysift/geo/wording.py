"""Coordinates, areas and lists of photos, as people read them."""

import itertools
import math
from collections.abc import Sequence

MOST_RUNS = 6


def coordinates(lonlat: Sequence[float]) -> str:
    """Latitude first, as every map's search box takes them."""
    return f"{lonlat[1]:.6f}, {lonlat[0]:.6f}"


def radius(error_m: float) -> str:
    return f"±{math.ceil(error_m)} m" if error_m >= 1 else f"±{error_m:.1f} m"


def area(square_metres: float) -> str:
    return f"{square_metres:,.0f} m²" if square_metres < 10_000 else f"{square_metres / 10_000:,.2f} ha"


def runs(places: Sequence[int], names: Sequence[str], most: int | None = MOST_RUNS) -> str:
    """The names at these places, with neighbours given as ranges."""
    found = [
        [place for _, place in run] for _, run in itertools.groupby(enumerate(places), lambda pair: pair[1] - pair[0])
    ]
    words = [names[run[0]] if len(run) == 1 else f"{names[run[0]]} to {names[run[-1]]}" for run in found]
    return ", ".join(words[:most]) + (" and others" if most and len(words) > most else "")


def scale_bar(longest_m: float) -> tuple[float, str]:
    """The longest round length that fits, and its label."""
    power = 10 ** math.floor(math.log10(longest_m))
    length_m = max(step * power for step in (1, 2, 5) if step * power <= longest_m)
    return length_m, f"{length_m / 1000:g} km" if length_m >= 1000 else f"{length_m:g} m"
