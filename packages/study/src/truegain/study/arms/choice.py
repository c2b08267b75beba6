"""Screening all arms as linear heads, and fine-tuning the best control and the best use of each source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from truegain.study.arms.design import BEST_CONTROL, CONTROL, SELF_TRAINING, Arm, families
from truegain.study.arms.scores import SeedRun, TrainedArm
from truegain.study.arms.training import ArmTrainer

BEST_OTHER_CONTROL = "best control but self-training"
_BEST_SYNTHETIC = "with the best synthetic rows"


@dataclass(frozen=True)
class Choice:
    """All that a study chooses. A choice that is scored on a fold's test rows was made inside that fold."""

    control: TrainedArm
    """The best control that has an encoder. Every gain is measured against it."""
    uses: dict[str, TrainedArm]
    """The best use of each source of rows, by the source's name."""
    challenger: TrainedArm | None
    """The best arm that adds synthetic rows alone. It is one of a failed file only if there is no other."""
    best: TrainedArm
    """The one of these that the study recommends."""
    winner: TrainedArm
    """The exported model: `best`, on the standard split."""

    @classmethod
    def among(cls, control: TrainedArm, uses: dict[str, TrainedArm]) -> "Choice":
        """The choice by the validation rows alone. Its `winner` is yet to be replaced."""
        # A file that failed the test of independence inflates the validation score.
        sound = [each for each in uses.values() if each.arm.synthetic_check != "failed"]
        synthetic = _adding_synthetic(sound) or _adding_synthetic(list(uses.values()))
        challenger = best_in_each_fold(_BEST_SYNTHETIC, synthetic) if synthetic else None
        if challenger and (same := [each for each in synthetic if each.chosen == challenger.chosen]):
            challenger = same[0]
        best = min([control, *sound], key=lambda each: each.log_loss)
        return cls(control, uses, challenger, best, best)


@dataclass(frozen=True)
class Trained:
    """What `compare` gives."""

    screened: dict[str, TrainedArm]
    heads: dict[str, TrainedArm]
    arms: dict[str, TrainedArm]
    choice: Choice


def best_in_each_fold(name: str, arms: Sequence[TrainedArm]) -> TrainedArm:
    """In each fold, the arm with the least log loss on that fold's own validation rows. Ties go to the first.

    One fold's validation rows are another's test rows, so a choice over all folds would flatter the arm.
    On the standard split, the best arm is returned as it is.
    """
    picks = [min(arms, key=lambda each: each.log_loss_in(fold)) for fold in range(arms[0].folds)]
    if len(picks) == 1:
        return picks[0]
    runs = [
        SeedRun([pick.runs[repeat].fits[fold] for fold, pick in enumerate(picks)])
        for repeat in range(len(picks[0].runs))
    ]
    usual = max(picks, key=picks.count)
    arm = replace(usual.arm, name=name, parts=[fit.arm for fit in runs[0].fits])
    return replace(usual, arm=arm, runs=usual.runs if len(set(picks)) == 1 else runs)


def compare(training: ArmTrainer, arms: Sequence[Arm], paper_seeds: int) -> Trained:
    """Train what `plan_arms` gives. The paper's four models get `paper_seeds`, on the standard split."""
    settings = training.settings
    screened = training.train([arm for arm in arms if arm.is_screened], linear=True, required=[CONTROL])
    control = _best_head(BEST_CONTROL, [arm for arm in arms if arm.is_control], screened)
    assert control
    uses = {source: _best_head(name, own, screened) for source, (name, own) in families(arms).items()}
    others = [arm for arm in arms if arm.is_control and arm.name != SELF_TRAINING]
    other = _best_head(BEST_OTHER_CONTROL, others, screened) if SELF_TRAINING in screened else None
    chosen = {each.arm.name: each for each in (control, *uses.values()) if each}
    heads = screened | chosen | ({other.arm.name: other} if other else {})

    paper = [replace(arm, parts=()) for arm in arms if arm.kind == "paper"]
    seeds = {arm.name: paper_seeds for arm in paper if arm.in_papers_pair or not settings.screen}
    compared = [] if settings.linear_verdict else [each.arm for each in chosen.values()]
    compared += [arm for arm in arms if arm.kind == "method" and not arm.is_screened]
    seeds |= {arm.name: settings.seeds for arm in compared}
    wanted = list({arm.name: arm for arm in (*compared, *paper)}.values())
    # The report cannot do without the paper's comparison, which is that of the first source.
    required = [control.arm.name, *[arm.name for arm in paper if arm.in_papers_pair][:2]]
    tuned = training.train(wanted, linear=settings.linear_verdict, seeds=seeds, required=required)
    final = chosen if settings.linear_verdict else tuned

    best_uses = {}
    for source, (name, own) in families(arms).items():
        head = uses[source]
        names = [*([head.arm.name] if head else []), *(arm.name for arm in own if not arm.is_screened)]
        if head and (rivals := [final[each] for each in names if each in final]):
            best_uses[source] = best = best_in_each_fold(name, rivals)
            heads[best.arm.name] = head
    choice = Choice.among(final[control.arm.name], best_uses)
    if (challenger := choice.challenger) and challenger.arm.name not in heads:
        own_heads = [heads[each.arm.name] for each in _adding_synthetic(list(best_uses.values()))]
        heads[challenger.arm.name] = best_in_each_fold(challenger.arm.name, own_heads)

    order = {arm.name: screened.get(arm.name) for arm in arms}
    further = {each.arm.name: each for each in (choice.control, *best_uses.values(), challenger) if each}
    every = order | ({other.arm.name: other} if other else {}) | tuned | further
    # An arm counts as collapsed if its last training did, whatever its linear head gave.
    for name in tuned:
        training.collapsed.pop(name, None)
    kept = {name: each for name, each in every.items() if each and name not in training.collapsed}
    return Trained(screened, heads, kept, choice)


def on_the_standard_split(training: ArmTrainer, arms: Sequence[Arm], best: TrainedArm) -> TrainedArm:
    """The model to export: of the arms behind `best`, the one that most folds chose."""
    linear = training.settings.quick
    if best.folds == 1 and best.linear_head == linear:
        return best
    arm = next(replace(arm, parts=()) for arm in arms if arm.name == best.usual)
    return training.train([arm], linear=linear, required=[arm.name])[arm.name]


def _best_head(name: str, arms: Sequence[Arm], screened: dict[str, TrainedArm]) -> TrainedArm | None:
    heads = [screened[arm.name] for arm in arms if arm.is_encoder and arm.name in screened]
    return best_in_each_fold(name, heads) if heads else None


def _adding_synthetic(arms: Sequence[TrainedArm]) -> list[TrainedArm]:
    return [each for each in arms if each.arm.uses_synthetic and not each.arm.pool_rows]
