"""Point scores from counts. Leading axes are kept, so one call scores many resamples or thresholds."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def numbered(names: Iterable[Hashable]) -> Ints:
    """Each name as a number, counted from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """`part / whole`, and 0 where `whole` is 0."""
    top, bottom = np.broadcast_arrays(np.asarray(part, dtype=float), np.asarray(whole, dtype=float))
    result: Floats = np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0)
    return result


def f1(hits: ArrayLike, predicted: ArrayLike, actual: ArrayLike) -> Floats:
    """2·TP / (predicted + actual), from 0 to 1; 0 for a class that is neither present nor predicted."""
    return ratio(2 * np.asarray(hits), np.add(predicted, actual))
