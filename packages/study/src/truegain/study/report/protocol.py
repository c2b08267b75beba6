"""What the paper's protocol found: the steps by which its score falls to the true one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE_NOTE, from_sample
from truegain.core.report.blocks import Change, Section, Table
from truegain.study.arms.comparison import ArmContrast
from truegain.study.arms.scores import with_bounds
from truegain.study.data.sources import RowSource
from truegain.study.report import methods, references
from truegain.study.report.files import Report
from truegain.study.report.results import results_header
from truegain.study.report.words import counted
from truegain.study.settings import Settings


@dataclass(frozen=True)
class PaperProtocol:
    """What `run_paper_protocol` returns."""

    corpus: Corpus
    settings: Settings
    source: RowSource
    steps: dict[str, tuple[evalkit.Estimate, evalkit.Estimate]]
    """For each step, the macro-F1 of models 1 and 2b with every vote as a test row."""
    seen: float
    """In the split by row, the share of model 2b's human test rows whose sentence it was trained on."""
    short: int
    """Synthetic training rows that its classes lack to reach the paper's size."""
    true: ArmContrast
    export: dict[str, Any] | None
    """None if the synthetic rows failed the test of independence."""

    @property
    def answer(self) -> list[str]:
        (one, two), *_, (_, honest) = self.steps.values()
        gain = self.true.gain.cell(signed=True)
        return [
            "This is the paper's protocol, which leaks test rows into training on purpose"
            + ", with synthetic rows that cannot be traced to what they were made from"
            * (self.source.rows.check == "untraced")
            + ". Publish none of its scores"
            + " but the last step's" * (not self.source.failed)
            + " as a model's quality.",
            *[self.source.failure] * self.source.failed,
            *[SAMPLE_NOTE] * from_sample(self.corpus.rows),
            f"Under it, model 2b scores a macro-F1 of {two:.3f} and seems to gain {two - one:+z.3f} over "
            f"model 1. On human sentences that it has not seen, it scores {honest:.3f} and gains {gain}."
            + " Each model was trained once, so that says nothing of the synthetic rows; add --seeds 3."
            * self.true.effect.provisional,
            f"With the rows split at random, {self.seen:.1%} of model 2b's human test rows have their "
            "sentence in its training set."
            + f" Its classes stay {self.short:,} synthetic rows short of the paper's size."
            * bool(self.short),
            "The exported model is model 2b of the last step. " * bool(self.export)
            + "No control was trained: for those, run the study without --protocol paper.",
        ]

    @property
    def screen(self) -> list[Table | str]:
        """What the command prints."""
        return [self.table, "\n\n".join(self.answer)]

    @property
    def table(self) -> Table:
        rows = [
            (f"{number}. {name}", one.cell(), two.cell(), Change(two - one))
            for number, (name, (one, two)) in enumerate(self.steps.items(), 1)
        ]
        return Table(
            "From the paper's protocol to the true score",
            ["Step", "Model 1", "Model 2b", "Gain"],
            rows,
            note="Macro-F1 with every vote as a test row, and 95% intervals. Each step keeps the changes "
            "before it. The first three score the same two models; the last trains them anew.",
            name="steps",
        )

    @property
    def report(self) -> Report:
        title = f"The paper's protocol, with its leaks: {Path(self.corpus.name).name}"
        sections = [Section("Step by step", [self.table]), Section("Methods", self._methods)]
        return Report(title, self.answer, sections, [*self._methods, " ".join(self.answer[:-1])])

    @property
    def _methods(self) -> list[str]:
        seeds = self.settings.seeds
        return [
            f"{methods.corpus(self.corpus, by_vote=True)} {methods.synthetic(self.source)}",
            f"We followed our reading of a published procedure {references.PAPER}, in {references.software()}"
            ". Every code was a row of its own, and rows were split at random within their class into 70% "
            "training, 15% validation and 15% test rows, so that one text could be in several parts. For "
            "model 1, the largest classes were cut down. For model 2b, the smaller ones were also filled "
            "with synthetic texts, in its test set too, and any neutral class was doubled. We fine-tuned "
            f"{methods.fine_tuning(self.settings)}, with {counted(seeds, 'seed')} for each model. We then "
            "mended three things in turn: both models were scored on the same human rows, the test classes "
            "got their real sizes, and both models were trained anew on a split by text. Scores are macro-F1"
            f"{', averaged over the seeds' * (seeds > 1)}, with 95% intervals from a Bayesian bootstrap "
            f"{references.BOOTSTRAP}.",
        ]

    def to_dict(self) -> dict[str, Any]:
        """The content of `results.json`."""
        return results_header("paper", self.settings) | {
            "warning": self.answer[0],
            "steps": [
                {
                    "name": name,
                    **with_bounds("model_1", one),
                    **with_bounds("model_2b", two),
                    "gain": two - one,
                }
                for name, (one, two) in self.steps.items()
            ],
            "test_rows_seen_in_training": self.seen,
            "synthetic_rows_short": self.short,
            "effects": {"vs_model_1": self.true.to_dict()},
            "synthetic_check": self.source.rows.check,
            "export": self.export,
        }
