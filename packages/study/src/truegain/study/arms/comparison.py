"""Comparing trained arms on the test rows, like against like."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.project import from_sample
from truegain.study.arms.choice import BEST_OTHER_CONTROL, Choice
from truegain.study.arms.design import BOTH, CONTROL, MODEL_1, MODEL_2B, MODEL_LABELLED, SELF_TRAINING
from truegain.study.arms.scores import TrainedArm
from truegain.study.arms.trial import PoolRows
from truegain.study.arms.worth import LearningCurve
from truegain.study.data.folds import Folds
from truegain.study.data.sources import RowSource
from truegain.study.data.split import sentence_counts, split_sizes
from truegain.study.settings import Settings
from truegain.trainer import DEFAULT_METHOD


@dataclass(frozen=True)
class ArmContrast:
    """What the arm `augmented` gains over the arm `baseline`."""

    baseline: str
    augmented: str
    effect: evalkit.Effect
    fit: Literal["linear", "fine-tuned"] | None = None
    """What the two sides are, or the baseline if the other side is the LLM alone."""

    @classmethod
    def between(cls, baseline: TrainedArm, augmented: TrainedArm, *, seed: int) -> "ArmContrast":
        sides = ([run.test_predictions for run in side.runs] for side in (baseline, augmented))
        seedless: Literal["both"] | bool = baseline.is_seedless and (
            "both" if augmented.is_seedless else True
        )
        effect = evalkit.effect(*sides, allow_collapsed=True, seedless=seedless, seed=seed)
        return cls(baseline.arm.name, augmented.arm.name, effect, baseline.fit)

    @property
    def gain(self) -> evalkit.Estimate:
        """The true effect on macro-F1."""
        return self.effect.macro.true

    @property
    def better(self) -> str | None:
        """The arm whose trained models clearly score higher, if there is one."""
        return {"augmented": self.augmented, "baseline": self.baseline}.get(str(self.effect.macro.better))

    def to_dict(self) -> dict[str, Any]:
        sides = {"baseline_arm": self.baseline, "augmented_arm": self.augmented, "fit": self.fit}
        return self.effect.to_dict() | sides

    def macro_dict(self) -> dict[str, Any]:
        return self.effect.macro.to_dict() | {"fit": self.fit}


def unbeaten(contrasts: Sequence[ArmContrast]) -> ArmContrast | None:
    """The contrast with the strongest control that is not clearly beaten, if there is one."""
    undecided = [each for each in contrasts if not each.effect.is_clear_gain]
    return min(undecided, key=lambda each: each.gain, default=None)


@dataclass(frozen=True)
class ArmEffect:
    """What an arm gains over the controls, and the verdict on the rows that it adds."""

    vs_control: ArmContrast
    """Against the best control."""
    linear: ArmContrast
    """The same, between the linear heads of the two."""
    vs_each_control: list[ArmContrast]
    """Fine-tuned against those that are fine-tuned on the same rows, and as linear heads against the rest."""
    without_the_rows: ArmContrast | None = None
    """Against the plain control, if the best one is self-trained: the rows may not cause a loss to that."""

    @property
    def verdict(self) -> evalkit.Verdict:
        own = self.without_the_rows
        if own and self.vs_control.effect.macro.verdict == "hurts" != own.effect.macro.verdict:
            return "cannot tell"
        return evalkit.overall_verdict(self.vs_control.effect, [each.effect for each in self.vs_each_control])


@dataclass(frozen=True)
class Evaluation:
    """A study's trained arms, and the contrasts between them, each of which is computed once."""

    corpus: Corpus
    settings: Settings
    """As the study ran, with the steps, the folds and the seeds of the compared arms filled in."""
    sources: list[RowSource]
    arms: dict[str, TrainedArm]
    """Each arm once: as it was fine-tuned or trained on the standard split, or else as it was screened."""
    collapsed: dict[str, str]
    """Arms that gave no usable model, with the reason."""
    choice: Choice
    pool: PoolRows | None
    folds: Folds = field(kw_only=True)
    screened: dict[str, TrainedArm] = field(kw_only=True)
    """The linear models of all controls, methods and doses on all folds, and the LLM alone."""
    heads: dict[str, TrainedArm] = field(kw_only=True, repr=False)
    """Those, and the linear heads of the arms that were chosen among them."""
    curve: LearningCurve | None = field(default=None, kw_only=True)
    """What more coded rows would bring. None if the corpus is too small to say."""
    without_rows: RowSource | None = field(default=None, kw_only=True)
    """In a study with a pool, the LLM if it wrote no usable row."""
    encoders: dict[str, TrainedArm] = field(default_factory=dict, kw_only=True)
    """If several encoders were tried, the control of each that gave one."""
    _contrasts: dict[tuple[int, ...], ArmContrast] = field(default_factory=dict, kw_only=True, repr=False)

    @property
    def winner(self) -> TrainedArm:
        """The arm that is exported."""
        return self.choice.winner

    @property
    def scored(self) -> TrainedArm:
        """Whose test scores stand for the exported model's: its like in every fold, if that was trained."""
        return self.choice.best if self.choice.best.fit == self.winner.fit else self.winner

    @cached_property
    def is_sample(self) -> bool:
        return from_sample(self.corpus.rows)

    @cached_property
    def sentences(self) -> dict[str, Counter[str | None]]:
        return sentence_counts(self.corpus)

    @cached_property
    def sizes(self) -> Counter[str | None]:
        """How many sentences each split has."""
        return split_sizes(self.corpus)

    @property
    def has_paper_models(self) -> bool:
        """They need synthetic rows, and a corpus with one label a row or with votes."""
        return MODEL_1 in self.arms

    def contrast(self, baseline: str, augmented: str, *, linear: bool = False) -> ArmContrast:
        """What the second arm gains over the first on the test rows.

        Where the two differ in their fit or their test rows, and with `linear`, their linear heads stand in.
        """
        if (sides := self._alike(baseline, augmented, linear=linear)) is None:
            raise TruegainError(f"“{baseline}” and “{augmented}” were not trained and tested alike.")
        # An arm that every fold chose has two names, and one list of runs.
        if (key := tuple(id(side.runs) for side in sides)) not in self._contrasts:
            self._contrasts[key] = ArmContrast.between(*sides, seed=self.settings.seed)
        return replace(self._contrasts[key], baseline=sides[0].arm.name, augmented=sides[1].arm.name)

    def effect_of(self, name: str) -> ArmEffect:
        """An arm against the controls. Self-training is set against the others, as a linear head."""
        controls = [other for other, each in self.screened.items() if each.arm.is_control and other != name]
        best, linear = self.choice.control.arm.name, name == SELF_TRAINING
        if linear:
            rivals = [other for other in controls if self.screened[other].arm.is_encoder]
            best = min(rivals, key=lambda other: self.screened[other].log_loss)
            best = BEST_OTHER_CONTROL if self.folds.count > 1 else best
        return ArmEffect(
            self.contrast(best, name, linear=linear),
            self.contrast(best, name, linear=True),
            [self.contrast(each, name, linear=linear) for each in dict.fromkeys([*controls, best])],
            self.contrast(CONTROL, name)
            if SELF_TRAINING in self.choice.control.chosen and not linear
            else None,
        )

    def _alike(self, *names: str, linear: bool = False) -> tuple[TrainedArm, TrainedArm] | None:
        for arms in (self.heads,) if linear else (self.arms, self.heads):
            one, other = map(arms.get, names)
            if one and other and one.folds == other.folds and other.fit in (one.fit, None):
                return one, other
        return None

    @property
    def synthetic(self) -> ArmEffect | None:
        """The effect of the best arm with synthetic rows. None if the study has no such rows."""
        return self.effect_of(self.choice.challenger.arm.name) if self.choice.challenger else None

    @property
    def model_labelled(self) -> ArmEffect | None:
        """The effect of the LLM's labels. None if no model learned them."""
        use = self.choice.uses.get(MODEL_LABELLED)
        return self.effect_of(use.arm.name) if use else None

    @property
    def synthetic_beside_model_labelled(self) -> ArmContrast | None:
        """What synthetic rows add to the LLM's labels. None unless a model learned both."""
        alone, both = map(self.choice.uses.get, (MODEL_LABELLED, BOTH))
        return self.contrast(alone.arm.name, both.arm.name) if alone and both else None

    @property
    def verdict(self) -> evalkit.Verdict:
        """On synthetic rows."""
        return self.synthetic.verdict if self.synthetic else "cannot tell"

    @property
    def all_failed(self) -> bool:
        """Whether the study has no rows but those of files that failed the test of independence."""
        return not self.pool and all(source.failed for source in self.sources)

    @property
    def vs_model_1(self) -> ArmContrast:
        """The paper's comparison, with the first source's rows."""
        if not self.has_paper_models:
            raise TruegainError("The paper's models need synthetic rows, and one label a row.")
        return self.contrast(MODEL_1, self.sources[0].arm(MODEL_2B))

    @property
    def vs_control(self) -> ArmContrast:
        """The best arm with synthetic rows against the best control."""
        return self._require_synthetic().vs_control

    @property
    def vs_each_control(self) -> list[ArmContrast]:
        """The same arm against every control."""
        return self._require_synthetic().vs_each_control

    @property
    def contrasts_with_control(self) -> dict[str, ArmContrast]:
        """Every other arm against the best control. Under cross-validation, models 2a and 2b have no like."""
        control = self.choice.control.arm.name
        others = (name for name in self.arms if name != control and self._alike(control, name))
        return {name: self.contrast(control, name) for name in others}

    @property
    def each_vs_control(self) -> dict[str, evalkit.Difference]:
        """What those contrasts say of macro-F1."""
        return {name: each.effect.macro for name, each in self.contrasts_with_control.items()}

    def _require_synthetic(self) -> ArmEffect:
        if self.synthetic is None:
            raise TruegainError("This study has no synthetic rows. See `model_labelled` and `findings`.")
        return self.synthetic

    def effects_of(self, source: RowSource) -> dict[str, evalkit.Difference | None]:
        """The effects of a source's default method and of its model 2b. None for an arm that is missing."""
        paper = source.arm(MODEL_2B)
        return {
            "vs_control": self.each_vs_control.get(source.arm(DEFAULT_METHOD)),
            "vs_model_1": self.contrast(MODEL_1, paper).effect.macro if paper in self.arms else None,
        }

    @property
    def doses(self) -> list[TrainedArm]:
        """Linear heads with more and more synthetic rows, from none to all. Empty unless asked for."""
        between = [name for name, each in self.screened.items() if each.arm.kind == "dose"]
        names = between and [CONTROL, *between, self.sources[0].arm(DEFAULT_METHOD)]
        return [self.screened[name] for name in names if name in self.screened]

    @cached_property
    def enough(self) -> int | None:
        """The fewest synthetic rows that no larger dose clearly beats on the validation rows.

        None on a file that failed the test of independence.
        """
        if self.sources[0].failed:
            return None
        sides = [[run.validation_predictions for run in dose.runs] for dose in self.doses]
        for place, dose in enumerate(self.doses):
            gains = (
                evalkit.effect(sides[place], more, split="validation", allow_collapsed=True, seed=0)
                for more in sides[place + 1 :]
            )
            if not any(gain.is_clear_gain for gain in gains):
                return dose.arm.synthetic_rows
        return None
