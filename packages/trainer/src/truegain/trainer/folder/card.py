"""The model card, in Hugging Face's format. It names no path, since it may be published."""

import hashlib
import json
from pathlib import Path

from truegain.core.errors import TruegainError
from truegain.core.report.blocks import Table
from truegain.core.report.formats import to_markdown
from truegain.core.storage.files import write_text
from truegain.trainer.folder.files import CARD
from truegain.trainer.folder.record import Training

_SIGNATURE = "\n<!-- truegain "
# A card of the first release has no signature, and is known by its first and last words.
_CARD_TITLE = "# A text classifier trained with truegain"
_CARD_ENDINGS = ("they are not public.\n", "held-out rows were left out.\n")
_CARD = """\
---
library_name: {library}
pipeline_tag: text-classification
{base_model}tags:
- truegain
---

# A text classifier trained with truegain

{facts}

{settings}
{scores}{more}
## Use

{use}
The decision rule is part of the last layer: the highest score wins or, with several labels a text, every
positive logit. For calibrated probabilities, take the `offsets` in `truegain.json` off the logits, as
`truegain.classifier.Classifier` does.

`training/validation.jsonl` holds the validation texts, and `training/record.json` the corpus's path. Remove
them before you publish this folder if they are not public.
"""
_USE = """\
```python
from transformers import pipeline

pipeline("text-classification", model="path/to/this/folder")("A text to classify.")
```
"""
_USE_LINEAR = """\
```python
from truegain.classifier import Classifier

Classifier.load("path/to/this/folder").predict(["A text to classify."])
```

That needs `onnx/model.onnx`, which `trainer export` writes. `linear.npz` holds the head alone, with the name
or the path of its encoder, so `transformers` cannot load this folder.
"""


def write_card(folder: Path, run: Training, more: str = "") -> None:
    """Write the run's card, with `more` Markdown after its scores and a checksum that shows later edits."""
    settings = run.settings
    local = Path(settings.encoder).exists()
    encoder = Path(settings.encoder).resolve().name if local else settings.encoder
    penalties = [(f"L2 penalty, {name}", f"{value:.2g}") for name, value in run.penalties.items()]
    steps = [
        ("Steps", run.steps),
        ("Batch size", settings.batch_size),
        ("Peak learning rate", f"{run.learning_rate:.2g}"),
    ]
    chosen = [
        ("Encoder", encoder),
        ("Corpus", Path(run.corpus).name),
        ("Synthetic rows", run.synthetic and Path(run.synthetic).name),
        ("Model-labelled rows", ", ".join(Path(file).name for file in run.model_labelled) or None),
        ("Labels a text", "any number" if run.multi_label else "one"),
        ("Recipe", settings.recipe),
        ("Method", settings.method_name if run.synthetic_sentences else None),
        ("Small classes repeated", "yes" if settings.oversample else "no"),
        ("Class weights", "yes" if settings.class_weights else "no"),
        *(penalties if settings.linear else steps),
        ("Seed", str(settings.seed)),
    ]
    card = _CARD.format(
        base_model="" if local else f"base_model: {json.dumps(encoder)}\n",
        facts="\n".join(f"- {fact}" for fact in run.facts),
        settings=to_markdown(Table("Settings", ["Setting", "Value"], chosen)),
        scores=to_markdown(run.scores),
        more=more,
        library="onnx" if settings.linear else "transformers",
        use=_USE_LINEAR if settings.linear else _USE,
    )
    write_text(folder / CARD, _signed(card))


def protect_card(out: Path) -> None:
    """Refuse to replace a model card that the user has written or edited."""
    text = (out / CARD).read_text(encoding="utf-8", errors="replace") if (out / CARD).is_file() else ""
    released = _CARD_TITLE in text and text.endswith(_CARD_ENDINGS)
    if text and not released and text != _signed(text.rpartition(_SIGNATURE)[0]):
        raise TruegainError(
            f"{out / CARD} is not as truegain wrote it, and a new model's card would replace it. "
            "Move it away, or choose another folder."
        )


def _signed(card: str) -> str:
    return f"{card}{_SIGNATURE}{hashlib.sha256(card.encode()).hexdigest()[:12]} -->\n"
