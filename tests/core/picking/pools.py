"""Pools with made-up predictions. Their texts are random words, so that no two are near copies."""

import random

import numpy as np

from truegain.core.contract import Row

CLASSES = ["economy", "health", "sport", "weather", "art"]
SHARES = [0.45, 0.3, 0.19, 0.04, 0.02]


def text(seed):
    generator = random.Random(seed)
    return " ".join("".join(generator.choices("abcdefghiklmnoprstuw", k=6)) for _ in range(7))


def predicted(text, probabilities, *, classes=CLASSES, **fields):
    answer = dict(zip(classes, map(float, probabilities), strict=False))
    return Row(text=text, **{"prediction": max(answer, key=answer.get), "probabilities": answer} | fields)


def pool_rows(size, seed=0):
    """A calibrated model's answers. `truth` is drawn from them."""
    generator = np.random.default_rng(seed)
    return [
        predicted(text(f"{seed} {n}"), p, truth=CLASSES[generator.choice(5, p=p)], party="AAAB"[n % 4])
        for n, p in enumerate(generator.dirichlet(np.array(SHARES), size))
    ]


def coded_rows(size):
    labels = [name for name, share in zip(CLASSES, SHARES, strict=True) for _ in range(round(share * size))]
    return [Row(text=text(f"coded {n}"), label=label) for n, label in enumerate(labels)]
