"""What a study found."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from truegain import evalkit, lingmetrics
from truegain.core.contract import SPLITS
from truegain.core.corpus import Corpus
from truegain.core.votes import pool
from truegain.study.fitting import Fitted
from truegain.study.folder import FORMAT
from truegain.study.mixed_test import Allocation
from truegain.study.settings import Settings


def best(arms: Iterable[Fitted]) -> Fitted:
    """The arm with the highest macro-F1 on the validation rows. Test rows choose nothing."""
    return max(arms, key=lambda fitted: fitted.validation_macro_f1)


@dataclass(frozen=True)
class Contrast:
    """What an arm with synthetic rows gains over one without."""

    baseline: str
    augmented: str
    effect: evalkit.Effect

    @classmethod
    def between(cls, baseline: Fitted, augmented: Fitted, *, seed: int) -> "Contrast":
        sides = ([run.predictions for run in fitted.runs] for fitted in (baseline, augmented))
        effect = evalkit.effect(*sides, allow_collapsed=True, seed=seed)
        return cls(baseline.arm.name, augmented.arm.name, effect)

    def to_dict(self) -> dict[str, Any]:
        return {**self.effect.to_dict(), "baseline_arm": self.baseline, "augmented_arm": self.augmented}


@dataclass(frozen=True)
class Results:
    corpus: Corpus
    is_sample: bool
    settings: Settings
    """As the study ran, with the step budget filled in."""
    synthetic: Allocation
    generation: dict[str, Any] | None
    linguistics: lingmetrics.Comparison
    arms: dict[str, Fitted]
    collapsed: dict[str, str]
    """Arms that gave no usable model, with the reason."""
    vs_model_1: Contrast
    vs_control: Contrast
    """The best arm with synthetic rows against the best without, both chosen on validation rows."""
    vs_each_control: list[Contrast]
    """The same arm against every arm without synthetic rows."""
    winner: Fitted
    export: dict[str, Any]
    warnings: Sequence[str] = ()
    """What `corpus check` finds in the corpus."""

    @property
    def unbeaten(self) -> Contrast | None:
        """The strongest control that the synthetic rows do not clearly beat, if there is one."""
        open_ones = [each for each in self.vs_each_control if each.effect.macro.verdict != "helps"]
        return min(open_ones, key=lambda each: each.effect.macro.true, default=None)

    @property
    def verdict(self) -> str:
        """Against the best control. Validation rows can pick a weak one, so "helps" must hold for all."""
        found = self.vs_control.effect.macro.verdict
        return "cannot tell" if found == "helps" and self.unbeaten else found

    @property
    def sentences(self) -> dict[str, Counter[str | None]]:
        """Human sentences in each split by plurality label. Tied votes count under None."""
        pooled = pool(self.corpus.human)
        return {split: Counter(s.label for s in pooled if s.row.split == split) for split in SPLITS}

    def to_dict(self) -> dict[str, Any]:
        """The content of `results.json`."""
        return {
            "format": FORMAT,
            "version": version("truegain-study"),
            "settings": {
                name: getattr(self.settings, name) for name in ("encoder", "steps", "seed", "seeds")
            },
            "corpus": {
                "name": self.corpus.name,
                "model_written_sample": self.is_sample,
                "labels": self.corpus.label_set.names,
                "warnings": list(self.warnings),
                "sentences": {split: counts.total() for split, counts in self.sentences.items()},
            },
            "synthetic": {
                "usable": len(self.synthetic.usable),
                "train": Counter(row.label for row in self.synthetic.train),
                "test": Counter(row.label for row in self.synthetic.test),
                "short": self.synthetic.short,
                "dropped": self.synthetic.dropped,
                "generation": self.generation,
            },
            "lingmetrics": self.linguistics.to_dict(),
            "arms": {name: fitted.to_dict() for name, fitted in self.arms.items()},
            "collapsed": self.collapsed,
            "verdict": self.verdict,
            "effects": {
                "vs_model_1": self.vs_model_1.to_dict(),
                "vs_control": self.vs_control.to_dict(),
                "vs_each_control": {
                    each.baseline: each.effect.macro.to_dict() for each in self.vs_each_control
                },
            },
            "winner": {"arm": self.winner.arm.name, "seed": self.winner.best_run.seed},
            "export": self.export,
        }
