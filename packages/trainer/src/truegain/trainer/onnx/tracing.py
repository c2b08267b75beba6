"""The graph of any Hugging Face classifier, traced by PyTorch."""

import logging
import warnings
from typing import Any

import torch

from truegain.core.errors import TruegainError
from truegain.trainer.onnx.graph import HIDDEN, INPUTS, OPSET, OUTPUT, Graph


class _Output(torch.nn.Module):
    def __init__(self, model: Any, field: str) -> None:
        super().__init__()
        self.model, self.field = model, field

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[self.field]


def traced_graph(model: Any, window: list[int], output: str = OUTPUT) -> Graph:
    """The float graph of a sequence classifier or, for the output `HIDDEN`, of an encoder.

    It takes batches of any shape. `window` is an example input.
    """
    from onnxscript import ir

    ids = torch.tensor([window, window])
    free = {0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Output(model, {OUTPUT: "logits", HIDDEN: "last_hidden_state"}[output]).eval(),
                (ids, torch.ones_like(ids)),
                input_names=INPUTS,
                output_names=[output],
                dynamic_shapes=(free, free),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise TruegainError(
            f"PyTorch cannot export a {model.config.model_type} model to ONNX. "
            "Train with another encoder, or use this model through transformers."
        ) from error
    assert program is not None
    traced = program.model.graph
    weights = {name: v.const_value.numpy() for name, v in traced.initializers.items() if v.const_value}
    return Graph("traced", [ir.to_proto(node) for node in traced], weights)
