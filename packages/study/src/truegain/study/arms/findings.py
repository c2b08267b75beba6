"""Each source of rows beside its cost and its true gain, and the one to recommend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from truegain.study.arms.comparison import ArmEffect, Evaluation
from truegain.study.arms.design import BOTH, MODEL_LABELLED, SELF_TRAINING, SYNTHETIC
from truegain.study.arms.scores import TrainedArm, with_bounds
from truegain.study.arms.worth import Worth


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
    worth: Worth | None = None
    """The further coded rows that would give a linear head as much. None if the study cannot say."""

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
            "fit": contrast and contrast.fit,
            "verdict": self.effect and self.effect.verdict,
            "worth": self.worth and self.worth.to_dict(),
        }


def findings_of(results: Evaluation) -> list[Finding]:
    """The LLM's labels, each source of synthetic rows, both together, and self-training."""
    pool, uses, found = results.pool, results.choice.uses, []

    def add(name: str, rows: int, cost: float | None) -> None:
        found.append(
            Finding(name, rows, cost, results.effect_of(uses[name].arm.name) if name in uses else None)
        )

    if pool and pool.source.answers:
        add(MODEL_LABELLED, len(pool.picked), pool.cost)
    for source in results.sources:
        add(source.arm(SYNTHETIC), len(source.rows.usable), source.cost)
    if llm := results.without_rows:
        found.append(Finding(f"{SYNTHETIC} ({llm.name})", 0, llm.cost, None))
    if pool and BOTH in uses and (used := uses[BOTH].arm.source):
        cost = None if pool.cost is None or used.cost is None else pool.cost + used.cost
        add(BOTH, len(pool.picked) + len(used.rows.usable), cost)
    if pool and SELF_TRAINING in results.screened:
        rows = len(pool.picked if pool.taught else pool.source.picked)
        found.append(Finding(SELF_TRAINING, rows, 0.0, results.effect_of(SELF_TRAINING)))
    return [replace(each, worth=_worth(results, each.effect)) for each in found]


def _worth(results: Evaluation, effect: ArmEffect | None) -> Worth | None:
    """The gain of the linear head, as the curve is theirs. One that a leak may explain gets no worth."""
    if results.curve and effect and effect.linear.effect.attributable:
        return results.curve.worth(effect.linear.gain)
    return None


def recommended(results: Evaluation, findings: Sequence[Finding]) -> Finding | None:
    """Of the sources that help, the best on the validation rows. None if none helps.

    Both sources together cost more than one, so they must clearly beat each that helps alone.
    """
    models = _models(results)
    helping = {each.name: each for each in findings if each.helps and each.name in models}
    alone = [name for name in helping if name != BOTH]
    if BOTH in helping:
        gains = (results.contrast(models[name].arm.name, models[BOTH].arm.name) for name in alone)
        if all(gain.effect.is_clear_gain for gain in gains):
            return helping[BOTH]
    return helping[min(alone, key=lambda name: models[name].log_loss)] if alone else None


def to_export(results: Evaluation, findings: Sequence[Finding]) -> TrainedArm:
    """The model of the recommended source or, if there is none, the best on the validation rows."""
    best = recommended(results, findings)
    return _models(results)[best.name] if best else results.choice.best


def _models(results: Evaluation) -> dict[str, TrainedArm]:
    """The compared arm of each source. Self-training has one if it is the best control."""
    control = results.choice.control
    return results.choice.uses | ({SELF_TRAINING: control} if control.usual == SELF_TRAINING else {})
