"""The model folder: what goes into it, and how it takes an older one's place."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from truegain.classifier import Manifest
from truegain.classifier.manifest import MANIFEST, reading
from truegain.classifier.network import GRAPH, weights_file
from truegain.core.console import notice
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.files import exclusive, write_json, write_text
from truegain.trainer import pretrained
from truegain.trainer.deploy.folder import model_errors
from truegain.trainer.inference import read_manifest
from truegain.trainer.record import RECORD, Training
from truegain.trainer.selection import Selection

VALIDATION = Path("training", "validation.jsonl")
CARD = "README.md"
_SIGNATURE = "\n<!-- truegain "
# A card of the first release has no signature, and is known by its first and last words.
_CARD_TITLE = "# A text classifier trained with truegain"
_CARD_ENDINGS = ("they are not public.\n", "held-out rows were left out.\n")


def workspace(out: Path) -> Path:
    """Where an unfinished run keeps its checkpoint, and puts its model together."""
    out = out.resolve()
    return out.with_name(f".{out.name}.unfinished")


@contextmanager
def claim(out: Path) -> Iterator[None]:
    """Hold `out` for one run. It must be missing, empty, or a model of ours."""
    if out.is_file():
        raise TruegainError(f"{out} is a file. Give a folder for the model.")
    if any(out.glob("[!.]*")) and not ((out / MANIFEST).exists() or (out / RECORD).exists()):
        raise TruegainError(f"{out} holds files and is not a truegain model. Choose a new or empty folder.")
    with exclusive(out):
        try:
            yield
        finally:
            with suppress(OSError):
                workspace(out).rmdir()


def saved_record(out: Path) -> str:
    """The record of the model in `out`, or "" if there is none, or its weights or manifest are damaged."""
    if not (out / RECORD).is_file():
        return ""
    try:
        pretrained.load_model(str(out))
        read_manifest(out)
    except TruegainError:
        notice(f"The model in {out} is damaged, so it is trained again.")
        return ""
    return (out / RECORD).read_text(encoding="utf-8", errors="replace")


def validation_texts(model: Path) -> list[str]:
    with model_errors(), reading(model / VALIDATION), (model / VALIDATION).open(encoding="utf-8") as file:
        if not (texts := [Row.model_validate_json(line).text for line in file if line.strip()]):
            raise ValueError("it has no rows")
    return texts


def protect_card(out: Path) -> None:
    """Refuse to replace a model card that the user has written or edited."""
    text = (out / CARD).read_text(encoding="utf-8", errors="replace") if (out / CARD).is_file() else ""
    released = _CARD_TITLE in text and text.endswith(_CARD_ENDINGS)
    if text and not released and text != _signed(text.rpartition(_SIGNATURE)[0]):
        raise TruegainError(
            f"{out / CARD} is not as truegain wrote it, and a new model's card would replace it. "
            "Move it away, or choose another folder."
        )


def write_card(out: Path, text: str) -> None:
    write_text(out / CARD, _signed(text))


def _signed(card: str) -> str:
    return f"{card}{_SIGNATURE}{hashlib.sha256(card.encode()).hexdigest()[:12]} -->\n"


def write_derived(out: Path, files: Mapping[str, str], data: Selection) -> None:
    """Write the files that need no training: the tokenizer's `files`, and what is kept of the data."""
    for name, text in files.items():
        write_text(out / name, text)
    write_text(out / VALIDATION, data.validation_lines)
    data.seen.write(out)


def save(model: Any, files: Mapping[str, str], manifest: Manifest, data: Selection, run: Training) -> None:
    """Write the model and the tokenizer's `files` beside their place, and move them there once whole."""
    whole = workspace(run.model) / "model"
    shutil.rmtree(whole, ignore_errors=True)
    try:
        pretrained.save_model(model, whole)
    except SafetensorError as error:
        raise TruegainError(f"{whole} cannot be written ({error}). Free some disk space.") from None
    write_derived(whole, files, data)
    write_json(whole / RECORD, run.to_dict())
    write_card(whole, run.card())
    write_text(whole / MANIFEST, manifest.to_json())
    if run.model.exists():
        _replace(whole, run.model)
    else:
        whole.rename(run.model.resolve())
    shutil.rmtree(workspace(run.model))


def _replace(new: Path, old: Path) -> None:
    """File by file, since the folder may be a mount point or hold files of the user's own.

    The manifest goes first and comes last, so that a mixture of two models never passes for one.
    """
    files = [path.relative_to(new) for path in new.rglob("*") if path.is_file()]
    for file in files:
        if (old / file).is_file():
            shutil.copymode(old / file, new / file)
    for file in (Path(MANIFEST), GRAPH, weights_file(GRAPH)):
        (old / file).unlink(missing_ok=True)
    with suppress(OSError):
        (old / GRAPH.parent).rmdir()
    for file in sorted(files, key=lambda file: (file != RECORD, file.name == MANIFEST)):
        (old / file).parent.mkdir(exist_ok=True)
        shutil.move(new / file, old / file)
