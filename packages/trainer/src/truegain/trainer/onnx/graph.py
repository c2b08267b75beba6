"""An ONNX graph under construction. Weights stay arrays until it is saved, so it may be of any size."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper

from truegain.classifier import Manifest
from truegain.classifier.session import weights_file

OPSET = 21
INPUTS = ("input_ids", "attention_mask")
OUTPUT = "logits"
# What the graph of an encoder without a head ends in: a vector for each token.
HIDDEN = "hidden"
PROBABILITIES = "probabilities"
# The weight that lies between the two outputs, with a value a label.
OFFSETS = "offsets"
# The domain of onnxruntime's fused operators, which all of its builds have: Python, Node, web, Java, C#.
FUSED = "com.microsoft"
# A protobuf holds 2 GiB. Beyond this many bytes, weights go into a file beside it.
INLINE_LIMIT = 2_000_000_000
_SMALL = 4096
_IR_VERSION = 10


@dataclass
class Graph:
    """Nodes in the order of execution, from `INPUTS` to `OUTPUT`. Values are referred to by name."""

    prefix: str
    """Begins the name of each new value, which keeps it apart from those of a graph that is rewritten."""
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    weights: dict[str, NDArray[Any]] = field(default_factory=dict)

    def add(self, operator: str, *inputs: ArrayLike, output: str = "", **attributes: Any) -> str:
        """Append a node, and return its output's name. An input that is not a name becomes a weight."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"{self.prefix}{len(self.nodes)}_{operator}"
        self.nodes.append(helper.make_node(operator, names, [output], name=output, **attributes))
        return output

    def add_probabilities(self, manifest: Manifest) -> None:
        """Append the second output, which computes `Manifest.probabilities` for other runtimes."""
        self.weights[OFFSETS] = np.array(manifest.offsets, dtype=np.float32)
        scores = self.add("Sub", OUTPUT, OFFSETS)
        self.add("Sigmoid" if manifest.multi_label else "Softmax", scores, output=PROBABILITIES)

    def _constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        name = f"{self.prefix}w{len(self.weights)}"
        self.weights[name] = array.astype(np.float32) if array.dtype == np.float64 else array
        return name

    def save(self, path: Path, *, metadata: dict[str, str] | None = None) -> None:
        """Write the graph, without unused weights."""
        inputs = [helper.make_tensor_value_info(n, TensorProto.INT64, ["batch", "tokens"]) for n in INPUTS]
        shape = ("batch", len(self.weights[OFFSETS]))
        results = [
            helper.make_tensor_value_info(n, TensorProto.FLOAT, shape) for n in (OUTPUT, PROBABILITIES)
        ]
        model = model_of(self.nodes, inputs, results)
        helper.set_model_props(model, metadata or {})
        used = {name for node in self.nodes for name in inputs_of(node)}
        weights = {name: array for name, array in self.weights.items() if name in used}
        data, outside = weights_file(path), {}
        data.unlink(missing_ok=True)
        if sum(array.nbytes for array in weights.values()) > INLINE_LIMIT:
            outside = {name: weights.pop(name) for name in list(weights) if weights[name].nbytes > _SMALL}
        for name, array in outside.items():
            with data.open("ab") as file:
                place = {"location": data.name, "offset": file.tell(), "length": array.nbytes}
                file.write(_raw(array))
            tensor = _described(name, array)
            tensor.data_location = TensorProto.EXTERNAL
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            model.graph.initializer.append(tensor)
        _write(path, model, weights)


def inputs_of(node: onnx.NodeProto) -> Iterator[str]:
    """The values that a node reads, with those that its branches read."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from inputs_of(inner)


def _write(path: Path, model: onnx.ModelProto, weights: dict[str, NDArray[Any]]) -> None:
    """Write the model, and the weights straight from their arrays. Protobuf would copy them four times."""
    graph, openings = model.graph.SerializeToString(), []
    for name, array in weights.items():
        tensor = _described(name, array).SerializeToString()
        tensor += _field(TensorProto.RAW_DATA_FIELD_NUMBER, array.nbytes)
        openings.append(_field(onnx.GraphProto.INITIALIZER_FIELD_NUMBER, len(tensor) + array.nbytes) + tensor)
    size = len(graph) + sum(map(len, openings)) + sum(array.nbytes for array in weights.values())
    model.ClearField("graph")
    with path.open("wb") as file:
        file.write(model.SerializeToString() + _field(onnx.ModelProto.GRAPH_FIELD_NUMBER, size) + graph)
        for opening, array in zip(openings, weights.values(), strict=True):
            file.writelines([opening, _raw(array)])


def _described(name: str, array: NDArray[Any]) -> TensorProto:
    return TensorProto(name=name, dims=array.shape, data_type=helper.np_dtype_to_tensor_dtype(array.dtype))


def _raw(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data


def _field(number: int, size: int) -> bytes:
    """What opens a protobuf field of `size` bytes: its tag, and the size in groups of seven bits."""
    *low, high = (size >> shift & 0x7F for shift in range(0, max(1, size.bit_length()), 7))
    return bytes([number << 3 | 2, *(group | 0x80 for group in low), high])


def model_of(
    nodes: list[onnx.NodeProto], inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]
) -> onnx.ModelProto:
    """A model of these nodes, as yet without weights."""
    return helper.make_model(
        helper.make_graph(nodes, "classifier", inputs, outputs),
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)],
        ir_version=_IR_VERSION,
        producer_name="truegain",
    )
