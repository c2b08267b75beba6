"""How far a sentence's probabilities move with its batch, its umlauts, its runtime and its processor.

    uv run python benchmarks/deploy_sameness.py MODEL SENTENCES [--node] [--valgrind N]

--node needs `npm install` in examples/node. --valgrind runs N sentences on valgrind's simulated processor,
which has AVX2 and no VNNI.
"""

import argparse
import json
import random
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

from truegain.classifier import Classifier
from truegain.core.reading import iter_rows

NODE = Path(__file__).parents[1] / "examples" / "node" / "classify.mjs"
SIMULATED = """
import json, sys, numpy, onnxruntime
from truegain.classifier import Classifier
given = json.load(sys.stdin)
session = onnxruntime.InferenceSession(bytes(given["control"]))
control = session.run(None, {"x": numpy.full((8, 64), 255, "u1")})
classifier, texts = Classifier.load(sys.argv[1], threads=1), given["texts"]
answers = classifier.predict(texts) + [classifier.predict([text])[0] for text in texts]
print(json.dumps([int(control[0].max()), [[a.labels, a.probabilities] for a in answers]]))
"""


def control_graph():
    """A product of unguarded int8 weights, which comes out too small only on a processor without VNNI."""
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "control",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, [8, 64])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, [8, 64])],
        [numpy_helper.from_array(np.full((64, 64), 127, np.int8), "w")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def in_padded_batches(model, classifier, texts):
    """With onnxruntime and tokenizers alone, in unsorted batches of 32."""
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    pad = json.loads((model / "tokenizer_config.json").read_text(encoding="utf-8"))["pad_token"]
    tokenizer.enable_padding(pad_id=tokenizer.token_to_id(pad))
    session = onnxruntime.InferenceSession(model / "onnx" / "model.onnx")
    for start in range(0, len(texts), 32):
        batch = tokenizer.encode_batch(texts[start : start + 32])
        inputs = {"input_ids": [e.ids for e in batch], "attention_mask": [e.attention_mask for e in batch]}
        yield from classifier.interpret(session.run(["logits"], inputs)[0])


def pairs(answers):
    return [(answer.labels, answer.probabilities) for answer in answers]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--n", type=int, default=200)
    parser.add_argument("--node", action="store_true")
    parser.add_argument("--valgrind", type=int, default=0)
    given = parser.parse_args()
    texts = random.Random(1).sample(sorted({row.text for row in iter_rows(given.sentences)}), given.n)
    classifier = Classifier.load(given.model)
    alone = pairs(classifier.predict([text])[0] for text in texts)

    def compare(name, answers, reference=alone):
        both = list(zip(answers, reference, strict=False))
        change = max(abs(p[label] - q[label]) for (_, p), (_, q) in both for label in p)
        same = sum(ours == theirs for (ours, _), (theirs, _) in both)
        print(f"{name}: {same} of {len(both)} labels as alone, largest change {change:.1e}", flush=True)

    compare("in one call", pairs(classifier.predict(texts)))
    compare("decomposed", pairs(classifier.predict(unicodedata.normalize("NFD", text) for text in texts)))
    compare("padded batches", pairs(in_padded_batches(given.model, classifier, texts)))
    if given.node:
        printed = subprocess.check_output(["node", NODE, given.model], input="\n".join(texts).encode())
        compare("Node", [(a["labels"], a["probabilities"]) for a in map(json.loads, printed.splitlines())])
    if given.valgrind:
        job = {"texts": texts[: given.valgrind], "control": list(control_graph().SerializeToString())}
        command = ["valgrind", "--quiet", "--tool=none", sys.executable, "-c", SIMULATED, given.model]
        control, answers = json.loads(subprocess.check_output(command, input=json.dumps(job).encode()))
        print(f"There, unguarded int8 weights give {control:,} for {64 * 255 * 127:,}.")
        together, singly = answers[: given.valgrind], answers[given.valgrind :]
        compare("without VNNI, against this processor", singly)
        compare("without VNNI, in one call", together, singly)


if __name__ == "__main__":
    main()
