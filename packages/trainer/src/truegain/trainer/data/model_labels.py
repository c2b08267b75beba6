"""Rows whose targets are a model's probabilities: LLM labels, self-training, relabelling, distillation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.gold import label_matrix
from truegain.core.groups import group_values
from truegain.core.rows.frame import from_rows
from truegain.core.scores import Floats, ratio
from truegain.core.text.keys import match_key, signs
from truegain.trainer.data.selection import TrainingData, known_labels
from truegain.trainer.folder.seen import Seen

SentenceKey = tuple[str, str, str]


def as_rows(data: TrainingData) -> list[Row]:
    """The training sentences without their labels, for a model to answer."""
    pairs = zip(data.texts, data.synthetic, strict=True)
    return [Row(text=text, origin="synthetic" if synthetic else "original") for text, synthetic in pairs]


def with_model_labels(
    data: TrainingData, rows: Sequence[Row], corpus: Corpus, *, own_share: float
) -> TrainingData:
    """Teach the `probabilities` of `rows`. Several answers to one sentence are averaged.

    Args:
        data: What is taught so far.
        rows: Rows that a model has answered. One that is no sentence of `data` is added, unless it leaks.
        corpus: The split corpus that `data` came from.
        own_share: For a sentence of `data`, the share of its target that stays its own label or votes.
    """
    places = {sentence_key(row): place for place, row in enumerate(as_rows(data))}
    if rows and any(row.group for row in corpus.human):
        groups = group_values(from_rows(rows), like=corpus.frame)
        rows = [row.replace(group=group) for row, group in zip(rows, groups, strict=True)]
    by_sentence: dict[SentenceKey, list[Row]] = defaultdict(list)
    for row in rows:
        by_sentence[sentence_key(row)].append(row)
    known = {places[key]: same for key, same in by_sentence.items() if key in places}
    offered = [row for row in rows if sentence_key(row) not in places]
    found = corpus.guard.audit(offered)
    # The corpus may know a sentence's group or source where the answers do not.
    pairs = chain(
        zip(offered, found.leaks, strict=True), zip(corpus.training, corpus.audit.leaks, strict=True)
    )
    leaking = {sentence_key(row) for row, leak in pairs if leak}.difference(places)
    new = [same for key, same in by_sentence.items() if key not in places and key not in leaking]

    added = _mean_answers(new, data)
    own = data.targets[list(known)].toarray()
    share = own_share * known_labels(own, data.partial[list(known)])
    blended = share * own + (1 - share) * _mean_answers(list(known.values()), data)
    stacked = vstack([data.targets, csr_array(np.vstack([added, blended]), dtype=np.float32)], format="csr")
    order = np.arange(len(data.texts) + len(new))
    order[list(known)] = len(order) + np.arange(len(known))
    weights = np.append(data.weights, _weights(new, added, data))
    taught = list(chain.from_iterable(new))
    models = {row.predicted_by for row in chain(taught, *known.values()) if row.predicted_by}
    return replace(
        data,
        texts=data.texts + [same[0].text for same in new],
        targets=stacked[order],
        weights=(weights / weights.max()).astype(np.float32),
        repeats=np.pad(data.repeats, (0, len(new)), constant_values=1),
        synthetic=np.append(data.synthetic, np.array([same[0].origin == "synthetic" for same in new], bool)),
        model_labelled=np.pad(data.model_labelled, (0, len(new)), constant_values=True),
        seen=data.seen.after(Seen.of(found.check, train=taught)),
        dropped=dict(Counter(data.dropped) + Counter(leaking=len(offered) - len(taught))),
        answers=replace(
            data.answers,
            models=sorted(models.union(data.answers.models)),
            combined=data.answers.combined + int(data.coded[list(known)].sum()),
        ),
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
        model_labelled=data.model_labelled[kept],
        dropped=dict(Counter(data.dropped) + Counter(doubted=int((~kept).sum()))),
    )


def sentence_key(row: Row) -> SentenceKey:
    """What the rows of one sentence share."""
    return match_key(row.text), signs(row.text), row.origin


def _mean_answers(sentences: Sequence[Sequence[Row]], data: TrainingData) -> Floats:
    """A row for each sentence: the mean of its rows' probabilities."""
    columns = {label: column for column, label in enumerate(data.labels)}
    answers = label_matrix([row.probabilities or {} for row in chain(*sentences)], columns, len(columns))
    if not data.multi_label:
        answers = ratio(answers, answers.sum(axis=1, keepdims=True))
    sizes = np.array([len(rows) for rows in sentences], np.intp)
    return np.add.reduceat(answers, np.cumsum(sizes) - sizes) / sizes[:, None]


def _weights(sentences: Sequence[Sequence[Row]], targets: Floats, data: TrainingData) -> Floats:
    """A model-labelled sentence counts as much as an average one, times its rows' `weight`."""
    peers = data.coded if data.coded.any() else ~data.coded
    own = np.array([max(row.weight for row in rows) for rows in sentences])
    if (data.class_weights != 1).any():
        factors = np.where(data.class_weights > 0, data.class_weights, data.class_weights.max())
        own = own * (targets @ factors) / (data.targets[peers] @ factors).mean()
    return np.asarray(own * float(data.weights[peers].mean()))
