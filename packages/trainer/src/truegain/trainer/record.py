"""What a training run did: as data, as tables, and as the model's card."""

import json
import re
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from truegain.core.contract import SyntheticCheck
from truegain.core.leaks import REMEDY
from truegain.core.project import SAMPLE
from truegain.core.report.blocks import Table, format_cell
from truegain.core.text import Spelling
from truegain.trainer.settings import Settings

if TYPE_CHECKING:
    from truegain.trainer.deploy.exporting import Export

FORMAT = 1
RECORD = Path("training", "record.json")

_REASONS = {
    "leaking": "copy a validation or test row, or were made from one",
    "unlabelled": "have no label",
    "weightless": "have the weight 0",
    "tied": "have tied votes",
    "doubted": "are synthetic, and the teacher gives them another label",
}

CHECKS = {
    "untraced": "The model learned synthetic rows that do not say what they were made from. Their file "
    "passed the test of independence from the held-out rows, which can miss a leak.",
    "failed": "The model learned synthetic rows that seem to be made from validation or test rows, so its "
    f"scores on those are too high. {REMEDY}",
}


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
    validation_sentences: int
    dropped: dict[str, int]
    """Training rows that were left out: "leaking", "unlabelled", "weightless", "tied" or "doubted"."""
    marks_matched: int = 0
    """Synthetic sentences whose mentions, hashtags, links, emoji or placeholders were changed."""
    synthetic_check: SyntheticCheck | None = None
    """None if every synthetic row could be traced, also of a model that this one learned from."""
    learning_rate: float
    """The peak rate of the attempt that succeeded."""
    hardware: str
    steps: int
    best_step: int
    seconds: float
    validation_macro_f1: float
    validation_vote_macro_f1: float | None
    validation_f1: dict[str, float | None]
    rounds: list[dict[str, float]]
    fingerprint: str
    """Changes with the data, the encoder and the settings."""
    export: "Export | None" = None

    @classmethod
    def from_json(cls, text: str, model: Path) -> "Training | None":
        """The run that a record describes, or None if it is no record of this format."""
        try:
            saved = json.loads(text)
            run = cls(**{field.name: saved[field.name] for field in fields(cls) if field.name in saved})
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
        return self.synthetic_sentences / (self.human_sentences + self.synthetic_sentences)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "format": FORMAT,
            "model": str(self.model),
            "settings": asdict(self.settings),
            "synthetic_share": self.synthetic_share,
            "export": self.export and self.export.to_dict(),
        }

    @property
    def scores(self) -> Table:
        rows = [*self.validation_f1.items(), ("macro-F1", self.validation_macro_f1)]
        if self.validation_vote_macro_f1 is not None:
            rows.append(("macro-F1 by votes", self.validation_vote_macro_f1))
        chosen = "The round was" if self.settings.recipe == "paper" else "The round and decision rule were"
        return Table(
            f"F1 on {self.validation_sentences:,} original validation sentences",
            ["Label", "F1"],
            rows,
            f"{chosen} chosen on these sentences. Report scores on test rows instead.",
        )

    @property
    def facts(self) -> list[str]:
        """The data and the run, a sentence each."""
        is_reduced = self.spelling != str(Spelling())
        is_sample = self.corpus.startswith(str(SAMPLE.resolve()))
        matched = f"Synthetic rows given human text's marks (@, #, links, emoji): {self.marks_matched:,}."
        return [
            f"Trained on {self.human_sentences:,} original and {self.synthetic_sentences:,} synthetic "
            f"sentences ({self.synthetic_share:.1%} synthetic).",
            *[f"The synthetic rows were {self.settings.use.description}."] * bool(self.synthetic_sentences),
            *[matched] * bool(self.marks_matched),
            *([CHECKS[self.synthetic_check]] if self.synthetic_check else []),
            *["The leak guards were off, so scores on held-out rows are too high."] * self.settings.unguarded,
            *["The corpus is the bundled sample, which is model-written and model-labelled."] * is_sample,
            *(
                f"Rows left out because they {_REASONS[reason]}: {count:,}."
                for reason, count in self.dropped.items()
            ),
            *[f"The corpus is {self.spelling}, and the tokenizer reads every text so."] * is_reduced,
            f"Kept the weights after step {self.best_step:,} of {self.steps:,}, "
            f"which took {self.seconds:,.0f} s ({self.hardware}).",
        ]

    def card(self) -> str:
        """The model card, in Hugging Face's format. It names no path, since it may be published."""
        settings = self.settings
        local = Path(settings.encoder).exists()
        encoder = Path(settings.encoder).resolve().name if local else settings.encoder
        chosen = [
            ("Encoder", encoder),
            ("Corpus", Path(self.corpus).name),
            ("Synthetic rows", self.synthetic and Path(self.synthetic).name),
            ("Labels a text", "any number" if self.multi_label else "one"),
            ("Recipe", settings.recipe),
            ("Method", settings.method_name if self.synthetic_sentences else None),
            ("Small classes repeated", "yes" if settings.oversample else "no"),
            ("Class weights", "yes" if settings.class_weights else "no"),
            ("Steps", self.steps),
            ("Batch size", settings.batch_size),
            ("Peak learning rate", f"{self.learning_rate:.2g}"),
            ("Seed", str(settings.seed)),
        ]
        return _CARD.format(
            base_model="" if local else f"base_model: {json.dumps(encoder)}\n",
            facts="\n".join(f"- {fact}" for fact in self.facts),
            settings=_markdown(Table("Settings", ["Setting", "Value"], chosen)),
            scores=_markdown(self.scores),
        )


def _markdown(table: Table) -> str:
    def line(cells: Any) -> str:
        texts = (" ".join(format_cell(cell).split()) for cell in cells)
        return "| " + " | ".join(re.sub(r"[\\`*_\[\]<>|&!~$]", r"\\\g<0>", text) for text in texts) + " |"

    lines = [line(table.columns), "|---" * len(table.columns) + "|", *map(line, table.rows)]
    return "\n\n".join(filter(None, [f"## {table.title}", "\n".join(lines), table.note]))


_CARD = """\
---
library_name: transformers
pipeline_tag: text-classification
{base_model}tags:
- truegain
---

# A text classifier trained with truegain

{facts}

{settings}

{scores}

## Use

```python
from transformers import pipeline

pipeline("text-classification", model="path/to/this/folder")("A text to classify.")
```

The decision rule is part of the last layer: the highest score wins or, with several labels a text, every
score above 0.5. For calibrated probabilities, take the `offsets` in `truegain.json` off the logits, as
`truegain.classifier.Classifier` does.

`training/validation.jsonl` holds the validation texts, and `training/record.json` the corpus's path. Remove
them before you publish this folder if they are not public.
"""
