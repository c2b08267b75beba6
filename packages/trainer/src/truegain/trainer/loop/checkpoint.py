"""What a killed run needs to go on where it stopped."""

import json
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from truegain.core.runtime.console import notice
from truegain.core.storage.files import atomic_path, write_text
from truegain.trainer.model.hardware import Hardware

FORMAT = 1
# Checkpoints are spaced by their size, so that they take about 1% of the time on an ordinary disk.
BYTES_A_SECOND = 5e6


class Checkpoint:
    """One run's latest state and best weights, named by its fingerprint so that no other run touches them.

    The main process alone uses the disk, so that machines need not share one.
    """

    def __init__(self, folder: Path, name: str, hardware: Hardware) -> None:
        self._path = folder / name / "state.safetensors"
        self._hardware = hardware
        self._written_at = time.monotonic()
        # The steps of the best weights: now, and when the state was written. A resumed run needs the latter.
        self._best = self._best_of_state = 0

    def due(self, tensors: Mapping[str, Tensor]) -> bool:
        """Whether this process should write these tensors now."""
        interval = sum(tensor.nbytes for tensor in tensors.values()) / BYTES_A_SECOND
        return self._hardware.is_main and time.monotonic() - self._written_at >= interval

    def write(self, tensors: Mapping[str, Tensor], progress: Mapping[str, Any]) -> None:
        _save(self._path, tensors, progress=json.dumps(progress), best=str(self._best))
        self._best_of_state = self._best
        self._tidy()
        self._written_at = time.monotonic()

    def write_best(self, step: int, weights: Tensor) -> None:
        if self._hardware.is_main:
            _save(self._best_path(step), {"weights": weights})
            self._best = step
            self._tidy()

    def progress(self) -> dict[str, Any] | None:
        """The progress that was written last, if any."""
        text = self._hardware.broadcast_text(self._read_progress() if self._hardware.is_main else "")
        return json.loads(text) if text else None

    def remembered(self, compute: Callable[["Checkpoint"], str]) -> str:
        """The text that an earlier phase of this run ends with. `compute` gets a checkpoint of its own."""
        path, hardware = self._path.parent.with_suffix(".json"), self._hardware
        saved = path.read_text(encoding="utf-8") if hardware.is_main and path.is_file() else ""
        if text := hardware.broadcast_text(saved):
            return text
        earlier = Checkpoint(path.parent, f"{path.stem}-earlier", hardware)
        text = compute(earlier)
        if hardware.is_main:
            write_text(path, text)
        earlier.discard()
        return text

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        """Fill these tensors with those of the same names."""
        self._load(self._path, tensors)

    def restore_best(self, step: int, weights: Tensor) -> None:
        self._load(self._best_path(step), {"weights": weights})

    def discard(self) -> None:
        self._best = self._best_of_state = 0
        if self._hardware.is_main:
            shutil.rmtree(self._path.parent, ignore_errors=True)

    def _best_path(self, step: int) -> Path:
        return self._path.with_name(f"best-{step}.safetensors")

    def _tidy(self) -> None:
        """Remove outdated weights, and whatever a kill in the middle of writing has left."""
        needed = {self._path, self._best_path(self._best), self._best_path(self._best_of_state)}
        for path in set(self._path.parent.iterdir()) - needed:
            path.unlink()

    def _load(self, path: Path, tensors: Mapping[str, Tensor]) -> None:
        for name, tensor in tensors.items():
            if self._hardware.is_main:
                with safe_open(path, "pt") as file:
                    tensor.copy_(file.get_tensor(name))
            self._hardware.broadcast(tensor)

    def _read_progress(self) -> str:
        if not self._path.exists():
            if any(self._path.parent.parent.glob(f"*/{self._path.name}")):
                notice("An unfinished run here had other data or settings, so this one starts afresh.")
            return ""
        try:
            saved = _metadata(self._path)
            if best := int(saved["best"]):
                _metadata(self._best_path(best))
        except (SafetensorError, FileNotFoundError):
            notice(f"The checkpoint in {self._path.parent} is damaged, so training starts afresh.")
            return ""
        self._best = self._best_of_state = best
        return saved["progress"]


def _save(path: Path, tensors: Mapping[str, Tensor], **metadata: str) -> None:
    with atomic_path(path) as partial:
        try:
            save_file(dict(tensors), partial, metadata=metadata or None)
        except SafetensorError as error:
            raise OSError(f"{path} cannot be written ({error}). Free some disk space.") from None


def _metadata(path: Path) -> dict[str, str]:
    with safe_open(path, "pt") as file:
        return dict(file.metadata() or {})
