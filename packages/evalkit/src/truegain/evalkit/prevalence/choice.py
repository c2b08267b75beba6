"""Which method the files bear out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from truegain.core.errors import TruegainError
from truegain.evalkit.inputs.sampling import AUDIT
from truegain.evalkit.prevalence.files import Files
from truegain.evalkit.stats.assumptions import against_equal_errors, against_random_sample

Method = Literal["ppi", "correction"]

# Below this p-value PPI is ruled out. Weaker signs only widen its intervals.
_REFUTED = 0.002
# Sampling weights say how the rows were drawn, so it takes more to doubt them.
_DESIGN_REFUTED = 1e-5
_UNEQUAL_ERRORS = 0.05
_FEWEST_MATCHED = 30


@dataclass(frozen=True)
class MethodChoice:
    method: Method | None
    """None where the files contradict both."""
    reason: str


def choose(files: Files, wanted: Method | None) -> MethodChoice:
    """PPI where the gold rows pass for a random sample of each group, else the correction, else none."""
    name = files.gold_name
    if wanted not in (None, "ppi", "correction"):
        raise TruegainError(f'There is no method "{wanted}". Choose "ppi" or "correction".')
    if all(row.purposive for row in files.gold.rows):
        picked = f"The rows of {name} were picked for doubt or rarity, so they are unlike the corpus."
        if wanted:
            raise TruegainError(f"{picked} {AUDIT}")
        return MethodChoice(None, f"{picked} {AUDIT}")
    if obstacle := _unmatched(files):
        if wanted == "ppi":
            raise TruegainError(
                f"--method ppi needs gold rows from the corpus's groups, and {obstacle}. {AUDIT}"
            )
        return MethodChoice("correction", f"Prediction-powered inference is not possible, since {obstacle}.")

    p_value, unlike = _against_ppi(files)
    weighted = files.known_random and all(row.sampling_weight for row in files.gold.rows)
    refuted = p_value < (_DESIGN_REFUTED if weighted else _REFUTED)
    if wanted == "ppi":
        return MethodChoice("ppi", f"It was asked for{f', although {unlike}' * refuted}.")
    if wanted is None and not refuted:
        return MethodChoice("ppi", "The model's answers on the gold rows are like those on the corpus.")
    unequal = _against_correction(files)
    if wanted:
        return MethodChoice(wanted, f"It was asked for{f', although {unequal}' * bool(unequal)}.")
    if not unequal:
        return MethodChoice("correction", f"Prediction-powered inference is not used, since {unlike}.")
    return MethodChoice(None, f"Neither method holds: {unlike}, and {unequal}. {AUDIT}")


def _unmatched(files: Files) -> str:
    """Why the gold rows cannot stand for the corpus's groups, if they cannot."""
    if files.lacking:
        return f'{files.gold_name} lacks the field "{files.lacking[0]}"'
    matched = int(files.gold_rows.sum())
    if not matched or matched < min(_FEWEST_MATCHED, files.gold.size / 2):
        return f"{files.gold_name} has too few rows ({matched}) whose values match a group of the corpus"
    return ""


def _against_ppi(files: Files) -> tuple[float, str]:
    """The p-value of a random sample, and what speaks against one."""
    gold = files.gold
    sizes = gold.positive.sum(axis=0)[gold.positive.any(axis=0)].round(6)
    marked = all(row.picked for row in gold.rows) or (files.known_random and gold.weighted)
    # A weak model does not notice that classes were drawn in equal numbers, but chance seldom gives those.
    if not gold.multi_label and not marked and len(sizes) > 1 and min(sizes) == max(sizes) >= 10:
        return 0, f"the gold rows look drawn by class, with {sizes[0]:,.0f} of each"
    found = against_random_sample(files.sample, files.summary)
    where = f" of {files.corpus.groups.name(found.group)}" if found.group is not None else ""
    finding = found.finding(gold.classes)
    return found.p_value, (
        f"the gold rows are no random sample of the corpus (the model finds {finding} in the gold "
        f"rows{where} than in the corpus, {found.significance})"
    )


def _against_correction(files: Files) -> str:
    """What shows that the errors differ between groups, if anything does."""
    if np.count_nonzero(files.gold_rows) < 2:
        return ""
    found = against_equal_errors(files.sample, multi_label=files.gold.multi_label)
    if found.p_value >= _UNEQUAL_ERRORS:
        return ""
    finding, where = found.finding(files.gold.classes), files.corpus.groups.name(found.group or 0)
    return (
        f"the model errs differently by group (for the same true labels it finds {finding} in {where} "
        f"than elsewhere, {found.significance})"
    )
