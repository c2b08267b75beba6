"""Hashed character n-grams, computed from token ids by ONNX operators.

Training runs the same operators as the export, so that no runtime needs code of its own for them.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

from truegain.classifier.session import open_session
from truegain.trainer.onnx.graph import Graph, model_of

# Stored heads depend on these three. The number of buckets is a prime.
BUCKETS = 1_048_573
_MULTIPLIER = 65_599
_TOKEN_LENGTH = 16


def token_letters(tokenizer: Tokenizer) -> NDArray[np.uint16]:
    """A row for each token id: its characters in lower case, then zeros. Each word starts with a marker."""
    vocabulary = tokenizer.get_vocab()
    inner = getattr(tokenizer.model, "continuing_subword_prefix", None)
    spelled = [""] * (max(vocabulary.values()) + 1)
    for token, number in vocabulary.items():
        # WordPiece marks the pieces that go on a word, where other tokenizers mark those that start one.
        marked = token if not inner else token.removeprefix(inner) if token.startswith(inner) else f"▁{token}"
        spelled[number] = marked.lower()
    for number, added in tokenizer.get_added_tokens_decoder().items():
        if added.special:
            spelled[number] = "▁"
    points = np.array(spelled, dtype=f"U{_TOKEN_LENGTH}").view(np.uint32)
    return points.astype(np.uint16).reshape(len(spelled), _TOKEN_LENGTH)


def add_buckets(graph: Graph, letters: str, orders: Sequence[int]) -> str:
    """Append the bucket of each n-gram, from 1 to `BUCKETS`, with 0 in unused places.

    Args:
        graph: The graph to append to.
        letters: Rows of `token_letters`, as int64 of the shape (batch, tokens, letters), with 0 for padding.
        orders: The lengths of the n-grams.
    """
    add = graph.add

    def present(values: str) -> str:
        return add("Cast", add("Greater", values, 0), to=TensorProto.INT64)

    # The letters move up to close the gaps between tokens, and all zeros go to place 0.
    gapped = add("Pad", add("Reshape", letters, [0, -1]), [0, 1, 0, 1])
    kept = present(gapped)
    places = add("Mul", add("CumSum", kept, 1), kept)
    closed = add("ScatterElements", add("Mul", gapped, 0), places, gapped, axis=1)
    end = add("Add", add("Reshape", add("ReduceMax", places), [1]), 2)
    last = hashes = add("Slice", closed, [1], end, [1])
    buckets = []
    for order in range(1, max(orders) + 1):
        if order > 1:
            last = add("Slice", add("Pad", last, [0, 0, 0, 1]), [1], [np.iinfo(np.int64).max], [1])
            hashes = add("Mod", add("Add", add("Mul", hashes, _MULTIPLIER), last), BUCKETS)
        if order in orders:
            buckets.append(add("Mul", add("Add", hashes, 1), present(last)))
    return add("Concat", *buckets, axis=1)


def buckets(letters: NDArray[np.integer], orders: Sequence[int]) -> NDArray[np.int64]:
    """What `add_buckets` computes for these letters."""
    found: NDArray[np.int64] = _session(tuple(orders)).run(None, {"letters": letters.astype(np.int64)})[0]
    return found


@cache
def _session(orders: tuple[int, ...]) -> Any:
    graph = Graph("ngrams")
    names = ("letters", add_buckets(graph, "letters", orders))
    given, result = (helper.make_tensor_value_info(name, TensorProto.INT64, None) for name in names)
    model = model_of(graph.nodes, [given], [result])
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in graph.weights.items())
    return open_session(model.SerializeToString())
