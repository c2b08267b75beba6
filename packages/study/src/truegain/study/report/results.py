"""All that a study found, and its form in `results.json`."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from truegain import lingmetrics
from truegain.core.report.blocks import Table
from truegain.study.arms.comparison import Evaluation
from truegain.study.arms.design import MODEL_1
from truegain.study.data.folder import FORMAT
from truegain.study.data.sources import RowSource
from truegain.study.report import answer, tables
from truegain.study.settings import Protocol, Settings


def results_header(protocol: Protocol, settings: Settings) -> dict[str, Any]:
    """The keys that `results.json` opens with under either protocol."""
    names = ("encoder", "steps", "batch_size", "seed", "seeds", "screen")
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
    export: dict[str, Any]
    warnings: list[str]
    """What `corpus check` finds in the corpus."""
    own_split: bool
    """Whether the corpus brought its split."""

    @property
    def answer(self) -> list[str]:
        return answer.paragraphs(self)

    @property
    def table(self) -> Table:
        return tables.overview(self)

    @property
    def recommendation(self) -> str:
        return answer.recommendation(self)

    def to_dict(self) -> dict[str, Any]:
        """The content of `results.json`."""
        first, controls = self.sources[0], self.vs_each_control
        doses = [{"arm": dose.arm.name, "rows": dose.arm.synthetic_rows} for dose in self.doses]
        return results_header("true", self.settings) | {
            "corpus": {
                "name": self.corpus.name,
                "model_written_sample": self.is_sample,
                "labels": self.corpus.label_set.names,
                "warnings": self.warnings,
                "sentences": {split: counts.total() for split, counts in self.sentences.items()},
            },
            "synthetic": first.to_dict(),
            "lingmetrics": self.linguistics[first.name].to_dict(),
            "generators": {source.name: self._generator(source) for source in self.sources},
            "arms": {name: each.to_dict() for name, each in self.arms.items()},
            "collapsed": self.collapsed,
            "verdict": self.verdict,
            "answer": answer.headline(self),
            "synthetic_check": self.choice.challenger.arm.synthetic_check,
            "recommendation": self.recommendation,
            "effects": {
                "vs_model_1": self.vs_model_1.to_dict(),
                "vs_control": self.vs_control.to_dict(),
                "vs_each_control": {each.baseline: each.effect.macro.to_dict() for each in controls},
                "each_vs_control": {name: each.to_dict() for name, each in self.each_vs_control.items()},
                "best_vs_model_1": self.contrast(MODEL_1, self.vs_control.augmented).effect.macro.to_dict(),
            },
            "dose": {"points": doses, "enough": self.enough} if doses else None,
            "winner": {"arm": self.winner.arm.name, "seed": self.winner.best_run.seed},
            "export": self.export,
        }

    def _generator(self, source: RowSource) -> dict[str, Any]:
        effects = {name: effect and effect.to_dict() for name, effect in self.effects_of(source).items()}
        return source.to_dict() | {"lingmetrics": self.linguistics[source.name].to_dict(), **effects}
