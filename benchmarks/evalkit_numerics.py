"""evalkit's own point scores against scikit-learn's, in processor time, the import included.

uv run python -m benchmarks.evalkit_numerics
"""

import importlib
import time
from collections.abc import Callable

import numpy as np

from truegain.core.gold import GoldMatrix
from truegain.evalkit.stats.counts import confusion_matrix
from truegain.evalkit.stats.ranking import Curve

ROWS, CLASSES = 18_000, 9


def milliseconds(work: Callable[[], object], repeats: int = 3) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return 1000 * (time.process_time() - start) / repeats


def main() -> None:
    random = np.random.default_rng(0)
    labels, said = random.integers(CLASSES, size=(2, ROWS))
    gold, chosen = GoldMatrix(np.eye(CLASSES)[labels], np.ones(ROWS)), np.eye(CLASSES)[said]
    columns = list(zip(gold.positive.T, random.random((CLASSES, ROWS)), strict=True))
    importing = milliseconds(lambda: importlib.import_module("sklearn.metrics"), repeats=1)
    print(f"Importing sklearn.metrics: {importing:.0f} ms")
    from sklearn import metrics

    pairs = {
        "Macro-F1": (lambda: gold.macro_f1(chosen), lambda: metrics.f1_score(labels, said, average="macro")),
        "Confusion matrix": (
            lambda: confusion_matrix(gold, chosen),
            lambda: metrics.confusion_matrix(labels, said),
        ),
        "ROC AUC": (
            lambda: [Curve.of(own, gold.weight, p).roc_auc for own, p in columns],
            lambda: [metrics.roc_auc_score(own, p) for own, p in columns],
        ),
        "Average precision": (
            lambda: [Curve.of(own, gold.weight, p).average_precision for own, p in columns],
            lambda: [metrics.average_precision_score(own, p) for own, p in columns],
        ),
    }
    for name, (ours, theirs) in pairs.items():
        print(f"{name}: {milliseconds(ours):.1f} ms, scikit-learn {milliseconds(theirs):.1f} ms")


if __name__ == "__main__":
    main()
