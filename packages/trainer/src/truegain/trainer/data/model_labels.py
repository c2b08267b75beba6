"""Rows whose targets are a model's probabilities: relabelling, filtering and distillation all use these."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.gold import label_matrix
from truegain.core.scores import Floats, ratio
from truegain.core.text.keys import match_key, signs
from truegain.trainer.data.selection import TrainingData
from truegain.trainer.folder.seen import Seen


def as_rows(data: TrainingData) -> list[Row]:
    """The training sentences without their labels, for a model to answer."""
    pairs = zip(data.texts, data.synthetic, strict=True)
    return [Row(text=text, origin="synthetic" if synthetic else "original") for text, synthetic in pairs]


def with_model_labels(
    data: TrainingData, rows: Sequence[Row], corpus: Corpus, *, own_share: float
) -> TrainingData:
    """Teach the `probabilities` of `rows`.

    Args:
        data: What is taught so far.
        rows: Rows that a model has answered. One that is no sentence of `data` is added, unless it leaks.
        corpus: The split corpus that `data` came from.
        own_share: For a sentence of `data`, the share of its target that stays its own label or votes.
    """
    places = {_sentence(row): place for place, row in enumerate(as_rows(data))}
    known = {places[_sentence(row)]: row for row in rows if _sentence(row) in places}
    offered = list({_sentence(row): row for row in rows if _sentence(row) not in places}.values())
    found = corpus.guard.audit(offered)
    new, count = found.clean(offered), len(data.texts)

    own = data.targets[list(known)].toarray()
    blended = own_share * own + (1 - own_share) * _probabilities(list(known.values()), data.labels)
    answers = np.vstack([_probabilities(new, data.labels), blended])
    if not data.multi_label:
        answers = ratio(answers, answers.sum(axis=1, keepdims=True))
    stacked = vstack([data.targets, csr_array(answers, dtype=np.float32)], format="csr")
    order = np.arange(count + len(new))
    order[list(known)] = len(order) + np.arange(len(known))
    return replace(
        data,
        texts=data.texts + [row.text for row in new],
        targets=stacked[order],
        weights=np.pad(data.weights, (0, len(new)), mode="mean"),
        repeats=np.pad(data.repeats, (0, len(new)), constant_values=1),
        synthetic=np.append(data.synthetic, np.array([row.origin == "synthetic" for row in new], dtype=bool)),
        seen=data.seen.after(Seen.of(found.check, train=new)),
        dropped=dict(Counter(data.dropped) + Counter(leaking=len(offered) - len(new))),
    )


def without_doubted(data: TrainingData, chosen: NDArray[np.bool_]) -> TrainingData:
    """Leave out each synthetic sentence whose label is not among those `chosen` for it by a teacher."""
    own, kept = data.targets[data.synthetic].toarray() > 0, ~data.synthetic
    # A teacher cannot judge a label that it was never taught.
    unknown = data.targets[~data.synthetic].sum(axis=0) == 0
    kept[data.synthetic] = ((chosen | unknown) & own).any(axis=1) | ~(chosen | own).any(axis=1)
    return replace(
        data,
        texts=list(compress(data.texts, kept)),
        targets=data.targets[kept],
        weights=data.weights[kept],
        repeats=data.repeats[kept],
        synthetic=data.synthetic[kept],
        dropped=dict(Counter(data.dropped) + Counter(doubted=int((~kept).sum()))),
    )


def _sentence(row: Row) -> tuple[str, str, str]:
    return match_key(row.text), signs(row.text), row.origin


def _probabilities(rows: Sequence[Row], labels: list[str]) -> Floats:
    columns = {label: column for column, label in enumerate(labels)}
    return label_matrix([row.probabilities or {} for row in rows], columns, len(labels))
