"""Rewriting a float graph to compute in int8, so that a row's result depends on nothing but that row.

The usual dynamic quantisation takes one scale from the whole batch. Here each token has its own.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np
from onnx import NodeProto, TensorProto
from threadpoolctl import threadpool_limits

from truegain.trainer.onnx.graph import FUSED, INPUTS, Graph
from truegain.trainer.onnx.observing import observe
from truegain.trainer.onnx.rounding import TINY, Floats, round_weights

# From the fastest to the most exact.
FORMS = ("int8", "mostly int8", "float16 weights", "float32")
_TABLE_BLOCK = 8192
# The head reads the first token alone, whose errors do not average out as the others' do.
_FIRST_TOKEN_WEIGHT = 10.0
_GELU_FLOOR = -0.17
# Less than half, since a weight's error is the same for every token, and does not average out.
_MIGRATION = 0.42
# Each holds its activations in memory.
_PRODUCTS_AT_ONCE = 2


@dataclass(frozen=True)
class Activations:
    """A value of the graph over some texts, a row a token, and how much each token matters."""

    tokens: Floats
    shares: Floats

    @property
    def mean(self) -> Floats:
        return self.shares @ self.tokens

    def deviations(self) -> Floats:
        """The centred tokens, scaled so that a column's sum of squares is its variance."""
        deviations: Floats = (self.tokens - self.mean) * np.sqrt(self.shares)[:, None]
        return deviations


@dataclass(frozen=True)
class Product:
    """The nodes that multiply a value by a matrix in int8. The last of them gives the result."""

    graph: Graph
    correction: Floats
    """What must be added to the result for it to be right on average."""


class Quantiser:
    """Gives a model's graph in each of the `FORMS`.

    `build` gives the float graph. It is called for each form, so that the float weights need not be in
    memory while a form is checked. The `observed` windows show what values to expect.
    """

    def __init__(self, build: Callable[[], Graph], observed: Sequence[list[int]]) -> None:
        self._build, self._observed = build, observed
        self._products: dict[str, Product] = {}

    def form(self, name: str) -> Graph:
        if not name.endswith("int8"):
            self._products = {}
            return self._build() if name == "float32" else shrink_weights(quantise_tables(self._build()))
        small = quantise_tables(self._build())
        self._products = self._products or round_products(small, self._observed)
        if name == "int8":
            return with_products(small, self._products)
        return shrink_weights(with_products(small, self._products, spared=sensitive(small)))


def quantise_tables(graph: Graph) -> Graph:
    """The graph with its word embeddings in int8, with a scale for each word."""
    result = Graph("table", weights=dict(graph.weights))
    for node in graph.nodes:
        by_token = node.op_type == "Gather" and node.input[0] in graph.weights and node.input[1] == INPUTS[0]
        if not by_token or graph.weights[node.input[0]].dtype != np.float32:
            result.nodes.append(node)
            continue
        table = graph.weights[node.input[0]]
        scales = np.maximum(table.max(axis=1), -table.min(axis=1))[:, None] / 127 + TINY
        codes = np.empty(table.shape, dtype=np.int8)
        for start in range(0, len(table), _TABLE_BLOCK):
            block = slice(start, start + _TABLE_BLOCK)
            codes[block] = np.rint(table[block] / scales[block])
        rows = result.add("Cast", result.add("Gather", codes, INPUTS[0]), to=TensorProto.FLOAT)
        result.add("Mul", rows, result.add("Gather", scales, INPUTS[0]), output=node.output[0])
    return result


def round_products(graph: Graph, windows: Sequence[list[int]]) -> dict[str, Product]:
    """Each product of a value and a matrix of weights in int8, by the name of its result."""
    producers = {name: node.op_type for node in graph.nodes for name in node.output}
    products: dict[str, Future[Product]] = {}
    # BLAS's own threads would meet after each of many small steps, and stall when a core is taken.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_PRODUCTS_AT_ONCE) as threads:
        for node, values in observe(graph, windows, lambda node: _is_product(node, graph)):
            wait(list(products.values())[: len(products) + 1 - _PRODUCTS_AT_ONCE])
            (value, matrix), own = node.input, Graph(f"int8_{len(products)}_")
            weight, after_gelu = graph.weights[matrix], producers[value] == "Gelu"
            products[node.output[0]] = threads.submit(
                _product, own, value, weight, _stacked(values), after_gelu
            )
    return {name: product.result() for name, product in products.items()}


def _stacked(values: list[Floats]) -> Activations:
    weights = [np.ones(value.shape[:-1], dtype=np.float32) for value in values]
    for weight in weights:
        weight[..., 0] = _FIRST_TOKEN_WEIGHT
    shares = np.concatenate(weights, axis=None)
    return Activations(np.concatenate([v.reshape(-1, v.shape[-1]) for v in values]), shares / shares.sum())


def with_products(graph: Graph, products: dict[str, Product], spared: Container[str] = ()) -> Graph:
    """The graph with these products in place of its own, but for those that read a `spared` value."""
    result = Graph("int8_", weights=dict(graph.weights))
    readers: dict[str, list[NodeProto]] = defaultdict(list)
    for node in graph.nodes:
        for name in node.input:
            readers[name].append(node)
    absorbed: set[str] = set()
    for node in graph.nodes:
        if _is_product(node, graph) and node.input[0] not in spared:
            product = products[node.output[0]]
            bias, output = _bias(node, readers[node.output[0]], graph)
            absorbed.add(output)
            result.nodes += product.graph.nodes
            result.weights |= product.graph.weights
            result.add("Add", result.nodes[-1].output[0], bias + product.correction, output=output)
        elif absorbed.isdisjoint(node.output):
            result.nodes.append(node)
    return result


def sensitive(graph: Graph) -> set[str]:
    """The values whose rounding does most harm: GELU's outputs in the first half of the layers."""
    values = [node.output[0] for node in graph.nodes if node.op_type == "Gelu"]
    return set(values[: (len(values) + 1) // 2])


def shrink_weights(graph: Graph) -> Graph:
    """The graph with its matrices stored in float16. They are widened to float32 on loading."""
    result = Graph("stored", weights=dict(graph.weights))
    for node in graph.nodes:
        if not _is_product(node, graph):
            result.nodes.append(node)
            continue
        stored = graph.weights[node.input[1]].astype(np.float16)
        weight = result.add("Cast", stored, to=TensorProto.FLOAT)
        result.add("MatMul", node.input[0], weight, output=node.output[0])
    return result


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


def _product(graph: Graph, value: str, weight: Floats, activations: Activations, after_gelu: bool) -> Product:
    """`value @ weight` in int8, in the empty `graph`."""
    mean, deviations = activations.mean, activations.deviations()
    # A few channels are far larger than the rest. Moving part of their spread into the weights
    # (SmoothQuant, Xiao et al. 2023) leaves the others more steps.
    spread, size = np.linalg.norm(deviations, axis=0), np.linalg.norm(weight, axis=1)
    smoothing: Floats = _floored(spread) ** _MIGRATION / _floored(size) ** (1 - _MIGRATION)
    if after_gelu:
        # It is never far below zero, and stays so if channels only shrink. So most of the 256 steps can go
        # to positive values.
        smoothing = np.maximum(1, smoothing / np.median(smoothing))
        zero, centre = _zero_point((activations.tokens / smoothing).max(axis=1)), np.zeros_like(mean)
        value = graph.add("Mul", value, 1 / smoothing)
        peak = graph.add("Max", graph.add("ReduceMax", value, [-1]), -_GELU_FLOOR * (255 - zero) / zero)
    else:
        zero, centre = 128, mean
        value = graph.add("Mul", graph.add("Sub", value, centre), 1 / smoothing)
        peak = graph.add("Max", graph.add("ReduceMax", graph.add("Abs", value), [-1]), TINY)
    codes, scales = round_weights(weight * smoothing[:, None], deviations / smoothing)
    step = graph.add("Mul", peak, 1 / (255 - zero))
    zeros = graph.add("Expand", np.uint8(zero), graph.add("Shape", step))
    steps = graph.add("QuantizeLinear", value, step, zeros, axis=-1, block_size=len(weight))
    product = graph.add("MatMulIntegerToFloat", steps, codes, 1.0, scales, np.uint8(zero), domain=FUSED)
    graph.add("Mul", product, step)
    return Product(graph, mean @ weight - ((mean - centre) / smoothing @ codes) * scales)


def _zero_point(peaks: Floats) -> int:
    """How many steps to spend below zero, for the finest steps on tokens with these highest values."""
    zeros = np.arange(4, 128)
    steps = np.maximum(peaks[:, None] / (255 - zeros), -_GELU_FLOOR / zeros)
    return int(zeros[np.log(steps).mean(axis=0).argmin()])


def _floored(sizes: Floats) -> Floats:
    """Sizes raised to a quarter of their mean: a channel that was quiet on a few texts may not stay so."""
    floored: Floats = np.maximum(sizes, sizes.mean() / 4 + TINY)
    return floored
