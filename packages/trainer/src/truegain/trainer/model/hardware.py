"""The device that trains, its fastest number format, and the other processes that `torchrun` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, distributed

from truegain.core.runtime.console import notice

# On a CPU, more tokens at once are no faster and only take memory.
_CPU_TOKENS = 1024
_GPU_TOKENS = 16_384


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bf16: bool = False
    rank: int = 0
    processes: int = 1

    def __str__(self) -> str:
        where = f"{self.device.type}, {'bf16' if self.bf16 else 'float32'}"
        return where if self.processes == 1 else f"{where}, {self.processes} processes"

    @property
    def is_main(self) -> bool:
        """Whether this is the one process that writes files and messages."""
        return self.rank == 0

    @property
    def tokens_at_once(self) -> int:
        return _CPU_TOKENS if self.device.type == "cpu" else _GPU_TOKENS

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


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", torch.cuda.current_device())))
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether the device computes in bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def training_hardware() -> Iterator[Hardware]:
    """The best that this machine has, joined with the other processes when `torchrun` started several."""
    device = best_device()
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Hardware(device, has_bf16(device))
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    else:
        device = torch.device("cpu")
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Hardware(device, has_bf16(device), distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has an exception for it; the CPU and MPS say so in words."""
    return any(words in str(error) for words in ("out of memory", "allocate memory", "not enough memory"))
