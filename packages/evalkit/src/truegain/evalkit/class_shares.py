"""The share of each class in groups of a corpus, free of the classifier's errors."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Literal

from truegain.core.contract import Split
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.evalkit.inputs.grouping import Values
from truegain.evalkit.prevalence.choice import Method, choose
from truegain.evalkit.prevalence.estimates import Estimates, by_correction, by_ppi
from truegain.evalkit.prevalence.files import Files
from truegain.evalkit.results import Estimate, Result
from truegain.evalkit.stats.bootstrap import require_resamples
from truegain.evalkit.stats.moments import sum_by
from truegain.evalkit.stats.small_groups import ENOUGH

MAX_PAIRS = 10_000
_NAMES = {"ppi": "Prediction-powered inference", "correction": "Correction by the error matrix"}


class Share(Result):
    corrected: Estimate | None
    """None where the gold rows cannot tell the share."""
    predicted: float
    """The share of rows that the classifier puts in the class."""


class GroupShares(Result):
    group: dict[str, str]
    rows: int
    shares: dict[str, Share]
    gold_rows: int
    borrowed: bool
    """Whether the group has so few gold rows that its shares lean on those of other groups."""


class ShareDifference(Result):
    """A class's share in `group` less that in `other`."""

    group: dict[str, str]
    other: dict[str, str]
    label: str
    difference: Estimate | None


class Shares(Result):
    """Shares from 0 to 1. With one label a row, a group's corrected shares sum to 1."""

    by: list[str]
    groups: list[GroupShares]
    based_on: Literal["probabilities", "predictions"]
    gold_rows: int
    notes: list[str]
    method: Method | None
    """None where the files contradict both methods, and no corrected share is given."""
    reason: str
    assumes: str
    differences: list[ShareDifference]

    @property
    def summary(self) -> str:
        """Which method was used, why, and what it assumes."""
        if self.method is None:
            return f"No corrected share is given. {self.reason}"
        source = f"the model's {self.based_on} and {self.gold_rows:,} gold rows"
        return f"{_NAMES[self.method]}, from {source}. {self.reason} {self.assumes}"


def shares(
    predictions: Corpus | Path | str,
    gold: Corpus,
    *,
    by: Sequence[str] = (),
    split: Split | None = None,
    method: Method | None = None,
    compare: bool = False,
    resamples: int = 2_000,
    seed: int = 0,
) -> Shares:
    """Estimate each class's share in each group, with 95% intervals.

    Args:
        predictions: The model's answers on the corpus. Only its human rows count. A path is read piece by
            piece, which takes less memory.
        gold: The same model's predictions on labelled rows that it was not trained on.
        by: The fields whose values form the groups. "date:year" and "date:month" divide a field of dates.
        split: The gold rows to use. By default those drawn at random, or else the test rows.
        method: "ppi" needs gold rows that are a random sample of each group, and "correction" a model that
            errs alike everywhere. By default, the first of these that the files do not contradict.
        compare: Also give the differences between groups that differ in one field.
        resamples, seed: Those of the correction's bootstrap. PPI draws no random numbers.
    """
    require_resamples(resamples)
    if compare and not by:
        raise TruegainError("--compare needs groups. Name their fields with --by.")
    source = Path(predictions) if isinstance(predictions, str) else predictions
    return estimate_shares(Files.read(source, gold, by, split), method, compare, resamples, seed)


def estimate_shares(files: Files, method: Method | None, compare: bool, resamples: int, seed: int) -> Shares:
    """`shares`, for files that have been read."""
    groups, classes = files.corpus.groups, files.gold.classes
    pairs, choice = _pairs(groups.values) if compare else [], choose(files, method)
    if choice.method == "correction":
        found = by_correction(files, resamples, seed, keep_draws=bool(pairs), insist=bool(method))
    else:
        found = by_ppi(files, insist=bool(method)) if choice.method else Estimates.none(files)
    names = [dict(zip(files.by, values, strict=True)) for values in groups.values]
    counted, results = sum_by(groups.of_row, files.corpus.answers.chosen), []
    for g, members in enumerate(groups.members()):
        each = map(Share, found.shares(g), (counted[g] / len(members)).tolist())
        own = dict(zip(classes, each, strict=True))
        results.append(
            GroupShares(names[g], len(members), own, int(files.gold_rows[g]), bool(found.borrowed[g]))
        )
    differences = [
        ShareDifference(names[one], names[other], label, difference)
        for one, other in pairs
        for label, difference in zip(classes, found.differences(one, other), strict=True)
    ]
    return Shares(
        by=list(files.by),
        groups=results,
        based_on="probabilities" if files.probabilities else "predictions",
        gold_rows=int(files.gold_rows.sum()) if choice.method == "ppi" else files.gold.size,
        notes=[*files.notes, *found.notes],
        method=choice.method,
        reason=choice.reason,
        assumes=_assumption(files, choice.method, bool(found.borrowed.any())),
        differences=differences,
    )


def _pairs(groups: Sequence[Values]) -> list[tuple[int, int]]:
    """The groups that differ in just one field, such as two parties in a year. The later one is first."""
    alike = defaultdict(list)
    for group, values in enumerate(groups):
        for field in range(len(values)):
            alike[field, values[:field], values[field + 1 :]].append(group)
    if (number := sum(len(each) * (len(each) - 1) // 2 for each in alike.values())) > MAX_PAIRS:
        raise TruegainError(
            f"--compare would give {number:,} pairs of groups, and the limit is {MAX_PAIRS:,}. "
            "Choose coarser fields for --by."
        )
    ordered = (alike[key] for key in sorted(alike, key=lambda key: key[0]))
    return [(later, earlier) for each in ordered for earlier, later in combinations(each, 2)]


def _assumption(files: Files, method: Method | None, borrowed: bool) -> str:
    if method is None:
        return ""
    where = "each group" if files.by else "the corpus"
    if method == "correction":
        untested = " The files cannot show whether it does." * (not files.gold_rows.any())
        return f"It assumes that the model errs on each class in {where} as on the gold rows.{untested}"
    weighted = ", given their weights" * files.gold.weighted
    leaning = f" A group with fewer than {ENOUGH} gold rows also leans on the others."
    # A weak model's answers hardly change with the classes' shares, so the test may have missed that.
    unknown = " If they were chosen by class, use --method correction."
    caveats = unknown * (not files.known_random) + leaning * borrowed
    return f"It assumes that the gold rows are a random sample of {where}{weighted}.{caveats}"
