import re
from collections import Counter

import pytest

from tests.trainer.corpora import easy_rows
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE
from truegain.trainer import Settings


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """Settings under which a small random XLM-R learns an easy corpus in a fraction of a second.

    Its vocabulary is counted, since one that is learned differs from run to run.
    """
    import torch
    from transformers import XLMRobertaConfig, XLMRobertaModel, XLMRobertaTokenizer

    text = " ".join(row.text for row in [*easy_rows(), *Corpus.load(SAMPLE).rows])
    text += text.lower()
    words = [f"▁{word}" for word, _ in Counter(re.findall(r"\w+", text)).most_common(1500)]
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", *words, *sorted(set(text) - {" "})]
    tokenizer = XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces], model_max_length=64)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = XLMRobertaConfig(
        vocab_size=len(pieces), max_position_embeddings=66, initializer_range=0.1, **sizes
    )
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    XLMRobertaModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Settings(encoder=folder, steps=40, epochs=2, learning_rate=2e-3)


@pytest.fixture
def float32(monkeypatch):
    """Train as on a processor without bfloat16, where results can be compared closely."""
    monkeypatch.setattr("truegain.trainer.hardware.has_bf16", lambda device: False)
