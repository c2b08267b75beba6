"""Encoders in the form of deepset/gbert-base: no `model_type`, and a vocab.txt with an empty line."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from transformers import BertConfig, BertForMaskedLM

from tests.trainer.corpora import easy, easy_rows
from truegain import trainer
from truegain.classifier import Classifier
from truegain.synthgen.replacement.masked_lm import MaskedWords
from truegain.trainer.model import pretrained

WORDS = sorted({word for row in easy_rows() for word in row.text.rstrip(".").split()})
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##en", "", ".", *WORDS]


@pytest.fixture
def older():
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(VOCABULARY), initializer_range=0.1, **sizes)
    BertForMaskedLM(config).save_pretrained("older")
    kept = {"architectures": ["BertForMaskedLM"], "vocab_size": len(VOCABULARY), **sizes}
    Path("older/config.json").write_text(json.dumps(kept))
    Path("older/tokenizer_config.json").write_text('{"do_lower_case": false, "max_len": 512}')
    Path("older/vocab.txt").write_text("\n".join(VOCABULARY) + "\n", encoding="utf-8")
    return "older"


def test_it_trains_and_exports(older, quick):
    assert pretrained.load_tokenizer(older).encode("Angst") == [2, VOCABULARY.index("Angst"), 3]
    trainer.train(easy(), "m", settings=replace(quick, encoder=older, steps=80))
    answers = Classifier.load("m").predict([row.text for row in easy_rows()])
    assert [answer.label for answer in answers] == [row.label for row in easy_rows()]


def test_it_proposes_words(older):
    [[proposed]] = MaskedWords(older, set("".join(WORDS).lower())).propose([("Wir haben Angst.", [(10, 15)])])
    assert proposed
    assert set(proposed) <= set(WORDS)


@pytest.mark.parametrize("load", [pretrained.load_config, lambda name: MaskedWords(name, set("a"))])
def test_loading_turns_the_conversion_service_off(older, load, monkeypatch):
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    load(older)
    assert os.environ["DISABLE_SAFETENSORS_CONVERSION"] == "1"
