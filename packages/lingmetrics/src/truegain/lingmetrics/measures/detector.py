"""How well a linear classifier tells synthetic from human sentences, and by what."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from truegain.core.rows.units import generation_unit
from truegain.lingmetrics.measures.repetition import LISTED, examples
from truegain.lingmetrics.parsing.corpora import ParsedCorpora
from truegain.lingmetrics.parsing.terms import Floats, Integers
from truegain.lingmetrics.reference.ranges import MIN_SAMPLE, MeanDifference

MAX_SAMPLE = 3000
FOLDS = 5


@dataclass(frozen=True)
class Giveaway:
    """A feature that the detector leans on, with the share of each side's sentences that have it."""

    kind: str
    feature: str
    points_to: str
    synthetic_share: float
    human_share: float
    example: str


def auc(negatives: Floats, positives: Floats) -> float:
    """The chance that a positive outscores a negative, ties counting half: 0.5 is guessing, 1 is perfect."""
    ordered = np.sort(negatives)
    below = ordered.searchsorted(positives) + ordered.searchsorted(positives, side="right")
    return float(below.mean()) / (2 * len(negatives))


class Detector:
    """Ridge regression on the TF-IDF of words, openings and POS n-grams, in two samples of equal size."""

    def __init__(self, corpora: ParsedCorpora, first: Integers, second: Integers) -> None:
        self._corpora, self._texts = corpora, np.concatenate([first, second])
        self._targets = np.repeat([-1.0, 1.0], len(first))
        forms = corpora.parses.form.select(self._texts)
        self._kinds = {
            "word": forms,
            "word pair": forms.ngrams(2),
            "opening": corpora.terms["openings"].select(self._texts),
            "POS bigram": corpora.terms["bigram"].select(self._texts),
            "POS trigram": corpora.terms["trigram"].select(self._texts),
        }
        held = sparse.hstack([terms.presence() for terms in self._kinds.values()], format="csr")
        holders = held.sum(axis=0)
        self._columns = np.flatnonzero(holders > 1)
        self._held = held[:, self._columns]
        weighted = self._held @ sparse.diags_array(1 + np.log(len(self._texts) / holders[self._columns]))
        lengths = np.sqrt(weighted.power(2).sum(axis=1)).clip(1e-9)
        self._features = sparse.diags_array(1 / lengths) @ weighted

    def scores(self, random: np.random.Generator) -> Floats:
        """Each sentence's score from a model that saw no row of its family. Each sample is one row."""
        families, family = np.unique(self._corpora.once(_families)[self._texts], return_inverse=True)
        # With too few requests to fill the folds, each row is a family of its own.
        if len(np.unique(family[self._targets > 0])) < 2 * FOLDS:
            families = family = np.arange(len(self._texts))
        folds = random.permutation(len(families))[family] % FOLDS
        scores = np.zeros(len(self._texts))
        for fold in range(FOLDS):
            held_out = folds == fold
            scores[held_out] = self._features[held_out] @ self._weights(np.flatnonzero(~held_out))
        return scores.reshape(2, -1)

    def giveaways(self) -> list[Giveaway]:
        """The features that add most to the gap between the two samples' mean scores, in each direction."""
        weights = self._weights(np.arange(len(self._texts)))
        gaps = self._features.T @ self._targets
        pull = np.abs(weights) * gaps * (weights * gaps > 0)
        order = np.argsort(-pull, kind="stable")
        chosen = [*order[pull[order] > 0][:LISTED], *order[pull[order] < 0][::-1][: LISTED // 2]]
        return [self._giveaway(column, "synthetic" if pull[column] > 0 else "human") for column in chosen]

    def _weights(self, rows: Integers) -> Floats:
        """The targets are centred, in place of an intercept."""
        targets = self._targets[rows] - self._targets[rows].mean()
        weights: Floats = lsqr(self._features[rows], targets, damp=1, atol=1e-3, btol=1e-3)[0]
        return weights

    def _giveaway(self, column: int, points_to: str) -> Giveaway:
        term = int(self._columns[column])
        for kind, terms in self._kinds.items():  # noqa: B007
            if term < terms.size:
                break
            term -= terms.size
        human, synthetic = self._held[:, [column]].toarray().reshape(2, -1).mean(axis=1).tolist()
        found = examples(self._corpora, terms, term, self._texts)
        example = found[0 if points_to == "human" else -1]
        return Giveaway(kind, terms.name(term), points_to, synthetic, human, example)


def detect(
    corpora: ParsedCorpora, draw: Integers, labels: Integers, random: np.random.Generator
) -> tuple[MeanDifference, dict[int, MeanDifference], Detector]:
    """The cross-validated AUC overall and by label number, beside that for two human samples."""
    (anchor, other, generated), labels = draw[:, :MAX_SAMPLE], labels[:MAX_SAMPLE]
    detector = Detector(corpora, anchor, generated)
    synthetic, human = detector.scores(random), Detector(corpora, anchor, other).scores(random)
    by_label = {
        label: _difference(synthetic[:, labels == label], human[:, labels == label])
        for label in np.flatnonzero(np.bincount(labels) >= MIN_SAMPLE).tolist()
    }
    return _difference(synthetic, human), by_label, detector


def _families(corpora: ParsedCorpora) -> Integers:
    """For each text, a number that it shares with its source and with the rest of its request."""
    synthetic, families = corpora.sides[1], corpora.sentence_of.copy()
    requests: dict[str, int] = {}
    for row, text, source in zip(synthetic.rows, synthetic.text, corpora.sources, strict=True):
        if source >= 0:
            families[text] = corpora.sentence_of[source]
        elif request := generation_unit(row):
            families[text] = requests.setdefault(request, len(families) + len(requests))
    return families


def _difference(synthetic: Floats, human: Floats) -> MeanDifference:
    size = synthetic.shape[1]
    # Mann and Whitney's variance, doubled because the folds train on each other's sentences.
    error = math.sqrt(2 * (2 * size + 1) / (12 * size**2))
    return MeanDifference(auc(*synthetic), auc(*human), error, 2 * size, centre=0.5)
