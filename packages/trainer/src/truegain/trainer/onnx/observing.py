"""Running a graph a few nodes at a time, to see its inner values without keeping them all.

For 6,000 tokens, those that the quantiser needs of XLM-R large would take 4 GB.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, ValueInfoProto, helper, numpy_helper

from truegain.classifier.session import batches, open_session
from truegain.trainer.onnx.graph import INPUTS, Graph, inputs_of, model_of

Values = dict[str, Any]


def observe(
    graph: Graph, windows: Sequence[list[int]], wanted: Callable[[NodeProto], bool]
) -> Iterator[tuple[NodeProto, list[Any]]]:
    """Each node that is `wanted`, in order, with its first input for each batch of the windows."""
    last_read = {name: place for place, node in enumerate(graph.nodes) for name in inputs_of(node)}
    grouped = (np.array([windows[index] for index in group], np.int64) for group in batches(windows))
    states = [dict(zip(INPUTS, (ids, np.ones_like(ids)), strict=True)) for ids in grouped]
    start = 0
    for place, node in enumerate(graph.nodes):
        if wanted(node):
            live = {name for name, last in last_read.items() if last >= place}
            states, start = _advance(graph, graph.nodes[start:place], states, live), place
            yield node, [state[node.input[0]] for state in states]


def _advance(graph: Graph, nodes: list[NodeProto], states: list[Values], live: set[str]) -> list[Values]:
    """Each batch's `live` values, once these nodes have run."""
    read = dict.fromkeys(name for node in nodes for name in inputs_of(node))
    given = [name for name in read if name in states[0]]
    made = [name for node in nodes for name in node.output if name and name in live]
    inputs = [_typed(name, states[0][name]) for name in given]
    model = model_of(nodes, inputs, [ValueInfoProto(name=name) for name in made])
    model.graph.initializer.extend(
        numpy_helper.from_array(graph.weights[name], name) for name in read if name in graph.weights
    )
    session = open_session(model.SerializeToString())
    return [
        {name: value for name, value in state.items() if name in live}
        | dict(zip(made, session.run(made, {name: state[name] for name in given}), strict=True))
        for state in states
    ]


def _typed(name: str, value: Any) -> ValueInfoProto:
    if isinstance(value, list):
        kind = helper.np_dtype_to_tensor_dtype(value[0].dtype)
        return helper.make_tensor_sequence_value_info(name, kind, None)
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(value.dtype), [None] * value.ndim
    )
