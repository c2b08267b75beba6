"""Small prediction files, written out by hand."""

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
