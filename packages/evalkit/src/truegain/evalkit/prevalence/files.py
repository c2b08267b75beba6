"""A corpus and its gold rows, read and set side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from truegain.core.contract import Row, Split
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelDefinition, LabelSet, label_key
from truegain.core.leaks import FAILURE, REMEDY
from truegain.core.predictions.mean import is_mean
from truegain.core.project import SAMPLE_NOTE, from_sample
from truegain.core.scores import Floats, Ints, Mask, numbered
from truegain.core.text.keys import match_key
from truegain.evalkit.inputs.answers import Answers, all_probabilities
from truegain.evalkit.inputs.gold import Gold
from truegain.evalkit.inputs.grouping import Cells, Groups
from truegain.evalkit.inputs.predicted import PredictedRows
from truegain.evalkit.inputs.sampling import audits_its_model, drawn_at_random, out_of_fold
from truegain.evalkit.inputs.selection import select, synthetic_check
from truegain.evalkit.stats.moments import crossed
from truegain.evalkit.stats.samples import Outputs, Sample

# So many rows that are known to be random are worth more alone than beside rows that may not be.
_OWN_SAMPLE = 100


@dataclass(frozen=True)
class Files:
    corpus: PredictedRows
    gold: Gold
    gold_name: str
    tested: Answers
    """The model's answers on the gold rows."""
    by: Sequence[str]
    lacking: list[str]
    """The fields of `by` that the gold rows lack."""
    group: Ints
    """Each gold row's group in the corpus, or -1."""
    notes: list[str]

    @classmethod
    def read(
        cls, predictions: Corpus | Path | PredictedRows, gold: Corpus, by: Sequence[str], split: Split | None
    ) -> "Files":
        if synthetic_check(gold) == "failed":
            raise TruegainError(f"{gold.name} cannot show the model's errors. {FAILURE} {REMEDY}")
        rows, notes = _gold_rows(gold, split)
        if not rows:
            raise TruegainError(f"{gold.name} has only synthetic rows. Shares are those of human text.")
        gold = replace(gold, rows=rows, label_set=_with_unseen_classes(gold.label_set, rows))
        known = Gold.read(gold)
        corpus = (
            predictions
            if isinstance(predictions, PredictedRows)
            else PredictedRows.read(predictions, known, by)
        )
        tested = Answers.read(gold, multi_label=known.multi_label)
        corpus.require_same_model(known, tested, gold.name)
        cells = Cells(by, gold.name).add(gold.frame)
        group = np.full(len(rows), -1) if cells.lacking else Groups.of(cells, len(rows)).among(corpus.groups)
        notes += [*tested.notes, *corpus.answers.notes]
        if any(map(out_of_fold, rows)) and not any(map(is_mean, corpus.models)):
            notes.append(
                f"{gold.name} has out-of-fold predictions, so {corpus.name} is taken to hold the mean of "
                "those same models (cross-prediction)."
            )
        return cls(corpus, known, gold.name, tested, by, cells.lacking, group, notes)

    @cached_property
    def probabilities(self) -> list[Floats]:
        """Those on the gold rows and on the corpus, or none if either lacks them."""
        return all_probabilities([self.tested, self.corpus.answers])

    @property
    def outputs(self) -> list[Floats]:
        """On the gold rows and on the corpus: the probabilities, or else 1 for each class given."""
        return self.probabilities or [self.tested.chosen, self.corpus.answers.chosen]

    @property
    def known_random(self) -> bool:
        """Whether every gold row says that it was drawn at random."""
        return all(map(drawn_at_random, self.gold.rows))

    @cached_property
    def summary(self) -> Outputs:
        return Outputs.of(self.outputs[1], self.corpus.groups.of_row, self.corpus.unit)

    @cached_property
    def sample(self) -> Sample:
        """The gold rows that belong to a group of the corpus."""
        return sample_of(self.gold, self.outputs[0], self.group, self.corpus.clustered)

    @cached_property
    def gold_rows(self) -> Ints:
        """How many gold rows with a label each group of the corpus has."""
        counted = self.gold.weight / self.gold.sampling
        return (
            np.bincount(self.group + 1, counted, len(self.corpus.clustered) + 1)[1:].round().astype(np.intp)
        )


def sample_of(gold: Gold, outputs: Floats, group: Ints, clustered: Mask | None = None) -> Sample:
    """The gold rows whose `group` is not -1. `clustered` are the groups known to consist of several units."""
    kept = np.flatnonzero(group >= 0)
    rows, group, unit = [gold.rows[i] for i in kept.tolist()], group[kept], numbered(gold.units)[kept]
    # Where the group is one speech, the question is about that speech, and its sentences are the units.
    several = np.bincount(crossed(group, unit)[1])[group] > 1
    if not (several := several if clustered is None else several | clustered[group]).all():
        unit = np.where(several, unit, len(gold.rows) + numbered(match_key(row.text) for row in rows))
    truth, decided = (gold.positive[kept] > 0).astype(float), (gold.weight[kept] > 0).astype(float)
    strata = numbered(row.stratum if drawn_at_random(row) else None for row in rows)
    return Sample(truth, outputs[kept], group, unit, gold.sampling[kept], strata, decided)


def _with_unseen_classes(label_set: LabelSet, rows: Sequence[Row]) -> LabelSet:
    """The classes, and any further ones that the model knows. A sample can miss a rare class altogether."""
    known = dict.fromkeys(name for row in rows for name in row.probabilities or ())
    unseen = {label_key(name): name for name in known if not label_set.find(name)}
    # Where the model lacks one of the classes, its further one may be that class under another name.
    if not unseen or len(known) - len(unseen) != len(label_set.names):
        return label_set
    further = (LabelDefinition(name=name) for name in unseen.values())
    return LabelSet(labels=[*label_set.labels, *further], neutral=label_set.neutral)


def _gold_rows(gold: Corpus, split: Split | None) -> tuple[list[Row], list[str]]:
    """The test rows. Rows that were drawn at random need no mark as such, and go before any others."""
    labelled = [row for row in gold.human if row.labelled]
    if labelled and all(row.purposive for row in labelled):
        # These yield no share, but they name the classes.
        return labelled, []
    # A model may have learned another model's answers to the very texts that are audited.
    unmet = (
        row
        for row in labelled
        if {row.split, row.model_split} <= {"test", None} or out_of_fold(row) or audits_its_model(row)
    )
    drawn = [] if split else list(filter(drawn_at_random, unmet))
    others = sum(not row.purposive for row in labelled) - len(drawn)
    if len(drawn) >= _OWN_SAMPLE or (drawn and not others):
        notes = [SAMPLE_NOTE] * from_sample(drawn)
        if left_out := len(labelled) - len(drawn):
            notes.append(
                f"{gold.name}: only the {len(drawn):,} rows that were drawn at random and are new to the "
                f"model count; {left_out:,} others are left out."
            )
        return drawn, notes
    scored = select(gold, split)
    if drawn and scored.human and scored.human[0].split not in ("test", None):
        return drawn, []
    ids = {row.id for row in scored.human}
    return [*scored.human, *(row for row in drawn if row.id not in ids)], scored.notes
