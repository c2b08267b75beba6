"""Exporting a trained model to ONNX, in the fastest form that still gives its answers."""

import json
import shutil
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from truegain.classifier.manifest import MANIFEST, REMEDY, Manifest, reading
from truegain.classifier.model import graph_metadata
from truegain.classifier.session import GRAPH, OnnxSession, batches, weights_file
from truegain.classifier.windows import TOKENIZER, Windows
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice, progress
from truegain.core.runtime.openmp import passive_waiting
from truegain.core.storage.files import exclusive, write_json
from truegain.trainer.folder import files
from truegain.trainer.folder.files import (
    CONFIG,
    SEEN,
    TOKENIZER_CONFIG,
    VALIDATION,
    WEIGHTS,
    has_weights,
    is_linear,
    model_errors,
)
from truegain.trainer.folder.seen import Seen
from truegain.trainer.model.linear import LinearHead
from truegain.trainer.model.pretrained import is_bert, load_config, load_model, load_trained
from truegain.trainer.onnx.bert import bert_graph
from truegain.trainer.onnx.fidelity import Export, Fidelity
from truegain.trainer.onnx.graph import Graph
from truegain.trainer.onnx.quantising import FORMS, Quantiser
from truegain.trainer.onnx.tracing import traced_graph

RUNTIME_FILES = (MANIFEST, TOKENIZER, TOKENIZER_CONFIG, CONFIG)
# Some validation texts show the quantiser what values to expect, and the others check its result.
OBSERVED_TOKENS = 6_000
CHECKED_TOKENS = 25_000


@model_errors()
@passive_waiting()
def export(model: Path | str, *, out: Path | str | None = None) -> Export:
    """Write a trained model's ONNX graph.

    Args:
        model: A folder that `train` wrote.
        out: A folder for a copy that holds only what the runtime needs. Default: export into `model`.
    """
    model = Path(model)
    out = Path(out or model)
    manifest = Manifest.read(model)
    _check_folders(model, out)
    tokenizer, observed, windows, reference = _expected(model)
    build = partial(_float_graph, model, manifest, windows[0])
    # Tracing takes too long to be repeated for each form.
    quantiser = Quantiser(build if is_bert(load_config(str(model))) else cache(build), observed)

    out.mkdir(parents=True, exist_ok=True)
    with exclusive(out), TemporaryDirectory(prefix=".export-", dir=out) as scratch:
        draft = Path(scratch, GRAPH.name)
        rejected: dict[str, Fidelity] = {}
        for form in FORMS:
            quantiser.form(form).save(draft, metadata=graph_metadata(manifest, tokenizer))
            fidelity = Fidelity.of(manifest, OnnxSession(draft).logits(windows), reference)
            if fidelity.acceptable:
                return Export(out, form, fidelity, len(windows), _publish(draft, model, out), rejected)
            rejected[form] = fidelity
            notice(f"The {form} form is not exact enough, and is passed over: {fidelity}.")
    raise TruegainError(
        f"{model}: no ONNX form gives this model's answers, so none was written. "
        "Train with another encoder, or use this model through transformers."
    )


def _expected(model: Path) -> tuple[Windows, list[list[int]], list[list[int]], NDArray[np.float32]]:
    """The tokenizer, windows to observe, others to check on, and the model's own logits for the latter."""
    if is_linear(model):
        head = LinearHead.load(model)
        tokenizer, logits = head.vocabulary.windows, head.logits
    else:
        network, tokenizer = load_trained(model)
        logits = partial(_reference_logits, network)
    observed, windows = _validation_windows(model, tokenizer)
    return tokenizer, observed, windows, logits(windows)


def _float_graph(model: Path, manifest: Manifest, window: list[int]) -> Graph:
    if is_linear(model):
        graph = LinearHead.load(model).graph(window)
    else:
        network = load_model(str(model))
        graph = bert_graph(network) if is_bert(network.config) else traced_graph(network, window)
    graph.add_probabilities(manifest)
    return graph


def _check_folders(model: Path, out: Path) -> None:
    if not (model / VALIDATION).is_file() and not has_weights(model):
        raise TruegainError(
            f"{model} has no {WEIGHTS}. Give the folder that `trainer train` wrote, not an exported copy."
        )
    if Seen.read(model) is None:
        raise TruegainError(f"{model} has no {SEEN.as_posix()}. {REMEDY}")
    with reading(model / TOKENIZER_CONFIG):
        json.loads((model / TOKENIZER_CONFIG).read_bytes())["tokenizer_class"]
    if out.is_file():
        raise TruegainError(f"{out} is a file. Give a folder for the export.")
    if out.exists() and not out.samefile(model):
        names = {path.name for path in out.iterdir() if not path.name.startswith(".")}
        ours = {*RUNTIME_FILES, GRAPH.parent.name, SEEN.parent.name}
        if names and not (MANIFEST in names and names <= ours):
            raise TruegainError(f"{out} holds other files than an earlier export. Choose another --out.")


def _validation_windows(model: Path, tokenizer: Windows) -> tuple[list[list[int]], list[list[int]]]:
    """Windows to observe, a quarter at most, and others to check on."""
    texts = list(dict.fromkeys(files.validation_texts(model)))
    order = np.random.default_rng(0).permutation(len(texts))[: CHECKED_TOKENS // 4]
    split = tokenizer.split([texts[index] for index in order])
    windows = [window for windows in split for window in windows]
    observed = _first(windows[: 1 + len(windows) // 4], OBSERVED_TOKENS)
    return observed, _first(windows[len(observed) :], CHECKED_TOKENS) or observed


def _first(windows: list[list[int]], tokens: int) -> list[list[int]]:
    return windows[: np.searchsorted(np.cumsum(list(map(len, windows))), tokens) + 1]


@torch.inference_mode()
def _reference_logits(classifier: Any, windows: Sequence[list[int]]) -> NDArray[np.float32]:
    logits = np.empty((len(windows), classifier.config.num_labels), dtype=np.float32)
    with progress("Checking the export", len(windows)) as advance:
        for group in batches(windows):
            ids = torch.tensor([windows[index] for index in group])
            logits[group] = classifier(input_ids=ids, attention_mask=torch.ones_like(ids)).logits.numpy()
            advance(len(group))
    return logits


def _publish(draft: Path, model: Path, out: Path) -> int:
    """Move the graph into `out`, beside the model's other files, and return the size of them all."""
    graph = out / GRAPH
    # The graph is removed first and written last, so that a half-written folder never loads.
    if graph.is_file():
        shutil.copymode(graph, draft)
    graph.unlink(missing_ok=True)
    weights_file(graph).unlink(missing_ok=True)
    graph.parent.mkdir(exist_ok=True)
    if not out.samefile(model):
        (out / SEEN.parent).mkdir(exist_ok=True)
        for name in (*RUNTIME_FILES, SEEN):
            shutil.copyfile(model / name, out / name)
    if apart := weights_file(draft).exists():
        weights_file(draft).replace(weights_file(graph))
    # To transformers.js, "fp32" names the file without a suffix, whatever it holds.
    javascript = {"dtype": "fp32", "use_external_data_format": apart}
    config = json.loads((model / CONFIG).read_text(encoding="utf-8"))
    write_json(out / CONFIG, config | {"transformers.js_config": javascript})
    draft.replace(graph)
    written = [graph, weights_file(graph), *map(out.joinpath, RUNTIME_FILES)]
    return sum(path.stat().st_size for path in written if path.exists())
