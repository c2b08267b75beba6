"""The graph of a BERT or RoBERTa classifier, written out from its weights.

That takes no time, where tracing takes a minute, and the graph does less: one product gives queries, keys
and values, and the last layer computes only the first token, which is all that the head reads.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from truegain.trainer.onnx.graph import HIDDEN, INPUTS, OUTPUT, Graph

_MASKED = -1e30


def bert_graph(model: Any) -> Graph:
    """The float graph of a Hugging Face sequence classifier of the BERT family."""
    graph = Graph("bert")
    hidden = _encode(graph, model.base_model, first_only=True)

    if model.config.model_type == "bert":
        dense, last = model.base_model.pooler.dense, model.classifier
    else:
        dense, last = model.classifier.dense, model.classifier.out_proj
    # Gemm is left unquantised: the head costs nothing, and its errors go straight into the answer.
    first = graph.add("Squeeze", hidden, [1])
    pooled = graph.add("Tanh", graph.add("Gemm", first, _array(dense.weight), _array(dense.bias), transB=1))
    graph.add("Gemm", pooled, _array(last.weight), _array(last.bias), transB=1, output=OUTPUT)
    return graph


def bert_encoder_graph(encoder: Any) -> Graph:
    """The float graph of such an encoder without a head. It ends in `HIDDEN`."""
    graph = Graph("bert")
    graph.add("Identity", _encode(graph, encoder, first_only=False), output=HIDDEN)
    return graph


def _encode(graph: Graph, encoder: Any, *, first_only: bool) -> str:
    ids, mask = INPUTS
    hidden = _embed(graph, encoder.embeddings, ids, roberta=encoder.config.model_type != "bert")
    padding = graph.add("Sub", 1.0, graph.add("Cast", mask, to=TensorProto.FLOAT))
    penalty = graph.add("Unsqueeze", graph.add("Mul", padding, _MASKED), [1, 2])
    layers = encoder.encoder.layer
    for layer in layers:
        hidden = _layer(graph, layer, hidden, penalty, first_only=first_only and layer is layers[-1])
    return hidden


def _embed(graph: Graph, embeddings: Any, ids: str, *, roberta: bool) -> str:
    """RoBERTa's positions count on from the padding id, and skip padding."""
    if roberta:
        padding = graph.add("Equal", ids, embeddings.padding_idx)
        real = graph.add("Cast", graph.add("Not", padding), to=TensorProto.INT64)
        count = graph.add("Mul", graph.add("CumSum", real, 1), real)
        positions = graph.add("Add", count, embeddings.padding_idx)
    else:
        positions = graph.add("Range", 0, graph.add("Gather", graph.add("Shape", ids), 1), 1)
    places = _array(embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0])
    words = graph.add("Gather", _array(embeddings.word_embeddings.weight), ids)
    return _normalise_sum(graph, embeddings.LayerNorm, words, graph.add("Gather", places, positions))


def _layer(graph: Graph, layer: Any, hidden: str, penalty: str, *, first_only: bool) -> str:
    own = layer.attention.self
    heads, width = own.num_attention_heads, own.attention_head_size
    # The scores' factor of 1/√width is folded into the queries.
    parts = [(own.query, 1 / math.sqrt(width)), (own.key, 1), (own.value, 1)]
    weight = np.concatenate([_array(linear.weight) * factor for linear, factor in parts])
    bias = np.concatenate([_array(linear.bias) * factor for linear, factor in parts])
    qkv = graph.add("Add", graph.add("MatMul", hidden, weight.T), bias)
    by_head = graph.add("Transpose", graph.add("Reshape", qkv, [0, 0, 3 * heads, width]), perm=[0, 2, 1, 3])
    query, key, value = (graph.add("Slice", by_head, [i * heads], [(i + 1) * heads], [1]) for i in range(3))
    if first_only:
        query = graph.add("Slice", query, [0], [1], [2])
        hidden = graph.add("Slice", hidden, [0], [1], [1])
    scores = graph.add("MatMul", query, graph.add("Transpose", key, perm=[0, 1, 3, 2]))
    attended = graph.add("MatMul", graph.add("Softmax", graph.add("Add", scores, penalty)), value)
    context = graph.add("Reshape", graph.add("Transpose", attended, perm=[0, 2, 1, 3]), [0, 0, heads * width])

    hidden = _close_block(graph, layer.attention.output, context, hidden)
    inner = graph.add("Gelu", _linear(graph, layer.intermediate.dense, hidden))
    return _close_block(graph, layer.output, inner, hidden)


def _close_block(graph: Graph, output: Any, value: str, residual: str) -> str:
    return _normalise_sum(graph, output.LayerNorm, _linear(graph, output.dense, value), residual)


def _linear(graph: Graph, linear: Any, value: str) -> str:
    return graph.add("Add", graph.add("MatMul", value, _array(linear.weight).T), _array(linear.bias))


def _normalise_sum(graph: Graph, norm: Any, first: str, second: str) -> str:
    # onnxruntime would fuse an Add into SkipLayerNormalization, which is several times slower than its parts.
    total = graph.add("Sum", first, second)
    return graph.add("LayerNormalization", total, _array(norm.weight), _array(norm.bias), epsilon=norm.eps)


def _array(tensor: Any) -> NDArray[np.float32]:
    array: NDArray[np.float32] = tensor.detach().numpy()
    return array
