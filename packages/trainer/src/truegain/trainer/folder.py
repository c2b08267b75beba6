"""The model folder: what goes into it, and how it takes an older one's place."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from truegain.classifier import Manifest
from truegain.classifier.manifest import MANIFEST
from truegain.classifier.network import GRAPH
from truegain.core.errors import TruegainError
from truegain.core.files import exclusive, write_json, write_text
from truegain.trainer import pretrained
from truegain.trainer.record import Training
from truegain.trainer.selection import Selection

RECORD = Path("training", "record.json")
VALIDATION = Path("training", "validation.jsonl")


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
    """The record of the whole model in `out`, or "" if there is none."""
    whole = all((out / name).is_file() for name in (MANIFEST, RECORD, VALIDATION, pretrained.WEIGHTS))
    return (out / RECORD).read_text(encoding="utf-8", errors="replace") if whole else ""


def save(model: Any, files: Mapping[str, str], manifest: Manifest, data: Selection, run: Training) -> None:
    """Write the model and the tokenizer's `files` beside their place, and move them there once whole."""
    whole = workspace(run.model) / "model"
    shutil.rmtree(whole, ignore_errors=True)
    try:
        pretrained.save_model(model, whole)
    except SafetensorError as error:
        raise TruegainError(f"{whole} cannot be written ({error}). Free some disk space.") from None
    for name, text in files.items():
        write_text(whole / name, text)
    write_text(whole / VALIDATION, data.validation_lines)
    data.seen.write(whole)
    write_json(whole / RECORD, run.to_dict())
    write_text(whole / "README.md", run.card())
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
    (old / MANIFEST).unlink(missing_ok=True)
    if (old / GRAPH.parent).exists():
        shutil.rmtree(old / GRAPH.parent)
    files = [path.relative_to(new) for path in new.rglob("*") if path.is_file()]
    for file in sorted(files, key=lambda file: (file != RECORD, file.name == MANIFEST)):
        (old / file).parent.mkdir(exist_ok=True)
        shutil.move(new / file, old / file)
