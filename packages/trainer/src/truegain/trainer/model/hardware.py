"""The device that trains, its fastest number format, and the other processes that `torchrun` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, distributed

from truegain.core.runtime.console import notice
from truegain.trainer.model.devices import best_device

# On a CPU, more tokens at once are no faster and only take memory.
_CPU_TOKENS = 1024
_GPU_TOKENS = 16_384


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bf16: bool = False
    rank: int = 0
    processes: int = 1
    fp16: bool = False

    def __str__(self) -> str:
        card = f" ({torch.cuda.get_device_name(self.device)})" if self.device.type == "cuda" else ""
        where = f"{self.device.type}{card}, {'bf16' if self.bf16 else 'float16' if self.fp16 else 'float32'}"
        return where if self.processes == 1 else f"{where}, {self.processes} processes"

    @property
    def is_main(self) -> bool:
        """Whether this is the one process that writes files and messages."""
        return self.rank == 0

    @property
    def tokens_at_once(self) -> int:
        return _CPU_TOKENS if self.device.type == "cpu" else _GPU_TOKENS

    def autocast(self) -> torch.autocast:
        """Within it, matrix products run in the device's fastest format."""
        dtype = torch.float16 if self.fp16 else torch.bfloat16
        return torch.autocast(self.device.type, dtype, enabled=self.bf16 or self.fp16)

    def notice(self, message: str) -> None:
        if self.is_main:
            notice(message)

    def zeros(self, size: int) -> Tensor:
        """A long vector. NumPy asks the system for huge pages, which fill several times faster."""
        return torch.from_numpy(np.zeros(size, dtype=np.float32)).to(self.device)

    def all_reduce(self, tensor: Tensor) -> Tensor:
        """Replace the tensor, in every process, by its sum over all of them."""
        if self.processes > 1:
            distributed.all_reduce(tensor)
        return tensor

    def broadcast(self, tensor: Tensor) -> Tensor:
        """Replace the tensor, in every process, by that of the main one."""
        if self.processes > 1:
            distributed.broadcast(tensor, src=0)
        return tensor

    def broadcast_text(self, text: str) -> str:
        """The main process's text. PyTorch's own way to send one would unpickle it."""
        data = text.encode()
        size = int(self.broadcast(torch.tensor(len(data), device=self.device)))
        letters = torch.tensor(list(data.ljust(size + 1)[: size + 1]), dtype=torch.uint8, device=self.device)
        return bytes(self.broadcast(letters).tolist()[:size]).decode()


def has_bf16(device: torch.device) -> bool:
    """Whether the device computes in bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        # It asks the current card, which need not be this one.
        with torch.cuda.device(device):
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def has_fp16(device: torch.device) -> bool:
    """Whether float16 is the device's fastest format, as on a T4: it has tensor cores, but no bfloat16."""
    return device.type == "cuda" and not has_bf16(device) and torch.cuda.get_device_capability(device)[0] >= 7


@contextmanager
def training_hardware() -> Iterator[Hardware]:
    """The chosen device, joined with the other processes when `torchrun` started several."""
    device = best_device()
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Hardware(device, has_bf16(device), fp16=has_fp16(device))
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    else:
        device = torch.device("cpu")
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        place = distributed.get_rank(), distributed.get_world_size()
        yield Hardware(device, has_bf16(device), *place, has_fp16(device))
    finally:
        distributed.destroy_process_group()


def out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has an exception for it; the CPU and MPS say so in words."""
    return any(words in str(error) for words in ("out of memory", "allocate memory", "not enough memory"))
