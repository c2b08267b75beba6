"""A simulated corpus whose true shares are known, as arrays and as rows."""

from dataclasses import dataclass

import numpy as np

from tests.evalkit.predictions import corpus
from truegain.evalkit.stats.moments import sum_by
from truegain.evalkit.stats.samples import Outputs, Sample

CLASSES = ["calm", "angry", "afraid", "proud"]


@dataclass(frozen=True)
class People:
    truth: np.ndarray
    outputs: np.ndarray
    group: np.ndarray
    speech: np.ndarray

    @classmethod
    def draw(cls, rows=20_000, groups=3, *, bias=0.0, speeches=0.0, seed=0):
        """Shares of about 60, 30, 9 and 1%. `bias` varies the errors by group, `speeches` by speech."""
        random, prior = np.random.default_rng(seed), np.log([0.6, 0.3, 0.09, 0.01])
        speech = np.arange(rows) // 20
        group = speech % groups
        leaning = 0.4 * random.normal(size=(groups, 4))[group]
        leaning += speeches * random.normal(size=(rows // 20, 4))[speech]
        truth = np.eye(4)[(prior + leaning + random.gumbel(size=(rows, 4))).argmax(axis=1)]
        logits = prior + 1.5 * (1.5 * truth + random.normal(size=(rows, 4)))
        outputs = np.exp(logits + bias * random.normal(size=(groups, 4))[group])
        return cls(truth, outputs / outputs.sum(axis=1, keepdims=True), group, speech)

    @property
    def shares(self):
        return sum_by(self.group, self.truth) / np.bincount(self.group)[:, None]

    @property
    def summary(self):
        return Outputs.of(self.outputs, self.group, np.arange(len(self.group)))

    def sample(self, rows, *, unit=None, weight=None, stratum=None):
        ones = np.ones(len(rows))
        return Sample(
            self.truth[rows],
            self.outputs[rows],
            self.group[rows],
            np.arange(len(rows)) if unit is None else unit,
            ones if weight is None else weight,
            np.zeros(len(rows), int) if stratum is None else stratum,
            ones,
        )

    def records(self, rows=None, *, coded=False, **fields):
        return [
            {
                "text": f"Zeile {i}",
                "party": "ABCDEFGH"[self.group[i]],
                "probabilities": dict(zip(CLASSES, self.outputs[i].tolist(), strict=True)),
                **({"label": CLASSES[self.truth[i].argmax()]} if coded else {}),
                **fields,
            }
            for i in (range(len(self.group)) if rows is None else rows)
        ]

    def gold(self, rows, **fields):
        return corpus(self.records(rows, coded=True, **fields), CLASSES, "gold.jsonl")
