"""L-BFGS (Nocedal 1980) in float32. SciPy's spends longer on its own vectors than a head does on its loss."""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import saxpy

Vector = NDArray[np.float32]

_MEMORY = 5
_MOST_ITERATIONS = 500
_MOST_HALVINGS = 20
_SUFFICIENT_DECREASE = 1e-4


def minimum(
    cost: Callable[[Vector], tuple[float, Vector]], point: Vector, tolerance: float
) -> tuple[Vector, float]:
    """The least point of a convex function whose curvature is about 1, and its value there.

    Args:
        cost: The value and the gradient at a point.
        point: Where to start.
        tolerance: Iterations end once two in a row gain less than this share of the value.
    """
    value, gradient = cost(point)
    history: deque[tuple[Vector, Vector, float]] = deque(maxlen=_MEMORY)
    last_gain = np.inf
    for _ in range(_MOST_ITERATIONS):
        move = _direction(gradient, history)
        for _ in range(_MOST_HALVINGS):
            new_value, new_gradient = cost(new_point := point + move)
            slope = float(move @ gradient)
            if new_value <= value + _SUFFICIENT_DECREASE * slope:
                break
            # To the minimum of the parabola through both values, but by half at least.
            move *= np.float32(np.fmin(0.5, max(0.02, -slope / (2 * (new_value - value - slope)))))
        else:
            break
        change, gain = new_gradient - gradient, value - new_value
        if (curvature := float(move @ change)) > 0:
            history.append((move, change, curvature))
        point, value, gradient = new_point, new_value, new_gradient
        if max(gain, last_gain) <= tolerance * value:
            break
        last_gain = gain
    return point, value


def _direction(gradient: Vector, history: deque[tuple[Vector, Vector, float]]) -> Vector:
    """The two-loop recursion."""
    direction, shares = -gradient, []
    for move, change, curvature in reversed(history):
        shares.append(float(move @ direction) / curvature)
        direction = saxpy(change, direction, a=-shares[-1])
    if history:
        _, change, curvature = history[-1]
        direction *= np.float32(curvature / float(change @ change))
    for move, change, curvature in history:
        direction = saxpy(move, direction, a=shares.pop() - float(change @ direction) / curvature)
    return direction
