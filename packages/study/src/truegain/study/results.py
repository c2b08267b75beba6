"""What a study found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from typing import Any

from truegain import evalkit, lingmetrics
from truegain.core.contract import SPLITS
from truegain.core.corpus import Corpus
from truegain.core.project import from_sample
from truegain.core.votes import pool
from truegain.study.arms import CONTROL, MODEL_1, MODEL_2B
from truegain.study.choice import Choice
from truegain.study.fitting import Fitted
from truegain.study.folder import FORMAT
from truegain.study.settings import Settings
from truegain.study.supply import Source
from truegain.trainer import DEFAULT_METHOD


@dataclass(frozen=True)
class Contrast:
    """What one arm gains over another."""

    baseline: str
    augmented: str
    effect: evalkit.Effect

    @classmethod
    def between(cls, baseline: Fitted, augmented: Fitted, *, seed: int) -> "Contrast":
        sides = ([run.predictions for run in fitted.runs] for fitted in (baseline, augmented))
        effect = evalkit.effect(
            *sides, allow_collapsed=True, seedless=baseline.arm.kind == "linear", seed=seed
        )
        return cls(baseline.arm.name, augmented.arm.name, effect)

    @property
    def is_clear_gain(self) -> bool:
        """Beyond the luck of the test rows and, where both sides have several seeds, that of training."""
        macro = self.effect.macro
        return macro.better == "augmented" if self.effect.provisional else macro.verdict == "helps"

    def to_dict(self) -> dict[str, Any]:
        return {**self.effect.to_dict(), "baseline_arm": self.baseline, "augmented_arm": self.augmented}


def unbeaten(contrasts: Sequence[Contrast]) -> Contrast | None:
    """The contrast with the strongest control that is not clearly beaten, if there is one."""
    open_ones = [each for each in contrasts if not each.is_clear_gain]
    return min(open_ones, key=lambda each: each.effect.macro.true, default=None)


def verdict(chosen: Contrast, contrasts: Sequence[Contrast]) -> str:
    """Against the best control. Validation rows can pick a weak one, so "helps" must hold for all."""
    found = chosen.effect.macro.verdict
    return "cannot tell" if found == "helps" and unbeaten(contrasts) else found


@dataclass(frozen=True)
class Results:
    corpus: Corpus
    settings: Settings
    """As the study ran, with the step budget filled in."""
    sources: list[Source]
    linguistics: dict[str, lingmetrics.Comparison]
    """By the source's name."""
    arms: dict[str, Fitted]
    collapsed: dict[str, str]
    """Arms that gave no usable model, with the reason."""
    choice: Choice
    export: dict[str, Any]
    warnings: Sequence[str] = ()
    """What `corpus check` finds in the corpus."""
    headline: str = ""
    """The verdict in words, with what it rests on."""
    recommendation: str = ""
    own_split: bool = False
    """Whether the corpus brought its split."""
    _contrasts: dict[tuple[str, str], Contrast] = field(default_factory=dict, repr=False)

    @property
    def winner(self) -> Fitted:
        return self.choice.winner

    @cached_property
    def is_sample(self) -> bool:
        return from_sample(self.corpus.rows)

    def contrast(self, baseline: str, augmented: str) -> Contrast:
        """What the second arm gains over the first on the test rows."""
        if (baseline, augmented) not in self._contrasts:
            sides = (self.arms[baseline], self.arms[augmented])
            self._contrasts[baseline, augmented] = Contrast.between(*sides, seed=self.settings.seed)
        return self._contrasts[baseline, augmented]

    @property
    def vs_model_1(self) -> Contrast:
        """The paper's comparison, with the first generator's rows."""
        return self.contrast(MODEL_1, self.sources[0].arm(MODEL_2B))

    @property
    def vs_control(self) -> Contrast:
        """The best arm with synthetic rows against the best without, both chosen on validation rows."""
        return self.contrast(self.choice.control.arm.name, self.choice.challenger.arm.name)

    @property
    def vs_each_control(self) -> list[Contrast]:
        """The same arm against every arm without synthetic rows."""
        controls = [name for name, fitted in self.arms.items() if not fitted.arm.uses_synthetic]
        return [self.contrast(name, self.choice.challenger.arm.name) for name in controls]

    @property
    def each_vs_control(self) -> dict[str, evalkit.Difference]:
        """Every other arm against the best without synthetic rows."""
        control = self.choice.control.arm.name
        return {name: self.contrast(control, name).effect.macro for name in self.arms if name != control}

    @property
    def decisive(self) -> Contrast:
        """What the verdict rests on. A loss to TF-IDF is the encoder's, and no sign that the rows hurt."""
        if not unbeaten(self.vs_each_control):
            return self.vs_control
        return self.contrast(self.choice.encoder_control.arm.name, self.choice.challenger.arm.name)

    @property
    def verdict(self) -> str:
        return verdict(self.decisive, self.vs_each_control)

    @property
    def doses(self) -> list[Fitted]:
        """The default method with more and more synthetic rows, from none to all. Empty unless asked for."""
        between = [fitted for fitted in self.arms.values() if fitted.arm.kind == "dose"]
        full = self.arms[self.sources[0].arm(DEFAULT_METHOD)]
        return [self.arms[CONTROL], *between, full] if between else []

    @cached_property
    def enough(self) -> int | None:
        """The fewest synthetic rows that no larger dose clearly beats on the validation rows.

        None where the doses cannot tell: with one run of each, or on a file that failed.
        """
        if self.sources[0].rows.check == "failed" or any(len(fitted.runs) < 2 for fitted in self.doses):
            return None
        sides = [[run.validated for run in fitted.runs] for fitted in self.doses]
        for place, fitted in enumerate(self.doses):
            gains = (
                evalkit.effect(sides[place], more, split="validation", allow_collapsed=True, seed=0)
                for more in sides[place + 1 :]
            )
            if not any(gain.macro.verdict == "helps" for gain in gains):
                return fitted.arm.synthetic_rows
        return None

    @cached_property
    def sentences(self) -> dict[str, Counter[str | None]]:
        """Human sentences in each split by plurality label. Tied votes count under None."""
        pooled = pool(self.corpus.human)
        return {split: Counter(s.label for s in pooled if s.row.split == split) for split in SPLITS}

    def to_dict(self) -> dict[str, Any]:
        """The content of `results.json`."""
        first, names = self.sources[0], ("encoder", "steps", "batch_size", "seed", "seeds", "screen")
        doses = [{"arm": fitted.arm.name, "rows": fitted.arm.synthetic_rows} for fitted in self.doses]
        return {
            "format": FORMAT,
            "version": version("truegain-study"),
            "protocol": "true",
            "settings": {name: getattr(self.settings, name) for name in names},
            "corpus": {
                "name": self.corpus.name,
                "model_written_sample": self.is_sample,
                "labels": self.corpus.label_set.names,
                "warnings": list(self.warnings),
                "sentences": {split: counts.total() for split, counts in self.sentences.items()},
            },
            "synthetic": first.to_dict(),
            "lingmetrics": self.linguistics[first.name].to_dict(),
            "generators": {source.name: self._generator(source) for source in self.sources},
            "arms": {name: fitted.to_dict() for name, fitted in self.arms.items()},
            "collapsed": self.collapsed,
            "verdict": self.verdict,
            "answer": self.headline,
            "synthetic_check": self.choice.challenger.arm.synthetic_check,
            "recommendation": self.recommendation,
            "effects": {
                "vs_model_1": self.vs_model_1.to_dict(),
                "vs_control": self.vs_control.to_dict(),
                "vs_each_control": {
                    each.baseline: each.effect.macro.to_dict() for each in self.vs_each_control
                },
                "each_vs_control": {name: each.to_dict() for name, each in self.each_vs_control.items()},
                "best_vs_model_1": self.contrast(MODEL_1, self.vs_control.augmented).effect.macro.to_dict(),
            },
            "dose": {"points": doses, "enough": self.enough} if doses else None,
            "winner": {"arm": self.winner.arm.name, "seed": self.winner.best_run.seed},
            "export": self.export,
        }

    def own_effect(self, source: Source) -> evalkit.Difference | None:
        """The default method with this source's rows against the best control, unless it collapsed."""
        return self.each_vs_control.get(source.arm(DEFAULT_METHOD))

    def paper_effect(self, source: Source) -> evalkit.Difference | None:
        """Model 2b against model 1, if there is one with this source's rows."""
        name = source.arm(MODEL_2B)
        return self.contrast(MODEL_1, name).effect.macro if name in self.arms else None

    def _generator(self, source: Source) -> dict[str, Any]:
        own, paper = self.own_effect(source), self.paper_effect(source)
        return source.to_dict() | {
            "lingmetrics": self.linguistics[source.name].to_dict(),
            "vs_control": own and own.to_dict(),
            "vs_model_1": paper and paper.to_dict(),
        }
