"""Sentences a second, from text to label: our exports beside other ways to run XLM-R.

    uv run --with ctranslate2 python benchmarks/deploy_speed.py SENTENCES EXPORT... --peers DIR

The peers run XLM-R base, whose speed does not depend on its head, or else the folder `--model` of `trainer
train`. Their files are made in DIR on the first run. Every contestant has all cores and its own tokenizer,
all get the texts as the first EXPORT spells them, the peers get sorted batches, and the best round counts.
"""

import argparse
import json
import os
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import ctranslate2
import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from truegain.classifier import Classifier
from truegain.core.reading import iter_rows

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
XLM_R = "FacebookAI/xlm-roberta-base"


def with_random_head(folder):
    if not folder.exists():
        AutoModelForSequenceClassification.from_pretrained(XLM_R, num_labels=9).save_pretrained(folder)
        AutoTokenizer.from_pretrained(XLM_R).save_pretrained(folder)
    return folder


def convert(model, peers):
    peers.mkdir(parents=True, exist_ok=True)
    if not (peers / "ctranslate2").exists():
        ctranslate2.converters.TransformersConverter(str(model)).convert(
            str(peers / "ctranslate2"), quantization="int8"
        )
    if not (peers / "dynamic.onnx").exists():
        ids = torch.full((2, 8), 5)
        with TemporaryDirectory(dir=peers) as scratch:
            torch.onnx.export(
                AutoModelForSequenceClassification.from_pretrained(model).eval(),
                (ids, torch.ones_like(ids)),
                f"{scratch}/float.onnx",
                input_names=["input_ids", "attention_mask"],
                dynamic_axes={name: {0: "batch", 1: "tokens"} for name in ("input_ids", "attention_mask")},
                dynamo=False,
            )
            quantize_dynamic(f"{scratch}/float.onnx", peers / "dynamic.onnx")


def in_sorted_batches(tokenizer, size, labels_of):
    """A function from texts to label numbers, given one from lists of batches of ids."""

    def label(texts):
        ids = tokenizer(texts, truncation=True)["input_ids"]
        order = np.argsort(list(map(len, ids)))
        batches = [[ids[i] for i in order[start : start + size]] for start in range(0, len(ids), size)]
        return np.concatenate(labels_of(batches))[np.argsort(order)]

    return label


def contestants(model, peers):
    tokenizer = AutoTokenizer.from_pretrained(model)
    stock = pipeline("text-classification", model=str(model), device="cpu")

    def by_pipeline(texts):
        order = np.argsort(list(map(len, tokenizer(texts)["input_ids"])))
        answers = stock([texts[index] for index in order], batch_size=16, truncation=True)
        return np.array([stock.model.config.label2id[answer["label"]] for answer in answers])[
            np.argsort(order)
        ]

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(peers / "dynamic.onnx", options)

    def by_onnxruntime(batches):
        padded = (tokenizer.pad({"input_ids": batch}, return_tensors="np") for batch in batches)
        return [session.run(None, dict(inputs))[0].argmax(axis=1) for inputs in padded]

    encoder = ctranslate2.Encoder(
        str(peers / "ctranslate2"), compute_type="int8", inter_threads=1, intra_threads=CORES
    )

    @torch.inference_mode()
    def by_ctranslate2(batches):
        states = (torch.as_tensor(np.array(encoder.forward_batch(b).last_hidden_state)) for b in batches)
        return [stock.model.classifier(state).argmax(dim=1).numpy() for state in states]

    return {"transformers pipeline": by_pipeline} | {
        f"{name}, batches of {size}": in_sorted_batches(tokenizer, size, labels_of)
        for name, labels_of in (
            ("onnxruntime dynamic int8", by_onnxruntime),
            ("CTranslate2 int8", by_ctranslate2),
        )
        for size in (8, 32)
    }


def ours(folder):
    classifier = Classifier.load(folder)
    return lambda texts: np.array([classifier.labels.index(a.label) for a in classifier.predict(texts)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("exports", type=Path, nargs="+")
    parser.add_argument("--model", type=Path, help="Also gives the share of labels that equal this model's.")
    parser.add_argument("--cpu-time", action="store_true", help="Count CPU seconds, for one busy core.")
    parser.add_argument("--peers", type=Path, required=True)
    parser.add_argument("--n", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=2)
    given = parser.parse_args()
    model = given.model or with_random_head(given.peers / "model")
    clock = time.process_time if given.cpu_time else time.perf_counter
    convert(model, given.peers)
    texts = random.Random(0).sample(sorted({row.text for row in iter_rows(given.sentences)}), given.n)
    # A model of unpunctuated text drops punctuation, so the peers are spared it too.
    spelling = Tokenizer.from_file(str(given.exports[0] / "tokenizer.json")).normalizer
    texts = list(map(spelling.normalize_str, texts)) if spelling else texts
    peers = contestants(model, given.peers)
    everyone = peers | {f"truegain, {folder.name}": ours(folder) for folder in given.exports}
    speeds, labels = dict.fromkeys(everyone, 0.0), {}
    for number in range(given.rounds):
        for name, label in everyone.items():
            # A further round cannot save one that is so far behind.
            if number and name in peers and speeds[name] < max(map(speeds.get, peers)) * 0.75:
                continue
            label(texts[:16])
            started = clock()
            labels[name] = label(texts)
            speeds[name] = max(speeds[name], len(texts) / (clock() - started))
    for name, speed in speeds.items():
        result = {
            "sentences_a_second": round(speed),
            "times_fastest_peer": round(speed / max(map(speeds.get, peers)), 2),
        }
        if given.model:
            result["labels_as_float32"] = float((labels[name] == labels["transformers pipeline"]).mean())
        print(f"{name}: {json.dumps(result)}")


if __name__ == "__main__":
    main()
