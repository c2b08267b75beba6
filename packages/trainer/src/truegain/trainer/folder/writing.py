"""Writing a model folder so that a crash leaves the old model or the new one, and a user's files survive."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from truegain.classifier.manifest import MANIFEST
from truegain.classifier.session import GRAPH, weights_file
from truegain.core.errors import TruegainError
from truegain.core.storage.files import exclusive
from truegain.trainer.folder.files import HEAD, RECORD, WEIGHTS


def workspace(out: Path) -> Path:
    """Where an unfinished run keeps its checkpoint and its teacher's answers."""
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


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yield a folder to write a model to. It takes the place of `out` once the block has finished."""
    new = workspace(out) / "model"
    shutil.rmtree(new, ignore_errors=True)
    yield new
    if out.exists():
        _replace(new, out)
    else:
        new.rename(out.resolve())


def _replace(new: Path, old: Path) -> None:
    """File by file, since the folder may be a mount point or hold files of the user's own.

    The manifest is removed first and written last, so that a mixture of two models never loads.
    """
    files = [path.relative_to(new) for path in new.rglob("*") if path.is_file()]
    for file in files:
        if (old / file).is_file():
            shutil.copymode(old / file, new / file)
    for file in (Path(MANIFEST), GRAPH, weights_file(GRAPH), Path(WEIGHTS), Path(HEAD)):
        (old / file).unlink(missing_ok=True)
    with suppress(OSError):
        (old / GRAPH.parent).rmdir()
    for file in sorted(files, key=lambda file: (file != RECORD, file.name == MANIFEST)):
        (old / file).parent.mkdir(exist_ok=True)
        shutil.move(new / file, old / file)
