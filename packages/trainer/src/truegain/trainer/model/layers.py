"""A BERT's layers on a CPU, without dropout. They compute what Hugging Face's do, from the same weights.

Under autocast, each step allocates a rounded copy and two gradients of every matrix, which takes a third of
its time. Here that memory is kept. The top layer works on the first token alone: no other is read.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_MASKED = -1e30


class Layer:
    """Its matrix products run in `dtype`, and the sums between them in float32."""

    def __init__(self, layer: Any, dtype: torch.dtype, *, top: bool) -> None:
        attention, mixing, output = layer.attention.self, layer.attention.output, layer.output
        self._dtype, self._top, self._heads = dtype, top, attention.num_attention_heads
        self._norms = mixing.LayerNorm, output.LayerNorm
        linears = [attention.query, attention.key, attention.value]
        linears += [mixing.dense, layer.intermediate.dense, output.dense]
        self._linears = [_Linear(linear) for linear in linears]

    def __call__(self, hidden: Tensor, mask: Tensor) -> Tensor:
        query, key, value, mix, widen, narrow = self._linears
        every = hidden.to(self._dtype)
        asking, hidden = (every[:, :1], hidden[:, :1]) if self._top else (every, hidden)
        queries, keys, values = (
            projected.unflatten(2, (self._heads, -1)).transpose(1, 2)
            for projected in (query(asking), key(every), value(every))
        )
        # PyTorch's fused attention is ten times slower than this in bfloat16.
        penalty = (~mask * _MASKED)[:, None, None, :].to(self._dtype)
        scores = torch.add(penalty, queries @ keys.mT, alpha=queries.shape[-1] ** -0.5)
        attended = (scores.softmax(dim=-1) @ values).transpose(1, 2).flatten(2)
        hidden = self._norms[0](hidden + mix(attended))
        result: Tensor = self._norms[1](hidden + narrow(functional.gelu(widen(hidden.to(self._dtype)))))
        return result


class _Linear:
    """A linear layer in the format of its input."""

    def __init__(self, linear: nn.Linear) -> None:
        self._linear = linear
        self._rounded: Tensor | None = None
        self._gradient: Tensor | None = None

    def __call__(self, inputs: Tensor) -> Tensor:
        weight = self._linear.weight.detach()
        if inputs.dtype != weight.dtype:
            weight = self._rounded = _into(self._rounded, weight, inputs.dtype)
        bias = self._linear.bias.to(inputs.dtype)
        product: Tensor = _Product.apply(inputs.flatten(0, 1), weight, bias, self)
        return torch.unflatten(product, 0, inputs.shape[:2])

    def add_gradient(self, gradient: Tensor) -> None:
        weight = self._linear.weight
        if weight.grad is None:
            weight.grad = self._gradient = _into(self._gradient, gradient, weight.dtype)
        else:
            weight.grad += gradient


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor, owner: _Linear) -> Tensor:
        context.save_for_backward(inputs, weight)
        context.owner = owner
        return torch.addmm(bias, inputs, weight.T)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (outputs,), (inputs, weight) = gradients, context.saved_tensors
        context.owner.add_gradient(outputs.T @ inputs)
        return outputs @ weight if context.needs_input_grad[0] else None, None, outputs.sum(dim=0), None


def _into(kept: Tensor | None, values: Tensor, dtype: torch.dtype) -> Tensor:
    return values.to(dtype) if kept is None else kept.copy_(values)
