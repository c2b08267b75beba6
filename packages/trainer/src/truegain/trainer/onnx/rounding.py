"""Rounding a matrix of weights to int8, with as little change to its products as can be had."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky

Floats = NDArray[np.float32]

TINY = 1e-12
# Without VNNI, x86 adds each two neighbouring products of a byte and a weight in 16 bits. 255 × 128 fits.
PAIR_LIMIT = 128
_LIMIT = 127
# The share of the mean variance that every channel is given, since only a few texts were seen.
_DAMPING = 0.2
_BLOCK = 64


def round_weights(weight: Floats, inputs: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Codes, and a scale a column, such that `inputs @ codes * scales` is close to `inputs @ weight`.

    The rows are rounded one by one, the busiest first, and each makes up for the errors of those before it
    (GPTQ, Frantar et al. 2023). No two neighbours add up to more than `PAIR_LIMIT`, so no processor's sums
    overflow. That keeps more precision than 7-bit weights do, because only neighbours of one sign add up.
    """
    even = np.pad(weight, [(0, len(weight) % 2), (0, 0)])
    peak = np.maximum(np.abs(even[0::2] + even[1::2]).max(axis=0), np.abs(weight).max(axis=0))
    scales: Floats = peak / _LIMIT + TINY
    order = np.argsort(np.square(inputs).sum(axis=0), kind="stable")
    feedback = _feedback(inputs[:, order])
    exact = weight[order] / scales
    codes, errors = np.zeros_like(even), np.zeros_like(exact)
    for end in range(len(order), 0, -_BLOCK):
        start = max(0, end - _BLOCK)
        wanted = exact[start:end] + feedback[start:end, end:] @ errors[end:]
        for place in reversed(range(start, end)):
            row = order[place]
            value = np.rint(wanted[place - start] + feedback[place, place:end] @ errors[place:end])
            neighbour = codes[row ^ 1]
            highest = np.minimum(_LIMIT, PAIR_LIMIT - neighbour)
            lowest = np.maximum(-_LIMIT, -PAIR_LIMIT - neighbour)
            codes[row] = np.maximum(np.minimum(value, highest), lowest)
            errors[place] = exact[place] - codes[row]
    return codes[: len(weight)].astype(np.int8), scales


def _feedback(inputs: Floats) -> Floats:
    """Row `i` says how much of each later row's error is to be added to weight row `i`."""
    moments = inputs.T @ inputs
    moments[np.diag_indices_from(moments)] += _DAMPING * moments.diagonal().mean() + TINY
    upper = cholesky(moments, overwrite_a=True, check_finite=False)
    feedback: Floats = np.ascontiguousarray(upper / upper.diagonal()[:, None])
    return feedback
