"""Rewriting a float graph to compute in int8, so that a row's result depends on nothing but that row.

The usual dynamic quantisation takes one scale from the whole batch. Here each token has its own.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto

from truegain.classifier.network import Network, batches
from truegain.trainer.deploy.graph import FUSED, INPUTS, Graph

Floats = NDArray[np.float32]

_TINY = 1e-12
# Without VNNI, x86 adds each two neighbouring products of a byte and a weight in 16 bits. 255 × 128 fits,
# and one step is left for rounding.
_PAIR_LIMIT = 127
_TABLE_BLOCK = 8192


@dataclass(frozen=True)
class Channels:
    """The mean and standard deviation of each channel of a value, over the tokens of some texts."""

    mean: Floats
    spread: Floats


def quantise_tables(graph: Graph) -> Graph:
    """The graph with its word embeddings in int8, with a scale for each word."""
    result = Graph("table", weights=dict(graph.weights))
    for node in graph.nodes:
        if node.op_type != "Gather" or node.input[0] not in graph.weights or node.input[1] != INPUTS[0]:
            result.nodes.append(node)
            continue
        table = graph.weights[node.input[0]]
        scales = np.maximum(table.max(axis=1), -table.min(axis=1))[:, None] / 127 + _TINY
        codes = np.empty(table.shape, dtype=np.int8)
        for start in range(0, len(table), _TABLE_BLOCK):
            block = slice(start, start + _TABLE_BLOCK)
            codes[block] = np.rint(table[block] / scales[block])
        rows = result.add("Cast", result.add("Gather", codes, INPUTS[0]), to=TensorProto.FLOAT)
        result.add("Mul", rows, result.add("Gather", scales, INPUTS[0]), output=node.output[0])
    return result


def observe(graph: Graph, windows: Sequence[list[int]], scratch: Path) -> dict[str, Channels]:
    """Run the graph, and describe each value that is multiplied by a matrix of weights."""
    names = tuple(dict.fromkeys(node.input[0] for node in graph.nodes if _is_product(node, graph)))
    graph.save(scratch, probes=names)
    network = Network(scratch)
    moments: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
    for group in batches(windows):
        for name, value in zip(names, network.run([windows[index] for index in group]), strict=True):
            tokens = value.reshape(-1, value.shape[-1]).astype(np.float64)
            moments[name].append(np.stack([(tokens**power).sum(axis=0) for power in range(3)]))
    channels = {}
    for name, parts in moments.items():
        count, total, squares = np.sum(parts, axis=0)
        mean = total / count
        spread = np.sqrt(np.maximum(squares / count - mean**2, 0))
        channels[name] = Channels(mean.astype(np.float32), spread.astype(np.float32))
    return channels


def quantise_products(graph: Graph, channels: dict[str, Channels]) -> Graph:
    """The graph with each product of a value in `channels` and a matrix computed in int8."""
    result = Graph("int8_", weights=dict(graph.weights))
    producers = {name: node.op_type for node in graph.nodes for name in node.output}
    readers: dict[str, list[NodeProto]] = defaultdict(list)
    for node in graph.nodes:
        for name in node.input:
            readers[name].append(node)
    absorbed: set[str] = set()
    for node in graph.nodes:
        if _is_product(node, graph) and node.input[0] in channels:
            value, weight = node.input[0], graph.weights[node.input[1]]
            bias, output = _bias(node, readers[node.output[0]], graph)
            absorbed.add(output)
            product, correction = _product(result, value, weight, channels[value], producers[value] == "Gelu")
            result.add("Add", product, bias + correction, output=output)
        elif absorbed.isdisjoint(node.output):
            result.nodes.append(node)
    return result


def shrink_weights(graph: Graph) -> Graph:
    """The graph with its matrices stored in int8. They are widened on loading, and it computes in float."""
    result = Graph("stored", weights=dict(graph.weights))
    for node in graph.nodes:
        if not _is_product(node, graph):
            result.nodes.append(node)
            continue
        weight = graph.weights[node.input[1]]
        scales = np.abs(weight).max(axis=0) / 127 + _TINY
        codes = result.add("Cast", np.rint(weight / scales).astype(np.int8), to=TensorProto.FLOAT)
        result.add("MatMul", node.input[0], result.add("Mul", codes, scales), output=node.output[0])
    return result


def quantise_weights(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """A matrix as int8 with a scale a column, such that no processor's 16-bit sums can overflow.

    Only neighbours of one sign add up, so bounding their sum keeps more precision than 7-bit weights do.
    """
    even = np.pad(weight, [(0, len(weight) % 2), (0, 0)])
    peak = np.maximum(np.abs(even[0::2] + even[1::2]).max(axis=0), np.abs(weight).max(axis=0))
    scales = peak / _PAIR_LIMIT + _TINY
    return np.rint(weight / scales).astype(np.int8), scales


def _is_product(node: NodeProto, graph: Graph) -> bool:
    if node.op_type != "MatMul" or node.input[0] in graph.weights:
        return False
    return node.input[1] in graph.weights and graph.weights[node.input[1]].ndim == 2


def _bias(product: NodeProto, readers: list[NodeProto], graph: Graph) -> tuple[Floats | float, str]:
    """The bias that is added to a product, and the name of their sum."""
    if len(readers) == 1 and readers[0].op_type == "Add":
        for name in readers[0].input:
            if name in graph.weights:
                return graph.weights[name], readers[0].output[0]
    return 0.0, product.output[0]


def _product(
    graph: Graph, value: str, weight: Floats, seen: Channels, after_gelu: bool
) -> tuple[str, Floats]:
    """Append `value @ weight` in int8. Returns it, and what must be added to it to be right on average."""
    if after_gelu:
        # It is never far below zero, so nearly all of the 256 steps can go to positive values.
        zero, mean, scaled = 16, seen.mean, weight
        peak = graph.add("Max", graph.add("ReduceMax", value, [-1]), 0.17 * (255 - zero) / zero)
    else:
        # A few channels are far larger than the rest. Centring them, and moving half of their spread into
        # the weights (SmoothQuant, Xiao et al. 2023), leaves the others more steps.
        size = np.sqrt(np.square(weight).mean(axis=1))
        smoothing = np.sqrt(_floored(seen.spread) / _floored(size))
        zero, mean, scaled = 128, np.zeros_like(seen.mean), weight * smoothing[:, None]
        value = graph.add("Mul", graph.add("Sub", value, seen.mean), 1 / smoothing)
        peak = graph.add("Max", graph.add("ReduceMax", graph.add("Abs", value), [-1]), _TINY)
    codes, scales = quantise_weights(scaled)
    step = np.float32(1 / (255 - zero))
    steps = graph.add(
        "QuantizeLinear", graph.add("Mul", value, graph.add("Reciprocal", peak)), step, np.uint8(zero)
    )
    product = graph.add("MatMulIntegerToFloat", steps, codes, step, scales, np.uint8(zero), domain=FUSED)
    return graph.add("Mul", product, peak), seen.mean @ weight - (mean @ codes) * scales


def _floored(sizes: Floats) -> Floats:
    """Sizes raised to a quarter of their mean, since a channel that was quiet on a few texts may not stay so."""
    floored: Floats = np.maximum(sizes, sizes.mean() / 4 + _TINY)
    return floored
