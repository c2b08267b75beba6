"""A paired bootstrap of the macro-F1 effect: evalkit against a loop over scikit-learn and against SciPy.

    uv run python -m benchmarks.evalkit_speed [--rows 18000] [--resamples 10000] [--loop 300]

evalkit's time is that of the whole of `effect`: matching rows, finding repeated sentences, and every class.
The peers get aligned integer arrays, and compute the macro effect alone.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import bootstrap
from sklearn.metrics import f1_score

from benchmarks.evalkit_coverage import NAMES, Array, World
from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE
from truegain.core.scores import f1
from truegain.evalkit.inputs.gold import _ties

CLASSES = len(NAMES)


def loop(gold: Array, before: Array, after: Array, resamples: int) -> Array:
    random, effects = np.random.default_rng(0), []
    for _ in range(resamples):
        rows = random.integers(len(gold), size=len(gold))
        scores = [f1_score(gold[rows], said[rows], average="macro") for said in (before, after)]
        effects.append(scores[1] - scores[0])
    return np.asarray(np.quantile(effects, [0.025, 0.975]))


def class_f1(matrices: Array) -> Array:
    return f1(np.diagonal(matrices, axis1=-2, axis2=-1), matrices.sum(axis=-2), matrices.sum(axis=-1))


def with_scipy(gold: Array, before: Array, after: Array, resamples: int) -> Array:
    """A tuned statistic: each row packed into one number, one count a batch, batches that fit the cache."""

    def statistic(codes: Array, axis: int) -> Array:
        batch = np.atleast_2d(codes)
        cells = (batch + CLASSES**3 * np.arange(len(batch))[:, None]).ravel()
        counts = np.bincount(cells, minlength=CLASSES**3 * len(batch)).reshape(-1, *[CLASSES] * 3)
        effects = (class_f1(counts.sum(axis=2)) - class_f1(counts.sum(axis=3))).mean(axis=-1)
        return np.asarray(effects.reshape(codes.shape[:-1]))

    codes = (gold * CLASSES + before) * CLASSES + after
    found = bootstrap(
        (codes,), statistic, n_resamples=resamples, batch=20, vectorized=True, method="percentile", rng=0
    )
    return np.array(found.confidence_interval)


def timed(run: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=18_000)
    parser.add_argument("--resamples", type=int, default=10_000)
    parser.add_argument("--loop", type=int, default=300, help="Resamples that the loop is timed on.")
    arguments = parser.parse_args()
    world, resamples = World(rows=arguments.rows), arguments.resamples
    gold, runs = world.draw(np.random.default_rng(0))
    texts = [row.text for row in Corpus.load(SAMPLE).rows]
    corpora = [world.corpus(gold, logits) for logits in runs]
    for corpus in corpora:
        corpus.rows[:] = [
            row.replace(text=f"{texts[int(row.id) % len(texts)]} {row.id}") for row in corpus.rows
        ]
    labels = gold.argmax(axis=1), runs[0].argmax(axis=1), runs[1].argmax(axis=1)

    def ours(*, again: bool = False) -> Any:
        if not again:
            _ties.cache_clear()
        baseline, augmented = map(replace, corpora)
        return evalkit.effect([baseline], [augmented], resamples=resamples).macro.true_interval

    looped, interval = timed(lambda: loop(*labels, arguments.loop), 1)
    results = {
        "evalkit.effect": timed(ours, 5),
        "the same rows again": timed(lambda: ours(again=True), 5),
        "scipy.stats.bootstrap": timed(lambda: with_scipy(*labels, resamples), 3),
        f"scikit-learn, scaled from {arguments.loop:,}": (looped * resamples / arguments.loop, interval),
    }
    for name, (seconds, (low, high)) in results.items():
        ratio = seconds / results["evalkit.effect"][0]
        print(f"{name:34} {seconds:8.3f} s {ratio:7.1f}x   interval {low:+.4f} to {high:+.4f}")


if __name__ == "__main__":
    main()
