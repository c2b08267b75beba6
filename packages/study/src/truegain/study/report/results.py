"""All that a study found, and its form in `results.json`."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

from truegain import evalkit, lingmetrics
from truegain.core.report.blocks import Table
from truegain.study.arms.comparison import ArmEffect, Evaluation
from truegain.study.arms.design import LLM_ALONE, MODEL_1, MODEL_LABELLED
from truegain.study.arms.findings import Finding, findings_of, recommended
from truegain.study.data.folder import FORMAT
from truegain.study.data.sources import RowSource
from truegain.study.report import answer, coders, first_screen, tables
from truegain.study.settings import Protocol, Settings


def results_header(protocol: Protocol, settings: Settings) -> dict[str, Any]:
    """The keys that `results.json` opens with under either protocol."""
    names = ("encoder", "steps", "batch_size", "folds", "seed", "seeds", "screen", "quick")
    return {
        "format": FORMAT,
        "version": version("truegain-study"),
        "protocol": protocol,
        "settings": {name: getattr(settings, name) for name in names},
    }


@dataclass(frozen=True)
class Results(Evaluation):
    """What `run_study` returns."""

    linguistics: "dict[str, lingmetrics.Comparison]"
    """By the source's name."""
    unmeasured: str
    """Why `linguistics` is empty, if the text was not measured."""
    export: dict[str, Any]
    warnings: list[str]
    """What `corpus check` finds in the corpus."""
    own_split: bool
    """Whether the corpus brought its split."""

    @cached_property
    def findings(self) -> list[Finding]:
        """Each source of rows, with its cost and its effect."""
        return findings_of(self)

    @cached_property
    def agreement(self) -> evalkit.Agreement | None:
        """How near the exported model and the LLM come to another coder. None without coders' votes."""
        llm, seed = self.arms.get(LLM_ALONE), self.settings.seed
        return coders.agreement(self.scored, llm if llm and llm.folds == self.scored.folds else None, seed)

    @property
    def answer(self) -> list[str]:
        """The first screen in paragraphs: the verdicts, what qualifies them, and what to do next."""
        steps = first_screen.next_steps(self, self.findings)
        return [*first_screen.verdicts(self, self.findings), *first_screen.caveats(self), " ".join(steps)]

    @property
    def screen(self) -> list[Table | str]:
        """What the command prints: the first screen, with a table in place of its picture."""
        steps = "".join(f"\n- {step}" for step in first_screen.next_steps(self, self.findings))
        table = first_screen.sources_table(self, self.findings)
        return ["\n\n".join(self.answer[:-1]) + "\n", table, f"What to do next:{steps}"]

    @property
    def table(self) -> Table:
        return tables.overview(self)

    @property
    def recommendation(self) -> str:
        return answer.recommendation(self)

    def to_dict(self) -> dict[str, Any]:
        """The content of `results.json`."""
        first, challenger = next(iter(self.sources), None), self.choice.challenger
        doses = [{"arm": dose.arm.name, "rows": dose.arm.synthetic_rows} for dose in self.doses]
        best = recommended(self, self.findings)
        return results_header("true", self.settings) | {
            "corpus": {
                "name": self.corpus.name,
                "model_written_sample": self.is_sample,
                "labels": self.corpus.label_set.names,
                "warnings": self.warnings,
                "sentences": {split: self.sizes[split] for split in self.sentences},
            },
            "synthetic": first and first.to_dict(),
            "lingmetrics": first and self._measures(first),
            "generators": {source.name: self._generator(source) for source in self.sources},
            "pool": self.pool and self.pool.to_dict(),
            "arms": {name: each.to_dict() for name, each in self.arms.items()},
            "encoders": {name: control.to_dict() for name, control in self.encoders.items()},
            "folds": self.folds.to_dict(),
            "screening": {name: each.to_dict() for name, each in self.screened.items()},
            "collapsed": self.collapsed,
            "verdict": self.verdict,
            "answer": " ".join(first_screen.verdicts(self, self.findings)),
            "synthetic_check": challenger.arm.synthetic_check if challenger else first and first.rows.check,
            "recommendation": self.recommendation,
            "sources": {each.name: each.to_dict() for each in self.findings},
            "recommended_source": best and best.name,
            "effects": self._synthetic_effects() | self._model_labelled_effects(),
            "learning_curve": self.curve and self.curve.to_dict(),
            "dose": {"points": doses, "enough": self.enough} if doses else None,
            "winner": {"arm": self.winner.arm.name, "seed": self.winner.best_run.seed},
            "agreement": self.agreement and self.agreement.to_dict(),
            "export": self.export,
        }

    def _synthetic_effects(self) -> dict[str, Any]:
        ours = self.synthetic
        paper = ours if self.has_paper_models else None
        over_model_1 = paper and self.contrast(MODEL_1, paper.vs_control.augmented)
        return {
            "vs_model_1": paper and self.vs_model_1.to_dict(),
            "vs_control": ours and ours.vs_control.to_dict(),
            "vs_each_control": _by_control(ours),
            "each_vs_control": {n: each.macro_dict() for n, each in self.contrasts_with_control.items()},
            "best_vs_model_1": over_model_1 and over_model_1.macro_dict(),
        }

    def _model_labelled_effects(self) -> dict[str, Any]:
        whole: dict[str, Any] | None = None
        beside: dict[str, Any] | None = None
        if ours := self.model_labelled:
            # Its verdict and its summary are the study's, which hold against every control.
            finding = next(each for each in self.findings if each.name == MODEL_LABELLED)
            whole = ours.vs_control.to_dict() | {"summary": first_screen.verdict(self, finding)}
            whole["macro"]["verdict"] = ours.verdict
            beside = both.macro_dict() if (both := self.synthetic_beside_model_labelled) else None
        return {
            "model_labelled_vs_control": whole,
            "model_labelled_vs_each_control": _by_control(ours),
            "synthetic_beside_model_labelled": beside,
        }

    def _generator(self, source: RowSource) -> dict[str, Any]:
        effects = {name: effect and effect.to_dict() for name, effect in self.effects_of(source).items()}
        return source.to_dict() | {"lingmetrics": self._measures(source), **effects}

    def _measures(self, source: RowSource) -> dict[str, Any] | None:
        return None if self.unmeasured else self.linguistics[source.name].to_dict()


def _by_control(effect: ArmEffect | None) -> dict[str, Any]:
    return {each.baseline: each.macro_dict() for each in effect.vs_each_control} if effect else {}
