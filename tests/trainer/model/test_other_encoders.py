"""Encoders outside the BERT family, as they are published: through training, int8 and distillation."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from tokenizers import ByteLevelBPETokenizer
from tokenizers.processors import TemplateProcessing
from transformers import AutoConfig, AutoModel, AutoTokenizer, DebertaV2Tokenizer, PreTrainedTokenizerFast

from tests.trainer.corpora import easy, easy_rows
from truegain import trainer
from truegain.classifier import Classifier
from truegain.core.storage.jsonl import write_rows
from truegain.trainer.model.weights import torch_classifier

TEXTS = [row.text for row in easy_rows()]
SPECIAL = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "cls", "sep", "unk", "mask")}
FAMILIES = {
    # The second layer attends to a window that is shorter than the long text below.
    "modernbert": {
        "local_attention": 8,
        "bos_token_id": 1,
        "eos_token_id": 2,
        "cls_token_id": 1,
        "sep_token_id": 2,
    },
    # DeBERTa v3 has the architecture of v2, with these settings.
    "deberta-v2": {
        "relative_attention": True,
        "position_buckets": 16,
        "pos_att_type": ["p2c", "c2p"],
        "norm_rel_ebd": "layer_norm",
        "share_att_key": True,
        "position_biased_input": False,
        "type_vocab_size": 0,
        "pooler_hidden_size": 32,
    },
}


def tokenizer_of(family):
    if family == "deberta-v2":
        words = sorted({f"▁{word}" for text in TEXTS for word in text.rstrip(".").split()})
        return DebertaV2Tokenizer(vocab=[(piece, -1.0) for piece in [*SPECIAL.values(), "▁", ".", *words]])
    learned = ByteLevelBPETokenizer()
    learned.train_from_iterator(TEXTS, special_tokens=[*SPECIAL.values()], show_progress=False)
    learned.post_processor = TemplateProcessing("[CLS] $A [SEP]", special_tokens=[("[CLS]", 1), ("[SEP]", 2)])
    return PreTrainedTokenizerFast(tokenizer_object=learned._tokenizer, **SPECIAL)


@pytest.mark.parametrize("family", FAMILIES)
def test_it_trains_exports_in_int8_and_gives_a_student_its_layers(family, quick):
    tokenizer = tokenizer_of(family)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
    config = AutoConfig.for_model(
        family, vocab_size=len(tokenizer), pad_token_id=0, initializer_range=0.1, **sizes, **FAMILIES[family]
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained("encoder")
    tokenizer.save_pretrained("encoder")
    write_rows(Path("easy.jsonl"), easy().rows)

    run = trainer.train("easy.jsonl", "teacher", settings=replace(quick, encoder="encoder", steps=60))
    distilled = trainer.distill("teacher", "student", layers=1, steps=80, learning_rate=3e-3)
    assert run.export.form == distilled.export.form == "int8"
    assert json.loads(Path("student/config.json").read_bytes())["model_type"] == family

    texts = [*TEXTS[::9], "Angst", " ".join(TEXTS[:20])]
    for folder in map(Path, ("teacher", "student")):
        assert (
            sum(n.op_type == "MatMulIntegerToFloat" for n in onnx.load(folder / "onnx/model.onnx").graph.node)
            >= 4
        )
        exported, reference = Classifier.load(folder), torch_classifier(folder).logits(texts)
        assert [answer.label for answer in exported.predict(TEXTS)] == [row.label for row in easy_rows()]
        assert np.abs(exported.logits(texts) - reference).max() < 0.1 * reference.std()
        padded = AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="np")
        [logits] = onnxruntime.InferenceSession(folder / "onnx/model.onnx").run(["logits"], dict(padded))
        assert logits == pytest.approx(exported.logits(texts), abs=0.02)
