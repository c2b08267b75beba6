import pytest

from tests.trainer.corpora import write_encoder
from tests.trainer.models import exported, multi_label, trained
from truegain.trainer import Settings

__all__ = ["exported", "multi_label", "trained"]


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """Settings under which a small random XLM-R learns an easy corpus in a fraction of a second."""
    folder = write_encoder(tmp_path_factory.mktemp("encoder"), width=32)
    return Settings(encoder=folder, steps=40, epochs=2, learning_rate=2e-3)


@pytest.fixture
def float32(monkeypatch):
    """Train as on a processor without bfloat16, where results can be compared closely."""
    monkeypatch.setattr("truegain.trainer.model.hardware.has_bf16", lambda device: False)
