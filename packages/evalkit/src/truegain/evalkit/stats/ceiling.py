"""The best answers that a model could give, one a sentence, if it knew every coder's vote."""

import numpy as np

from truegain.core.scores import Floats, Ints, f1

_NOISE = 1e-12


def best_for_macro_f1(votes: Floats, sentence: Ints) -> Ints:
    """For each row of `votes`, an answer such that no change to one `sentence` improves the macro-F1.

    The plurality is not the best: a rare class gains more from a doubtful sentence than a large one loses.
    """
    cast = np.zeros((sentence.max() + 1, votes.shape[1]))
    np.add.at(cast, sentence, votes)
    # Sorted, so that the order of the rows does not matter.
    order = np.lexsort(cast.T)
    return _climb(cast[order])[np.argsort(order)][sentence]


def _climb(cast: Floats) -> Ints:
    """From the plurality, move sentences to other classes for as long as that raises the macro-F1."""
    chosen: Ints = cast.argmax(axis=1)
    weight, actual = cast.sum(axis=1), cast.sum(axis=0)
    every = np.arange(len(cast))
    hits, predicted = (np.bincount(chosen, x, len(actual)) for x in (cast[every, chosen], weight))

    def gains(rows: Ints) -> Floats:
        """What each class adds to the sum of F1 scores by getting each row, over the row's present class."""
        own = chosen[rows, None] == np.arange(len(actual))
        others, said = hits - own * cast[rows], predicted - own * weight[rows, None]
        added = f1(others + cast[rows], said + weight[rows, None], actual) - f1(others, said, actual)
        gained: Floats = added - added[own][:, None]
        return gained

    while (promised := gains(every).max(axis=1)).max() > _NOISE:
        for row in np.argsort(-promised, kind="stable")[: (promised > _NOISE).sum()]:
            if (gain := gains(np.array([row]))[0]).max() > _NOISE:
                for label, sign in ((chosen[row], -1), (gain.argmax(), 1)):
                    hits[label] += sign * cast[row, label]
                    predicted[label] += sign * weight[row]
                chosen[row] = gain.argmax()
    return chosen
