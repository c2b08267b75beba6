"""Choosing the device, and saying why a GPU goes unused."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.trainer.settings import check_device

_CHOSEN = ContextVar("device", default="auto")
_BUILDS = "https://pytorch.org/get-started/locally/ lists the builds."


@contextmanager
def on_device(name: str | None) -> Iterator[None]:
    """Train and predict with PyTorch on this device within the block. Raises if it cannot be used.

    Args:
        name: "auto", "cpu", "mps", "cuda" or "cuda:N". None leaves an outer block's choice as it is.
    """
    token = _CHOSEN.set(check_device(name or _CHOSEN.get()))
    try:
        best_device()
        yield
    finally:
        _CHOSEN.reset(token)


def best_device() -> torch.device:
    """The device that was chosen. By default that is a GPU that works, or else the CPU."""
    return _device(_CHOSEN.get())


def for_inference(model: Any) -> Any:
    """The model on the best device. It can no longer be trained or exported."""
    if (device := best_device()).type == "cpu" and torch.backends.mkldnn.is_available():
        _multiply_with_onednn(model)
    return model.to(device)


def _multiply_with_onednn(model: nn.Module) -> None:
    """On an AMD Zen 5, that is twice as fast in float32 as PyTorch's usual MKL."""

    def forward(weights: list[Tensor], values: Tensor) -> Tensor:
        return nn.functional.linear(values.to_mkldnn(), *weights).to_dense()

    for layer in model.modules():
        if type(layer) is nn.Linear:
            weights = [weight.detach().to_mkldnn() for weight in layer.parameters()]
            layer.forward = partial(forward, weights)  # type: ignore[method-assign]


@cache
def _device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device(name)
    if name in ("auto", "mps") and torch.backends.mps.is_available():
        return torch.device("mps")
    if name == "mps":
        raise TruegainError("PyTorch finds no Apple GPU here. Use --device cpu.")
    if name == "auto" and not (torch.cuda.is_available() or shutil.which("nvidia-smi")):
        return torch.device("cpu")
    device = torch.device("cuda", int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0")))
    if not (problem := _cuda_problem(device)):
        # cuDNN builds a plan for each new shape, and batches that are sorted by length have dozens.
        torch.backends.cuda.enable_cudnn_sdp(False)
        return device
    if name != "auto":
        raise TruegainError(f"{problem} Or use --device cpu.")
    notice(f"{problem} Going on with the CPU, which is much slower; --device cpu chooses it outright.")
    return torch.device("cpu")


def _cuda_problem(device: torch.device) -> str | None:
    """Why the device cannot be used, with the remedy."""
    if not torch.backends.cuda.is_built():
        return (
            f"This PyTorch is built without CUDA, so it uses no NVIDIA GPU. Install one with CUDA: {_BUILDS}"
        )
    if not torch.cuda.is_available():
        return (
            f"PyTorch, built for CUDA {torch.version.cuda}, finds no GPU. Check that `nvidia-smi` shows one, "
            "that its driver is new enough, and that CUDA_VISIBLE_DEVICES does not hide it."
        )
    if device.index >= (count := torch.cuda.device_count()):
        return f"There is no GPU {device}. Choose one from cuda:0 to cuda:{count - 1}."
    try:
        # A card that is too old for this build counts as available, and fails at its first kernel.
        torch.ones(1, device=device).sum().item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return (
            f"PyTorch cannot compute on {device}, a {torch.cuda.get_device_name(device)} ({cause}). If the "
            f"card is older than a T4, install a PyTorch that is built for an older CUDA: {_BUILDS}"
        )
    return None
