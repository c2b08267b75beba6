"""A model's answers on a corpus, read some rows at a time, so that a large file need not be held."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from truegain.core.contract import derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.predictions.mean import is_mean, mean_name
from truegain.core.reading import iter_frames
from truegain.core.rows.columns import HUMAN
from truegain.core.rows.frame import probability_columns, to_rows, to_values
from truegain.core.runtime.console import progress
from truegain.core.scores import Ints, Mask
from truegain.evalkit.inputs.answers import Answers, all_probabilities
from truegain.evalkit.inputs.gold import Gold
from truegain.evalkit.inputs.grouping import Cells, Groups
from truegain.evalkit.inputs.sampling import out_of_fold

_ROWS_AT_ONCE = 20_000
# Shorter texts may be other texts that happen to read the same.
_TELLING_WORDS = 5
_STANDARD_ERRORS = 4
# Rounding, quantising and batching move a probability by less.
_SAME_ANSWER = 0.1


@dataclass(frozen=True)
class PredictedRows:
    """The human rows of a corpus, as arrays over the gold rows' classes."""

    name: str
    answers: Answers
    groups: Groups
    unit: Ints
    """Rows are resampled by their `group`, and by text where they have none or their whole group has one."""
    clustered: Mask
    """For each group, whether its rows have more than one `group`."""
    texts: Ints
    """A checksum of each row's text."""
    models: set[str]

    @classmethod
    def read(cls, source: Corpus | Path, gold: Gold, by: Sequence[str]) -> "PredictedRows":
        name = source.name if isinstance(source, Corpus) else str(source)
        frames = (
            source.frame.iter_slices(_ROWS_AT_ONCE) if isinstance(source, Corpus) else iter_frames(source)
        )
        cells, parts, sums, models, total = Cells(by, name), [], [], set[str](), 0
        with progress("Reading predictions") as advance:
            for frame in frames:
                total += len(frame)
                if len(human := frame.filter(HUMAN)):
                    cells.add(human)
                    parts.append(_plain_answers(human, gold) or _answers(human, gold, name))
                    sums.append([_checksums(human["text"]), _checksums(human["group"])])
                    models |= set(filter(None, human["predicted_by"].unique()))
                advance(len(frame))
        if not parts:
            kind = "only synthetic rows. Shares are those of human text" if total else "no rows"
            raise TruegainError(f"{name} has {kind}.")
        texts, clusters = np.hstack(sums)
        groups = Groups.of(cells.require(), len(texts))
        clustered = np.array([np.ptp(clusters[rows]) > 0 for rows in groups.members()])
        unit = np.where(clustered[groups.of_row] & (clusters > 0), clusters + 2**62, texts)
        unit = np.unique(unit, return_inverse=True)[1]
        answers = _joined(parts, name)
        if left_out := total - len(texts):
            answers = replace(
                answers, notes=[*answers.notes, f"{name}: synthetic rows are left out ({left_out:,})."]
            )
        return cls(name, answers, groups, unit, clustered, texts, models)

    def require_same_model(self, gold: Gold, answers: Answers, name: str) -> None:
        """Refuse gold rows that another model predicted, going by the names, or else by texts in both."""
        theirs = {row.predicted_by for row in gold.rows if row.predicted_by}
        folds = any(map(out_of_fold, gold.rows))
        remedy = (
            "Out-of-fold predictions need the corpus predicted by the mean of those same models. "
            "`trainer predict` gives that, with the study's folder `folds` as its model."
            if folds
            else "The mean of a study's folds needs the gold.jsonl in that same folder."
            if any(map(is_mean, self.models))
            else "Predict both files with one model."
        )
        if self.models and theirs and self.models not in (theirs, {mean_name(theirs)} if folds else theirs):
            own, other = (
                ", ".join(f'"{n:.80}"' for n in sorted(names)[:5]) for names in (self.models, theirs)
            )
            raise TruegainError(
                f"{self.name} was predicted by {own}, and {name} by {other}. One model's errors cannot "
                f"correct another's answers. {remedy}"
            )
        if not folds and not (self.models and theirs) and (texts := self._answered_otherwise(gold, answers)):
            raise TruegainError(
                f"{self.name} and {name} come from different models: their answers on the {texts:,} texts "
                f"that stand in both differ by more than chance. {remedy}"
            )

    def _answered_otherwise(self, gold: Gold, answers: Answers) -> int:
        """How many texts stand once in each file, if the answers on them differ throughout. Otherwise 0.

        One language model may answer differently each time, which does no harm. Two models also differ in
        how often they give a class, how often they are right, or how sure they are.
        """
        telling = [row.text if len(row.text.split()) >= _TELLING_WORDS else "" for row in gold.rows]
        sums = _checksums(pl.Series(telling))
        places: dict[int, list[int]] = defaultdict(list)
        for at in np.flatnonzero(np.isin(self.texts, sums[sums > 0])).tolist():
            places[self.texts[at]].append(at)
        distinct, first, counts = np.unique(sums, return_index=True, return_counts=True)
        once = zip(distinct[counts == 1], first[counts == 1], strict=True)
        pairs = np.array([(places[s][0], at) for s, at in once if len(places[s]) == 1], int).reshape(-1, 2)
        both = all_probabilities([self.answers, answers]) or [self.answers.chosen, answers.chosen]
        own, other, truth = both[0][pairs[:, 0]], both[1][pairs[:, 1]], gold.positive[pairs[:, 1]] > 0
        if 4 * np.count_nonzero(np.abs(own - other).max(axis=1) > _SAME_ANSWER) <= len(pairs):
            return 0
        right, sure = ((own - other) * truth).sum(axis=1), (own**2 - other**2).sum(axis=1)
        gaps = np.column_stack([own - other, right, sure]).round(6)
        lopsided = np.abs(gaps.sum(axis=0)) > _STANDARD_ERRORS * np.linalg.norm(gaps, axis=0)
        return len(pairs) if lopsided.any() else 0


def _checksums(texts: pl.Series) -> Ints:
    """A number below 2⁶² for each text, in any letter case, and 0 for none."""
    hashes = (texts.str.to_lowercase().hash() // 4).to_numpy().astype(np.intp)
    sums: Ints = hashes * (texts != "").fill_null(False).to_numpy()
    return sums


def _answers(frame: pl.DataFrame, gold: Gold, name: str) -> Answers:
    # A refusal names the row by its id.
    rows = [row if row.id else row.replace(id=derived_id(row.text)) for row in to_rows(frame)]
    return Answers.read(Corpus(rows, gold.label_set, name), multi_label=gold.multi_label)


def _plain_answers(frame: pl.DataFrame, gold: Gold) -> Answers | None:
    """The answers by whole columns, which is quicker, if every row names just the gold classes."""
    given, said, classes = frame["probabilities"], frame["prediction"], gold.classes
    probabilities = None
    if given.is_not_null().any():
        columns = probability_columns(given)
        if set(columns.columns) != set(classes) or any(column.has_nulls() for column in columns):
            return None
        probabilities = np.column_stack([columns[name].cast(pl.Float64).to_numpy() for name in classes])
    if probabilities is not None and said.is_null().all() and not gold.multi_label:
        # Of equal probabilities, the first in the file wins.
        order = np.array([classes.index(name) for name in columns.columns])
        return Answers(np.eye(len(classes))[order[probabilities[:, order].argmax(axis=1)]], probabilities)
    distinct = [each if isinstance(each, list) else [each] for each in to_values(said.unique().sort())]
    if not all(set(each) <= set(classes) and (gold.multi_label or len(each) == 1) for each in distinct):
        return None
    chosen = np.array([np.isin(classes, each) for each in distinct], dtype=float)
    return Answers(chosen[said.rank("dense").to_numpy() - 1], probabilities)


def _joined(parts: Sequence[Answers], name: str) -> Answers:
    if len(parts) == 1:
        return parts[0]
    given, chosen = all_probabilities(parts), np.vstack([part.chosen for part in parts])
    first = next((part.notes for part in parts if part.notes), [])
    notes = [f"{note} Later parts of the file may have more." for note in first]
    if not given and not notes and any(part.probabilities is not None for part in parts):
        notes.append(f"{name}: some rows lack probabilities, so none are used.")
    return Answers(chosen, np.vstack(given) if given else None, notes)
