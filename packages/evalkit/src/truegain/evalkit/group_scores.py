"""One model's scores in groups of its test rows, and whether it errs alike in all."""

from collections.abc import Sequence

from truegain.core.errors import TruegainError
from truegain.core.gold import GoldMatrix
from truegain.core.rows.frame import from_rows
from truegain.evalkit.inputs.answers import Answers
from truegain.evalkit.inputs.gold import Gold
from truegain.evalkit.inputs.grouping import Cells, Groups
from truegain.evalkit.prevalence.files import sample_of
from truegain.evalkit.results import OVERALL, Estimate, Result, count
from truegain.evalkit.stats.assumptions import against_equal_errors
from truegain.evalkit.stats.bootstrap import ALPHA, PROBABILITY_RESAMPLES, Bootstrap
from truegain.evalkit.stats.counts import label_scores

MAX_SCORED_GROUPS = 1_000


class ClassInGroup(Result):
    support: float
    recall: Estimate | None
    """None where the group has no row of the class, and so is `f1`."""
    precision: Estimate | None
    """None where the model never gives the class in the group."""
    f1: Estimate | None
    bias: float
    """The share of the group's rows that the model puts in the class, less the true share."""


class GroupScores(Result):
    group: dict[str, str]
    rows: int
    macro_f1: Estimate
    """A class that the group lacks counts as 0."""
    accuracy: Estimate
    per_class: dict[str, ClassInGroup]


class ScoresByGroup(Result):
    by: list[str]
    groups: list[GroupScores]
    errors_differ: bool
    """Whether the answers on rows of the same true class differ between groups, at the 5% level."""
    p_value: float
    summary: str


def by_group(
    gold: Gold, answers: Answers, by: Sequence[str], name: str, resamples: int, seed: int
) -> ScoresByGroup:
    """Score each group of the rows that the fields `by` make. `name` is that of their file."""
    groups = Groups.of(Cells(by, name).add(from_rows(gold.rows)).require(), len(gold.rows))
    if len(groups.values) > MAX_SCORED_GROUPS:
        raise TruegainError(
            f"{name}: {', '.join(by)} makes {len(groups.values):,} groups, and {MAX_SCORED_GROUPS:,} can be "
            "scored. Choose coarser fields for --by."
        )
    sample, results = sample_of(gold, answers.chosen, groups.of_row), []
    for values, rows in zip(groups.values, groups.members(), strict=True):
        own, chosen = GoldMatrix(gold.positive[rows], gold.weight[rows]), answers.chosen[rows]
        if not own.positive.any():
            continue
        bootstrap = Bootstrap(sample.unit[rows].tolist(), min(resamples, PROBABILITY_RESAMPLES), seed)
        found = label_scores(own, chosen, bootstrap, multi_label=gold.multi_label)
        _, said, actual = (tally.sum(axis=0) for tally in own.tallies(chosen))
        support = (own.positive / gold.sampling[rows, None]).sum(axis=0)
        per_class = {
            label: ClassInGroup(
                count(support[k]),
                found["recall"][k] if actual[k] else None,
                found["precision"][k] if said[k] else None,
                found["f1"][k] if actual[k] else None,
                float((said[k] - actual[k]) / own.weight.sum()),
            )
            for k, label in enumerate(gold.classes)
        }
        size = round(float((own.weight / gold.sampling[rows]).sum()))
        overall = found["macro_f1"][OVERALL], found["accuracy"][OVERALL]
        results.append(GroupScores(dict(zip(by, values, strict=True)), size, *overall, per_class))

    evidence = against_equal_errors(sample, multi_label=gold.multi_label)
    differ = evidence.p_value < ALPHA
    if differ:
        summary = (
            f"The model errs differently by group ({evidence.significance}). Most clearly, for the same true "
            f"labels it finds {evidence.finding(gold.classes)} in {groups.name(evidence.group or 0)} than "
            "elsewhere. Shares by group need gold rows from each group."
        )
    else:
        summary = (
            f"These rows show no difference between groups in how the model errs ({evidence.significance}). "
            "That does not prove that there is none."
        )
    return ScoresByGroup(list(by), results, differ, evidence.p_value, summary)
