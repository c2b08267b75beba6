"""What a training run did: as data, as a table and in sentences."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from truegain.core.contract import SyntheticCheck
from truegain.core.leaks import REMEDY
from truegain.core.project import SAMPLE
from truegain.core.report.blocks import Table
from truegain.core.text.spelling import Spelling
from truegain.trainer.folder.files import RECORD
from truegain.trainer.onnx.fidelity import Export
from truegain.trainer.settings import Settings

FORMAT = 1

_REASONS = {
    "leaking": "copy a validation or test row, or were made from one",
    "unlabelled": "have no label",
    "weightless": "have the weight 0",
    "tied": "have tied votes",
    "unanswered": "were given as model-labelled, and have no answer",
    "held out": "are validation or test rows, whose answers are never taught",
    "doubted": "are synthetic, and the teacher gives them another label",
}

CHECK_NOTICES = {
    "untraced": "The model learned synthetic rows that do not say what they were made from. Their file "
    "passed the test of independence from the held-out rows, which can miss a leak.",
    "failed": "The model learned synthetic rows that seem to be made from validation or test rows, so its "
    f"scores on those are too high. {REMEDY}",
}


@dataclass(frozen=True)
class Inherited:
    """What a refitted model's forerunner scored on the test sentences, none of which it had learned."""

    sentences: int
    macro_f1: float
    vote_macro_f1: float
    """With every vote as one row. Without votes, the same as `macro_f1`."""

    def __str__(self) -> str:
        votes = f" ({self.vote_macro_f1:.3f} by votes)" * (self.vote_macro_f1 != self.macro_f1)
        return f"macro-F1 of {self.macro_f1:.3f}{votes} on {self.sentences:,} test sentences"


@dataclass(frozen=True, kw_only=True)
class Training:
    """A finished run. Its scores are the kept round's, on the rows that its rule was fitted on."""

    model: Path
    corpus: str
    synthetic: str | None
    settings: Settings
    labels: list[str]
    multi_label: bool
    spelling: str
    human_sentences: int
    synthetic_sentences: int
    model_labelled: list[str] = field(default_factory=list)
    """The files of a model's answers."""
    model_labelled_sentences: int = 0
    """Original sentences that no person has labelled, taught a model's probabilities."""
    combined_sentences: int = 0
    """Sentences whose own label or votes were combined with a model's answer."""
    predicted_by: list[str] = field(default_factory=list)
    """The models that gave those answers."""
    validation_sentences: int
    dropped: dict[str, int]
    """Training rows that were left out, by reason, such as "leaking" or "unlabelled"."""
    marks_matched: int = 0
    """Synthetic sentences whose mentions, hashtags, links, emoji or placeholders were changed."""
    synthetic_check: SyntheticCheck | None = None
    """None if every synthetic row could be traced, also of a model that this one learned from."""
    learning_rate: float
    """The peak rate of the attempt that succeeded."""
    penalties: dict[str, float] = field(default_factory=dict)
    """A linear head's L2 penalties, for "embeddings" and "ngrams". It has 0 for its rate and steps."""
    hardware: str
    steps: int
    best_step: int
    seconds: float
    validation_log_loss: float | None = None
    """After calibration; lower is better. It chose the round. None for a run that version 0.1.0 began."""
    validation_macro_f1: float
    validation_vote_macro_f1: float | None
    validation_f1: dict[str, float | None]
    rounds: list[dict[str, float]]
    inherited: Inherited | None = None
    """After a refit, if the corpus has test rows. The validation scores are then the forerunner's too."""
    fingerprint: str
    """Changes with the data, the encoder and the settings."""
    export: Export | None = None

    @classmethod
    def from_json(cls, text: str, model: Path) -> "Training | None":
        """The run that a record describes, or None if it is no record of this format."""
        try:
            saved = json.loads(text)
            run = cls(**{each.name: saved[each.name] for each in fields(cls) if each.name in saved})
            run = replace(run, inherited=Inherited(**saved["inherited"]) if run.inherited else None)
            return replace(run, model=model, settings=Settings(**saved["settings"]), export=None)
        except (ValueError, KeyError, TypeError):
            return None

    @classmethod
    def read(cls, model: Path) -> "Training | None":
        """The run that wrote a model folder, or None if its record is missing or damaged."""
        path = model / RECORD
        return cls.from_json(path.read_text("utf-8", errors="replace"), model) if path.is_file() else None

    @property
    def synthetic_share(self) -> float:
        original = self.human_sentences + self.model_labelled_sentences
        return self.synthetic_sentences / (original + self.synthetic_sentences)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "format": FORMAT,
            "model": str(self.model),
            "settings": self.settings.to_dict(),
            "inherited": self.inherited and asdict(self.inherited),
            "synthetic_share": self.synthetic_share,
            "export": self.export and self.export.to_dict(),
        }

    @property
    def scores(self) -> Table:
        rows = [*self.validation_f1.items(), ("macro-F1", self.validation_macro_f1)]
        if self.validation_vote_macro_f1 is not None:
            rows.append(("macro-F1 by votes", self.validation_vote_macro_f1))
        what = "regularisation" if self.settings.linear else "round"
        chosen = (
            f"The {what} was" if self.settings.recipe == "paper" else f"The {what} and decision rule were"
        )
        return Table(
            f"F1 on {self.validation_sentences:,} original validation sentences"
            + ", before the refit" * self.settings.refit,
            ["Label", "F1"],
            rows,
            f"{chosen} chosen on these sentences. Report scores on test rows instead."
            + " A label without a sentence counts as 0." * (None in self.validation_f1.values()),
        )

    @property
    def facts(self) -> list[str]:
        """The data and the run, a sentence each."""
        is_reduced = self.spelling != str(Spelling())
        is_sample = self.corpus.startswith(str(SAMPLE.resolve()))
        matched = f"Synthetic rows given human text's marks (@, #, links, emoji): {self.marks_matched:,}."
        answered = f", {self.model_labelled_sentences:,} model-labelled" * bool(self.model_labelled_sentences)
        combined = f"Sentences whose label was combined with a model's answer: {self.combined_sentences:,}."
        loss = self.validation_log_loss
        fitted = f"Kept the weights after step {self.best_step:,} of {self.steps:,}"
        if self.settings.linear:
            fitted = "Fitted linear weights on frozen embeddings and character n-grams"
        refitted = (
            "The model was refitted on every coded row, so none is left to test it. It inherits the "
            f"{self.inherited or 'validation scores, which are somewhat high,'} from a model that was "
            "trained in the same way without the held-out rows."
        )
        return [
            f"Trained on {self.human_sentences:,} original{answered} and {self.synthetic_sentences:,} "
            f"synthetic sentences ({self.synthetic_share:.1%} synthetic).",
            *[refitted] * self.settings.refit,
            *[combined] * bool(self.combined_sentences),
            *[f"The answers came from {', '.join(self.predicted_by)}."] * bool(self.predicted_by),
            *[f"The synthetic rows were {self.settings.use.description}."] * bool(self.synthetic_sentences),
            *[matched] * bool(self.marks_matched),
            *([CHECK_NOTICES[self.synthetic_check]] if self.synthetic_check else []),
            *["The leak guards were off, so scores on held-out rows are too high."] * self.settings.unguarded,
            *["The corpus is the bundled sample, which is model-written and model-labelled."] * is_sample,
            *(
                f"Rows left out because they {_REASONS[reason]}: {count:,}."
                for reason, count in self.dropped.items()
            ),
            *[f"The corpus is {self.spelling}, and the tokenizer reads every text so."] * is_reduced,
            f"{fitted}, which took {self.seconds:,.0f} s ({self.hardware}).",
            *([] if loss is None or self.settings.refit else [f"The validation log loss is {loss:.3f}."]),
        ]
