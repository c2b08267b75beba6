"""What a killed run needs to go on where it stopped."""

import hashlib
import json
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from truegain.core.console import notice
from truegain.core.files import atomic_path
from truegain.trainer.hardware import Hardware

FORMAT = 1
# Checkpoints are spaced by their size, so that they take about 1% of the time on an ordinary disk.
BYTES_A_SECOND = 5e6


def fingerprint(description: object, *arrays: np.ndarray) -> str:
    """A name that changes with anything that a run's result depends on."""
    digest = hashlib.blake2b(json.dumps([FORMAT, description], sort_keys=True).encode(), digest_size=12)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


class Checkpoint:
    """One run's latest state. It is named by its fingerprint, so no other run reads or replaces it.

    The leading process alone touches the disk, so that machines need not share one.
    """

    def __init__(self, folder: Path, name: str, hardware: Hardware) -> None:
        self._path = folder / name / "state.safetensors"
        self._hardware = hardware
        self._written_at = time.monotonic()

    def due(self, tensors: Mapping[str, Tensor]) -> bool:
        """Whether this process should write these tensors now."""
        interval = sum(tensor.nbytes for tensor in tensors.values()) / BYTES_A_SECOND
        return self._hardware.leads and time.monotonic() - self._written_at >= interval

    def write(self, tensors: Mapping[str, Tensor], progress: Mapping[str, Any]) -> None:
        # A kill in the middle of writing leaves a large file behind.
        for leftover in self._path.parent.glob(".*"):
            leftover.unlink()
        with atomic_path(self._path) as partial:
            try:
                save_file(dict(tensors), partial, metadata={"progress": json.dumps(progress)})
            except SafetensorError as error:
                raise OSError(f"{self._path} cannot be written ({error}). Free some disk space.") from None
        self._written_at = time.monotonic()

    def progress(self) -> dict[str, Any] | None:
        """The progress that was written last, if any."""
        text = self._hardware.follow_text(self._read_progress() if self._hardware.leads else "")
        return json.loads(text) if text else None

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        """Fill these tensors with those of the same names."""
        for name, tensor in tensors.items():
            if self._hardware.leads:
                with safe_open(self._path, "pt") as file:
                    tensor.copy_(file.get_tensor(name))
            self._hardware.follow(tensor)

    def discard(self) -> None:
        if self._hardware.leads:
            shutil.rmtree(self._path.parent, ignore_errors=True)

    def _read_progress(self) -> str:
        if not self._path.exists():
            if any(self._path.parent.parent.glob(f"*/{self._path.name}")):
                notice("An unfinished run here had other data or settings, so this one starts afresh.")
            return ""
        try:
            with safe_open(self._path, "pt") as file:
                return str(file.metadata()["progress"])
        except SafetensorError:
            notice(f"{self._path} is damaged, so training starts afresh.")
            return ""
