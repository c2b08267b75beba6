import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from truegain import trainer
from truegain.classifier import Classifier, Manifest
from truegain.classifier.windows import Windows
from truegain.core.errors import TruegainError
from truegain.trainer import exporting
from truegain.trainer.cli import app
from truegain.trainer.onnx import fidelity, graph, quantising
from truegain.trainer.onnx.bert import bert_graph
from truegain.trainer.onnx.tracing import traced_graph

TEXTS = ["Ja.", "Wir sind stolz auf das Erreichte.", "Das macht mir große Angst, und zwar seit langer Zeit."]


def files(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()}


def padded(folder, texts):
    return AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")


def run(folder, inputs):
    """The graph's outputs, with none of our code."""
    session = onnxruntime.InferenceSession(Path(folder, "onnx", "model.onnx"))
    return session.run(["logits", "probabilities"], {name: ids.numpy() for name, ids in inputs.items()})


def pytorch_logits(folder, inputs):
    with torch.no_grad():
        return AutoModelForSequenceClassification.from_pretrained(folder)(**inputs).logits.numpy()


@pytest.fixture
def model(trained):
    return shutil.copytree(trained, Path("model"))


@pytest.fixture
def exact(monkeypatch):
    """A check that only the float32 form passes."""
    monkeypatch.setattr(fidelity, "MAX_DRIFT", 2e-6)


def test_out_holds_only_what_the_runtime_needs(exported):
    assert files(exported) == {
        "config.json",
        "onnx/model.onnx",
        "tokenizer.json",
        "tokenizer_config.json",
        "training/seen.npz",
        "truegain.json",
    }


def test_the_graph_is_fused_and_computes_in_int8(exported):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "loaded.onnx"
    onnxruntime.InferenceSession(exported / "onnx" / "model.onnx", options)
    operators = Counter(node.op_type for node in onnx.load("loaded.onnx").graph.node)
    # Two layers, each with four products of weights, two norms and one GELU; and the embeddings' norm.
    assert [operators[name] for name in ("MatMulIntegerToFloat", "LayerNormalization", "BiasGelu")] == [
        8,
        5,
        2,
    ]
    onnx.checker.check_model(exported / "onnx" / "model.onnx")


@pytest.mark.parametrize("name", ["exported", "multi_label"])
def test_any_runtime_gets_our_answer_from_a_padded_batch(name, sample, request):
    folder, texts = (
        request.getfixturevalue(name),
        [row.text for row in sample.rows[:400] if len(row.text) < 60],
    )
    logits, probabilities = run(folder, padded(folder, texts))
    classifier = Classifier.load(folder)
    assert logits == pytest.approx(classifier.logits(texts), abs=1e-5)
    ours = np.array([list(answer.probabilities.values()) for answer in classifier.predict(texts)])
    assert probabilities == pytest.approx(ours, abs=1e-5)


def test_the_command_exports_in_place_and_close_to_pytorch(model, command, sample):
    done = command(app, "export", model, "--json")
    report = json.loads(done.stdout)
    assert report["agreement"] >= 0.98
    assert report["drift"] <= 0.01
    inputs = padded(model, [row.text for row in sample.rows[:400] if len(row.text) < 60])
    reference = pytorch_logits(model, inputs)
    assert np.abs(run(model, inputs)[0] - reference).mean() < 0.05 * reference.std(axis=0).mean()


def test_a_wrong_int8_graph_is_caught_and_replaced(model, monkeypatch, capsys):
    real = quantising.round_weights
    monkeypatch.setattr(quantising, "round_weights", lambda weight, inputs: real(-weight, inputs))
    result = trainer.export(model)
    assert result.form == "float16 weights"
    assert result.fidelity.acceptable
    assert not result.rejected["int8"].acceptable
    assert "not exact enough" in capsys.readouterr().err


def test_nothing_is_replaced_when_no_form_passes(model, exported, monkeypatch):
    out = shutil.copytree(exported, Path("out"))
    monkeypatch.setattr(fidelity, "MAX_DRIFT", -1)
    with pytest.raises(TruegainError, match="none was written"):
        trainer.export(model, out=out)
    assert files(out) == files(exported)
    assert (Classifier.load(out).logits(TEXTS) == Classifier.load(exported).logits(TEXTS)).all()


@pytest.mark.usefixtures("exact")
def test_weights_beyond_a_protobufs_size_go_beside_the_graph(model, monkeypatch):
    inputs = padded(model, TEXTS)
    with monkeypatch.context() as patch:
        patch.setattr(graph, "INLINE_LIMIT", 1000)
        assert trainer.export(model, out="out").form == "float32"
    assert "onnx/model.onnx_data" in files("out")
    assert run("out", inputs)[0] == pytest.approx(pytorch_logits(model, inputs), abs=1e-4)
    trainer.export(model, out="out")
    assert "onnx/model.onnx_data" not in files("out")


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_other_encoders_export_in_every_form(model, family):
    """BERT's graph is written out, and DistilBERT's is traced."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        family,
        vocab_size=2100,
        intermediate_size=64,
        hidden_dim=64,
        num_labels=9,
        initializer_range=0.2,
        **sizes,
    )
    encoder = AutoModelForSequenceClassification.from_config(config).eval()
    inputs = padded(model, TEXTS)
    with torch.no_grad():
        reference = encoder(**inputs).logits.numpy()
    manifest = Manifest.read(model)
    observed, _ = exporting._validation_windows(model, Windows.load(model, manifest.max_length))
    path = model / "onnx" / "model.onnx"
    path.parent.mkdir()
    errors = {}
    exact = bert_graph(encoder) if family == "bert" else traced_graph(encoder, observed[0])
    exact.add_probabilities(manifest)
    quantiser = quantising.Quantiser(lambda: exact, observed)
    for form in quantising.FORMS:
        candidate = quantiser.form(form)
        candidate.save(path)
        products = sum(node.op_type == "MatMulIntegerToFloat" for node in candidate.nodes)
        assert (products >= 3) == form.endswith("int8")
        errors[form] = np.abs(run(model, inputs)[0] - reference).mean() / reference.std()
    assert errors.pop("float32") < 1e-5
    assert all(1e-5 < error < 0.05 for error in errors.values())


def test_a_folder_with_other_files_is_not_written_into(model, command):
    Path("out").mkdir()
    Path("out", "config.json").write_text("mine")
    done = command(app, "export", model, "--out", "out")
    assert (done.returncode, Path("out", "config.json").read_text()) == (1, "mine")
    assert "Choose another --out" in done.stderr


def test_an_exported_copy_cannot_be_exported(exported, command):
    assert "not an exported copy" in command(app, "export", exported).stderr


def test_fidelity_counts_labels_and_the_largest_change():
    manifest = Manifest(["a", "b", "c"], multi_label=True, offsets=[0, 0, 0], max_length=8)
    ours, theirs = np.array([[0.9, 0.6, 0.1], [0.2, 0.2, 0.2]]), np.array([[0.8, 0.4, 0.1], [0.2, 0.2, 0.2]])
    found = fidelity.Fidelity.of(manifest, np.log(ours / (1 - ours)), np.log(theirs / (1 - theirs)))
    # One label is shared, of three given; the largest changes are 0.2 and 0.
    assert (found.agreement, found.drift) == pytest.approx((2 / 3, 0.1))
