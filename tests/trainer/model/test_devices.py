"""Choosing a device. No test needs a GPU: PyTorch's answers about one are replaced."""

import pytest
import torch

from tests.trainer.corpora import easy
from truegain.core.errors import TruegainError
from truegain.trainer import on_device, train
from truegain.trainer.cli import app
from truegain.trainer.model import devices


@pytest.fixture
def machine(monkeypatch):
    def describe(*, card=True, built=True, gpus=1, works=True):
        def ones(*size, device):
            if not works:
                raise RuntimeError("CUDA error: no kernel image is available\nmore")
            return torch.zeros(size)

        monkeypatch.setattr(devices.shutil, "which", lambda name: card)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: card and built and gpus > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Tesla V100")
        monkeypatch.setattr(torch, "ones", ones)

    devices._device.cache_clear()
    yield describe
    devices._device.cache_clear()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"built": False}, "built without CUDA"),
        ({"gpus": 0}, "its driver is new enough"),
        ({"works": False}, "a Tesla V100 (CUDA error: no kernel image is available)"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_passed_over_once_or_refused_if_asked_for(
    machine, capsys, fault, message
):
    machine(**fault)
    assert devices.best_device().type == devices.best_device().type == "cpu"
    assert capsys.readouterr().err.count(message) == 1
    with pytest.raises(TruegainError) as refusal, on_device("cuda"):
        pass
    assert message in str(refusal.value)


def test_a_working_gpu_is_taken_unless_the_cpu_is_chosen(machine):
    machine(gpus=2)
    with on_device("cpu"), on_device(None):
        assert devices.best_device().type == "cpu"
    assert (str(devices.best_device()), torch.backends.cuda.cudnn_sdp_enabled()) == ("cuda:0", False)
    with pytest.raises(TruegainError, match="from cuda:0 to cuda:1"), on_device("cuda:2"):
        pass


def test_without_a_card_nothing_is_said(machine, capsys):
    machine(card=False)
    assert (devices.best_device().type, capsys.readouterr().err) == ("cpu", "")


def test_an_unknown_device_is_refused(command):
    done = command(app, "train", "--out", "m", "--device", "gpu")
    assert (done.returncode, 'The device "gpu" is unknown' in done.stderr) == (1, True)


def test_float16_passes_over_steps_that_overflow_and_learns(quick, float32, monkeypatch, capsys):
    monkeypatch.setattr("truegain.trainer.model.hardware.has_fp16", lambda device: True)
    scaler = torch.amp.GradScaler
    monkeypatch.setattr(torch.amp, "GradScaler", lambda *given, **more: scaler(*given, 2.0**24, **more))
    run = train(easy(), "m", settings=quick, export=False, device="cpu")
    assert capsys.readouterr().err.startswith("Training on cpu, float16.")
    assert run.validation_macro_f1 > 0.8 and run.learning_rate == quick.learning_rate
