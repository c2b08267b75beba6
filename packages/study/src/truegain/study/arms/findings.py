"""Each source of rows beside its cost and its true gain, and the one to recommend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from truegain.study.arms.comparison import ArmEffect, Choice, Evaluation
from truegain.study.arms.design import BOTH, MODEL_LABELLED, SELF_TRAINING
from truegain.study.arms.scores import TrainedArm, with_bounds

SYNTHETIC = "synthetic"


@dataclass(frozen=True)
class Finding:
    """What one source of rows gave."""

    name: str
    rows: int
    """Those that it adds. A coded row that is only combined with a model's answer is none."""
    cost: float | None
    """In USD, or None if it is not known."""
    effect: ArmEffect | None
    """That of the source's best arm on the validation rows. None if it gave no model."""

    @property
    def helps(self) -> bool:
        return self.effect is not None and self.effect.verdict == "helps"

    def to_dict(self) -> dict[str, Any]:
        contrast = self.effect and self.effect.vs_control
        return {
            "rows": self.rows,
            "cost": self.cost,
            "arm": contrast and contrast.augmented,
            "against": contrast and contrast.baseline,
            **with_bounds("true", contrast.gain if contrast else None),
            "verdict": self.effect and self.effect.verdict,
        }


def findings_of(results: Evaluation) -> list[Finding]:
    """The LLM's labels, each source of synthetic rows, both together, and self-training."""
    pool, arms, found = results.pool, results.arms, []
    if pool and pool.source.answers:
        found.append(Finding(MODEL_LABELLED, len(pool.picked), pool.cost, results.model_labelled))
    for source in results.sources:
        own = (each for each in arms.values() if each.arm.is_control or each.arm.source is source)
        best = Choice.among(own).challenger
        effect = results.effect_of(best.arm.name) if best else None
        found.append(Finding(source.arm(SYNTHETIC), len(source.rows.usable), source.cost, effect))
    if llm := results.without_rows:
        found.append(Finding(f"{SYNTHETIC} ({llm.name})", 0, llm.cost, None))
    if pool and BOTH in arms and (used := arms[BOTH].arm.source):
        cost = None if pool.cost is None or used.cost is None else pool.cost + used.cost
        found.append(Finding(BOTH, len(pool.picked) + len(used.rows.usable), cost, results.effect_of(BOTH)))
    if pool and SELF_TRAINING in arms:
        rows = len(arms[SELF_TRAINING].arm.pool_rows) - len(pool.coded)
        found.append(Finding(SELF_TRAINING, rows, 0.0, results.effect_of(SELF_TRAINING)))
    return found


def recommended(results: Evaluation, findings: Sequence[Finding]) -> Finding | None:
    """Of the sources that help, the best on the validation rows. None if none helps.

    Both sources together cost more than one, so they must clearly beat each that helps alone.
    """
    helping = {each.effect.vs_control.augmented: each for each in findings if each.effect and each.helps}
    alone = [arm for arm in helping if arm != BOTH]
    if BOTH in helping and all(results.contrast(arm, BOTH).effect.is_clear_gain for arm in alone):
        return helping[BOTH]
    return helping[min(alone, key=lambda arm: results.arms[arm].log_loss)] if alone else None


def to_export(results: Evaluation, findings: Sequence[Finding]) -> TrainedArm:
    """The model of the recommended source or, if there is none, the best on the validation rows."""
    best = recommended(results, findings)
    return results.arms[best.effect.vs_control.augmented] if best and best.effect else results.choice.winner
