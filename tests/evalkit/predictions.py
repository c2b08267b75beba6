"""Small prediction files, written out by hand."""

import numpy as np

from truegain import evalkit
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.labels import LabelDefinition, LabelSet


def label_set(names):
    return LabelSet(labels=[LabelDefinition(name=name) for name in names])


def corpus(records, names=None, name="p.jsonl"):
    """Rows from dictionaries, each with an id and a sentence of its own unless it gives them."""
    rows = [Row(**{"id": f"r{i}", "text": f"Satz {i}", **record}) for i, record in enumerate(records)]
    return Corpus.of(rows, label_set=names and label_set(names), name=name)


def answers(*cells, **fields):
    """Records from (gold, prediction, how many)."""
    return [{"label": gold, "prediction": said, **fields} for gold, said, rows in cells for _ in range(rows)]


def model(right, rows=200, **fields):
    """Records of a model that gets the first `right` rows of each of two classes right."""
    wrong = rows - right
    cells = ("fear", "fear", right), ("fear", "joy", wrong), ("joy", "joy", right), ("joy", "fear", wrong)
    return answers(*cells, **fields)


def effect(baseline, augmented, **options):
    sides = (
        [corpus(each, name="b.jsonl") for each in baseline],
        [corpus(each, name="a.jsonl") for each in augmented],
    )
    return evalkit.effect(*sides, **{"resamples": 2_000, **options})


def simulated(world):
    gold, runs = world.draw(np.random.default_rng(5))
    return gold, runs, [[world.corpus(gold, logits)] for logits in runs]
