"""Choosing among trained arms on the validation rows, and comparing them on the test rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.project import from_sample
from truegain.study.arms.design import CONTROL, MODEL_1, MODEL_2B, MODEL_LABELLED
from truegain.study.arms.scores import TrainedArm
from truegain.study.arms.trial import PoolRows
from truegain.study.data.sources import RowSource
from truegain.study.data.split import sentence_counts, split_sizes
from truegain.study.settings import Settings
from truegain.trainer import DEFAULT_METHOD


@dataclass(frozen=True)
class Choice:
    """All that a study chooses. No test score has a part in it."""

    control: TrainedArm
    """The comparator: the best control, which may be the linear one."""
    encoder_control: TrainedArm
    """The best of them that has the challenger's encoder."""
    challenger: TrainedArm | None
    """The best arm that adds synthetic rows alone. It is one of a failed file only if there is no other."""
    winner: TrainedArm
    """The best arm that has an encoder to export."""

    @classmethod
    def among(cls, arms: Iterable[TrainedArm]) -> "Choice":
        # In a tie, a control comes first.
        ranked = sorted(arms, key=lambda each: (each.log_loss, not each.arm.is_control))
        seeds = max(len(each.runs) for each in ranked)
        # An arm that was only screened does not compete: one lucky seed would beat a mean of several.
        rivals = [each for each in ranked if len(each.runs) == seeds or each.arm.kind == "linear"]
        rivals = [each for each in rivals if each.arm.kind not in ("dose", "llm")]
        # A file that failed the test of independence inflates the validation score, so its arms come last.
        rivals.sort(key=lambda each: each.arm.synthetic_check == "failed")
        encoders = [each for each in rivals if each.arm.is_encoder]
        synthetic = (each for each in rivals if each.arm.uses_synthetic and not each.arm.pool_rows)
        return cls(
            control=next(each for each in rivals if each.arm.is_control),
            encoder_control=next(each for each in encoders if each.arm.is_control),
            challenger=next(synthetic, None),
            winner=encoders[0],
        )


@dataclass(frozen=True)
class ArmContrast:
    """What the arm `augmented` gains over the arm `baseline`."""

    baseline: str
    augmented: str
    effect: evalkit.Effect

    @classmethod
    def between(cls, baseline: TrainedArm, augmented: TrainedArm, *, seed: int) -> "ArmContrast":
        sides = ([run.test_predictions for run in side.runs] for side in (baseline, augmented))
        seedless: Literal["both"] | bool = baseline.is_seedless and (
            "both" if augmented.is_seedless else True
        )
        effect = evalkit.effect(*sides, allow_collapsed=True, seedless=seedless, seed=seed)
        return cls(baseline.arm.name, augmented.arm.name, effect)

    @property
    def gain(self) -> evalkit.Estimate:
        """The true effect on macro-F1."""
        return self.effect.macro.true

    @property
    def better(self) -> str | None:
        """The arm whose trained models clearly score higher, if there is one."""
        return {"augmented": self.augmented, "baseline": self.baseline}.get(str(self.effect.macro.better))

    def to_dict(self) -> dict[str, Any]:
        return {**self.effect.to_dict(), "baseline_arm": self.baseline, "augmented_arm": self.augmented}


def unbeaten(contrasts: Sequence[ArmContrast]) -> ArmContrast | None:
    """The contrast with the strongest control that is not clearly beaten, if there is one."""
    undecided = [each for each in contrasts if not each.effect.is_clear_gain]
    return min(undecided, key=lambda each: each.gain, default=None)


@dataclass(frozen=True)
class ArmEffect:
    """What an arm gains over the controls, and the verdict on the rows that it adds."""

    vs_control: ArmContrast
    """Against the comparator."""
    vs_encoder_control: ArmContrast
    vs_each_control: list[ArmContrast]

    @property
    def decisive(self) -> ArmContrast:
        """What the verdict rests on. A loss to TF-IDF is the encoder's, and no sign that the rows hurt."""
        return self.vs_encoder_control if unbeaten(self.vs_each_control) else self.vs_control

    @property
    def verdict(self) -> evalkit.Verdict:
        return evalkit.overall_verdict(self.decisive.effect, [each.effect for each in self.vs_each_control])


@dataclass(frozen=True)
class Evaluation:
    """A study's trained arms, and the contrasts between them, each of which is computed once."""

    corpus: Corpus
    settings: Settings
    """As the study ran, with the step budget filled in."""
    sources: list[RowSource]
    arms: dict[str, TrainedArm]
    collapsed: dict[str, str]
    """Arms that gave no usable model, with the reason."""
    choice: Choice
    pool: PoolRows | None
    without_rows: RowSource | None = field(default=None, kw_only=True)
    """In a study with a pool, the LLM if it wrote no usable row."""
    encoders: dict[str, TrainedArm] = field(default_factory=dict, kw_only=True)
    """If several encoders were tried, the control of each that gave one."""
    _contrasts: dict[tuple[str, str], ArmContrast] = field(default_factory=dict, init=False, repr=False)

    @property
    def winner(self) -> TrainedArm:
        return self.choice.winner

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

    def contrast(self, baseline: str, augmented: str) -> ArmContrast:
        """What the second arm gains over the first on the test rows."""
        if (baseline, augmented) not in self._contrasts:
            sides = (self.arms[baseline], self.arms[augmented])
            self._contrasts[baseline, augmented] = ArmContrast.between(*sides, seed=self.settings.seed)
        return self._contrasts[baseline, augmented]

    def effect_of(self, name: str) -> ArmEffect:
        """An arm against the controls. One that is a control itself is set against the others."""
        controls = {other: each for other, each in self.arms.items() if each.arm.is_control and other != name}
        choice = Choice.among(controls.values()) if self.arms[name].arm.is_control else self.choice
        return ArmEffect(
            self.contrast(choice.control.arm.name, name),
            self.contrast(choice.encoder_control.arm.name, name),
            [self.contrast(control, name) for control in controls],
        )

    @property
    def synthetic(self) -> ArmEffect | None:
        """The effect of the best arm with synthetic rows. None if the study has no such rows."""
        return self.effect_of(self.choice.challenger.arm.name) if self.choice.challenger else None

    @property
    def model_labelled(self) -> ArmEffect | None:
        """The effect of the LLM's labels. None if no model learned them."""
        return self.effect_of(MODEL_LABELLED) if MODEL_LABELLED in self.arms else None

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
        self._require_synthetic()
        if not self.has_paper_models:
            raise TruegainError("A study of several labels a row lacks the paper's models. See `vs_control`.")
        return self.contrast(MODEL_1, self.sources[0].arm(MODEL_2B))

    @property
    def vs_control(self) -> ArmContrast:
        """The best arm with synthetic rows against the comparator."""
        return self._require_synthetic().vs_control

    @property
    def vs_each_control(self) -> list[ArmContrast]:
        """The same arm against every control."""
        return self._require_synthetic().vs_each_control

    @property
    def each_vs_control(self) -> dict[str, evalkit.Difference]:
        """Every other arm against the comparator."""
        control = self.choice.control.arm.name
        return {name: self.contrast(control, name).effect.macro for name in self.arms if name != control}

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
        """The default method with more and more synthetic rows, from none to all. Empty unless asked for."""
        between = [each for each in self.arms.values() if each.arm.kind == "dose"]
        return between and [self.arms[CONTROL], *between, self.arms[self.sources[0].arm(DEFAULT_METHOD)]]

    @cached_property
    def enough(self) -> int | None:
        """The fewest synthetic rows that no larger dose clearly beats on the validation rows.

        None where the doses cannot tell: with one run of each, or on a file that failed.
        """
        if self.sources[0].failed or any(len(dose.runs) < 2 and not dose.is_seedless for dose in self.doses):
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
