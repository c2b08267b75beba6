"""Fixtures for every package's tests."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test runs in an empty folder, and none can reach a developer's own account."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("truegain.core.storage.outputs.cache_folder", tmp_path_factory.getbasetemp)
    monkeypatch.setenv("TRUEGAIN_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "AZURE_OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def sample():
    return Corpus.load(SAMPLE)


@pytest.fixture
def command(capsys):
    """Call a tool's `app` in this process, as its script would: `command(app, "stats", path)`."""

    def call(app, *arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            app([str(argument) for argument in arguments])
        return subprocess.CompletedProcess(arguments, exit_info.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture
def cluster(tmp_path_factory):
    """Dask on loopback, with two workers of one thread each. See `tests/cluster.py`."""
    from tests.cluster import Cluster

    with Cluster(tmp_path_factory.mktemp("workers"), workers=2) as running:
        yield running


@pytest.fixture(scope="session")
def scripts():
    """The folder of the installed commands, for tests that need a process of their own."""
    return Path(sys.executable).parent


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A folder with a small random XLM-R and a tokenizer learned from the sample. It trains in seconds."""
    import torch
    from transformers import XLMRobertaConfig, XLMRobertaForMaskedLM, XLMRobertaTokenizer

    texts = [row.text for row in Corpus.load(SAMPLE).rows]
    tokenizer = XLMRobertaTokenizer(model_max_length=64).train_new_from_iterator(
        texts, vocab_size=2000, show_progress=False
    )
    config = XLMRobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=128,
        max_position_embeddings=66,
        type_vocab_size=1,
    )
    folder = tmp_path_factory.mktemp("tiny-encoder")
    torch.manual_seed(0)
    XLMRobertaForMaskedLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
