"""Every group's shares, by either method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from truegain.core.errors import TruegainError
from truegain.core.runtime.console import progress
from truegain.core.scores import Floats, Ints, Mask, ratio
from truegain.evalkit.inputs.gold import FEW, Gold
from truegain.evalkit.inputs.sampling import AUDIT
from truegain.evalkit.prevalence.files import Files
from truegain.evalkit.results import Estimate
from truegain.evalkit.stats.bootstrap import ALPHA, Bootstrap
from truegain.evalkit.stats.correction import Correction
from truegain.evalkit.stats.hidden_shift import HiddenShift
from truegain.evalkit.stats.moments import sum_by
from truegain.evalkit.stats.ppi import prediction_powered
from truegain.evalkit.stats.small_groups import ENOUGH, borrow

MAX_CLASSES = 100
# Fewer gold sentences than this say next to nothing about the errors on a class.
_FEWEST = 5
_LISTED = 5
# An interval that grows by less than this part of its width, or than the last printed digit, needs no note.
_NOTICEABLE, _LAST_DIGIT = 0.02, 0.001
_TYPICAL_ROWS = 50_000
_ENDS = ALPHA / 2, 1 - ALPHA / 2

_Exclusive = tuple[list[int], Floats, Mask]


@dataclass(frozen=True)
class Estimates:
    """Groups by classes, with NaN where there is no share."""

    value: Floats
    low: Floats
    high: Floats
    borrowed: Mask
    """For each group, whether it leans on the gold rows of others."""
    notes: list[str]
    draws: Floats | None = None
    """Groups by resamples by classes, where the groups' errors are not independent."""
    alone: Floats | None = None
    """The value and both ends from each group's own gold rows, where some groups lean on others."""

    @classmethod
    def none(cls, files: Files) -> "Estimates":
        groups = len(files.gold_rows)
        value, low, high = np.full((3, groups, len(files.gold.classes)), np.nan)
        return cls(value, low, high, np.zeros(groups, dtype=bool), [])

    def shares(self, group: int) -> list[Estimate | None]:
        return _estimates(self.value[group], self.low[group], self.high[group])

    def differences(self, one: int, other: int) -> list[Estimate | None]:
        """Each class's share in one group less that in the other."""
        value = self.value[one] - self.value[other]
        if self.draws is not None:
            low, high = np.quantile(self.draws[one] - self.draws[other], _ENDS, axis=0).clip(-1, 1)
            return _estimates(value, low, high)
        # Newcombe's (1998) method, which keeps the lopsidedness of both intervals.
        centre, *ends = (self.value, self.low, self.high) if self.alone is None else self.alone
        below, above = (np.abs(end[[one, other]] - centre[[one, other]]) for end in ends)
        gap = centre[one] - centre[other]
        return _estimates(value, gap - np.hypot(below[0], above[1]), gap + np.hypot(above[0], below[1]))


def by_ppi(files: Files, *, insist: bool) -> Estimates:
    """Prediction-powered inference within each group.

    Unless told to `insist` on a random sample, or the rows say that they are one, the intervals allow for a
    choice by class as far as the files point to it.
    """
    gold, groups, notes = files.sample, len(files.gold_rows), _ppi_notes(files)
    direct = prediction_powered(gold, files.summary)
    shown = np.clip(borrow(direct, files.summary, files.gold_rows[:, None].astype(float)), 0, 1)
    alone = np.clip([direct.estimate, *direct.spread.interval()], 0, 1)
    alone[1], alone[2] = np.minimum(alone[1], shown[1]), np.maximum(alone[2], shown[2])
    # One case does not rule out a share near 0 (Brown, Cai and DasGupta 2001).
    weight = gold.scaled_weight(groups) * gold.decided[:, None]
    cases, size = (sum_by(gold.group, weight * rows, groups) for rows in (gold.truth, 1.0))
    for _, low, high in (shown, alone):
        low[cases.round(6) <= 1], high[(size - cases).round(6) <= 1] = 0, 1
    if not insist and not files.known_random:
        shift, width = HiddenShift.weigh(gold, files.summary, direct), shown[2] - shown[1]
        shown[1:], alone[1:] = shift.widened(*shown), shift.widened(*alone)
        if (shown[2] - shown[1] > (1 + _NOTICEABLE) * width + _LAST_DIGIT).any():
            notes.append(
                "Some intervals are widened, because the model's answers suggest that the gold rows may have "
                "been chosen by class. If you know that they were drawn at random, use --method ppi."
            )
    value, low, high = shown
    if not files.gold.multi_label:
        # Each class has its own λ, so the shares need not sum to 1. The least certain give way most.
        surplus = value.sum(axis=1, keepdims=True) - 1
        give = direct.spread.variance * (value > 0)
        value = (value - surplus * ratio(give, give.sum(axis=1, keepdims=True))).clip(0, 1)
        value = ratio(value, value.sum(axis=1, keepdims=True))
    value[size[:, 0] == 0] = np.nan
    small = (size[:, 0] > 0) & (files.gold_rows < ENOUGH) & (groups > 1)
    return Estimates(value, low, high, small, notes, alone=alone)


def by_correction(files: Files, resamples: int, seed: int, *, keep_draws: bool, insist: bool) -> Estimates:
    """Adjusted classify and count.

    Unless told to `insist` on equal errors, a group whose answers contradict them gets no share, and the
    interval of a group with enough gold rows of its own allows for the errors that those show.
    """
    gold, on_rows, found = files.gold, files.outputs[1], Estimates.none(files)
    sets = list(_exclusive_classes(gold, files.corpus.answers.chosen))
    shared = _corrections(files, sets, np.arange(len(gold.rows)), resamples, seed)
    kept = np.full((len(found.value), resamples * keep_draws, len(gold.classes)), np.nan)
    contradicted = set()
    with progress("Correcting shares", len(found.value)) as advance:
        for group, members in enumerate(files.corpus.groups.members()):
            bootstrap = Bootstrap(files.corpus.unit[members].tolist(), resamples, (seed, 1, group))
            outputs, own = on_rows[members], shared
            if not insist and len(found.value) > 1 and files.gold_rows[group] >= ENOUGH:
                own = _corrections(
                    files, sets, np.flatnonzero(files.group == group), resamples, seed + 1 + group
                )
            for (classes, correction, rest), (_, its_own, _) in zip(shared, own, strict=True):
                said = _completed(outputs[:, classes], rest)
                draws, possible = correction.shares(said, bootstrap)
                if its_own is not correction:
                    draws[1::2] = its_own.shares(said, bootstrap)[0][1::2]
                if not possible:
                    contradicted.add(group)
                if possible or insist:
                    draws = draws[:, : len(classes)]
                    ends = np.quantile(draws[1:], _ENDS, axis=0).clip(0, 1)
                    found.value[group, classes] = draws[0]
                    found.low[group, classes], found.high[group, classes] = ends
                    kept[group][:, classes] = draws[1 : 1 + kept.shape[1]]
            advance()
    measurable = (gold.weight @ files.outputs[0] > 0) & (gold.sentence_counts >= _FEWEST)
    if gold.multi_label:
        measurable &= np.count_nonzero(gold.negative, axis=0) >= _FEWEST
    found.value[:, ~measurable] = np.nan
    notes = _class_notes(gold, measurable, files.gold_name)
    if contradicted:
        where = f"in {_listed(files, np.array(sorted(contradicted)))}" if files.by else "on the corpus"
        outcome = "Do not rely on those shares." if insist else "No share is given there."
        notes.append(
            f"The model errs otherwise {where} than on the gold rows, since no true shares would give its "
            f"answers. {outcome} {AUDIT}"
        )
    return replace(found, notes=notes, draws=kept if keep_draws else None)


def _corrections(
    files: Files, sets: Sequence[_Exclusive], rows: Ints, resamples: int, seed: int
) -> list[tuple[list[int], Correction, bool]]:
    """The errors on these gold rows for each set of classes, and whether its outputs need a rest."""
    bootstrap, (on_gold, on_rows) = (
        Bootstrap([files.gold.units[i] for i in rows], resamples, seed),
        files.outputs,
    )
    corrections = []
    for classes, positive, scarce in sets:
        rest = len(classes) < max(positive.shape[1], 2) or on_gold[:, classes].sum(axis=1).min() < 0.95
        scarce = scarce | (np.count_nonzero(positive[rows], axis=0) < _FEWEST)
        applied = (
            on_rows[:: len(on_rows) // _TYPICAL_ROWS + 1, classes] if scarce.any() else on_gold[:0, classes]
        )
        tested, applied = _completed(on_gold[:, classes][rows], rest), _completed(applied, rest)
        corrections.append(
            (classes, Correction.measure(positive[rows], tested, applied, scarce, bootstrap), rest)
        )
    return corrections


def _estimates(value: Floats, low: Floats, high: Floats) -> list[Estimate | None]:
    cells = zip(value.tolist(), low.tolist(), high.tolist(), strict=True)
    return [None if np.isnan(x) else Estimate(x, (min(a, x), max(b, x))) for x, a, b in cells]


def _exclusive_classes(gold: Gold, chosen: Floats) -> Iterator[_Exclusive]:
    """Sets of classes that exclude each other, with their gold weights and which have too few sentences."""
    if gold.multi_label:
        weights = np.dstack([gold.positive, gold.negative])
        for k in np.flatnonzero(gold.positive.any(axis=0)).tolist():
            sentences = np.array([gold.sentence_counts[k], np.count_nonzero(weights[:, k, 1])])
            yield [k], weights[:, k], sentences < _FEWEST
        return
    # Rows of a class that the gold rows lack must not be shared out among the others.
    kept = np.flatnonzero(gold.positive.any(axis=0) | chosen.any(axis=0)).tolist()
    if (number := len(kept)) > MAX_CLASSES:
        raise TruegainError(
            f"There are {number:,} classes, and shares can correct {MAX_CLASSES}. Merge some."
        )
    # Answers outside the gold file's label set stand for one more such class.
    padding = 0, int(not chosen.any(axis=1).all())
    sentences = np.pad(gold.sentence_counts[kept], padding)
    yield kept, np.pad(gold.positive[:, kept], [(0, 0), padding]), sentences < _FEWEST


def _completed(outputs: Floats, rest: bool) -> Floats:
    """Outputs that sum to 1 in each row. With `rest`, a last column takes what the others leave.

    Rounded probabilities leave a little too, which is only noise.
    """
    if rest:
        outputs = np.column_stack([outputs, np.maximum(1 - outputs.sum(axis=1), 0)])
    return ratio(outputs, outputs.sum(axis=1, keepdims=True))


def _listed(files: Files, groups: Ints) -> str:
    names = "; ".join(files.corpus.groups.name(group) for group in groups[:_LISTED])
    return names + f" and {len(groups) - _LISTED:,} more" * (len(groups) > _LISTED)


def _ppi_notes(files: Files) -> list[str]:
    notes = []
    if outside := np.count_nonzero(files.group < 0):
        notes.append(f"{files.gold_name}: rows of groups that the corpus lacks are left out ({outside:,}).")
    if len(empty := np.flatnonzero(files.gold_rows == 0)):
        notes.append(
            f"No gold row belongs to {_listed(files, empty)}, so no share is given there. Have some of those "
            "rows coded, or choose coarser fields for --by."
        )
    if unseen := [
        label for label, rows in zip(files.gold.classes, files.gold.support, strict=True) if not rows
    ]:
        notes.append(f"No gold row has {', '.join(unseen)}. Report the interval's upper end, not the share.")
    return notes


def _class_notes(gold: Gold, measurable: Mask, name: str) -> list[str]:
    notes = []
    if lost := [label for label, can in zip(gold.classes, measurable, strict=True) if not can]:
        notes.append(
            f"No share is given for {', '.join(lost)}: {name} has fewer than {_FEWEST} sentences of the "
            "class, or the model never gives it there. The other intervals allow for that. Add gold rows."
        )
    counts = zip(gold.classes, gold.sentence_counts, strict=True)
    if few := [f"{label} ({count})" for label, count in counts if _FEWEST <= count < FEW]:
        notes.append(f"Intervals are wide where {name} has few sentences: {', '.join(few)}.")
    return notes
