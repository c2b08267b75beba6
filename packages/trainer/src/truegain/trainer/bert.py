"""The forward pass of the BERT family, arranged so that nearly all of its time goes into matrix products.

It computes what Hugging Face's classifier computes up to its last layer, without dropout. Queries, keys and
values are one product, the top layer works on the first token alone, and a weight's gradient is written
straight into its place. Products may run in bfloat16; the sums between layers stay in float32.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_FAMILY = {"bert", "camembert", "roberta", "xlm-roberta"}
_MASKED = -1e30


def is_bert(config: Any) -> bool:
    """Whether a model's layers are laid out as BERT's."""
    return config.model_type in _FAMILY and config.hidden_act == "gelu" and not config.is_decoder


class Bert(nn.Module):
    """Gives the features that the last layer reads. It shares its weights with the Hugging Face model."""

    def __init__(self, model: Any, dtype: torch.dtype, frozen: int = 0) -> None:
        super().__init__()
        base = model.base_model
        layers = [_Layer(layer, dtype) for layer in base.encoder.layer]
        self.embeddings = base.embeddings.requires_grad_(False)
        self.frozen = nn.ModuleList(layers[:frozen]).requires_grad_(False)
        self.layers = nn.ModuleList(layers[frozen:])
        self.pooler = base.pooler.dense if model.config.model_type == "bert" else model.classifier.dense

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.upper(self.lower(ids, mask), mask)

    def lower(self, ids: Tensor, mask: Tensor) -> Tensor:
        """What the embeddings and the frozen layers make of each token. Training never changes it."""
        hidden: Tensor = self.embeddings(input_ids=ids)
        for layer in self.frozen:
            hidden = layer(hidden, mask, first_only=False)
        return hidden

    def upper(self, hidden: Tensor, mask: Tensor) -> Tensor:
        for layer in self.layers:
            hidden = layer(hidden, mask, first_only=layer is self.layers[-1])
        return torch.tanh(self.pooler(hidden[:, 0]))


class Projection(nn.Module):
    """Linear layers that read the same input, as one product in `dtype`."""

    def __init__(self, dtype: torch.dtype, *linears: nn.Linear) -> None:
        super().__init__()
        weights = [linear.weight.detach() for linear in linears]
        self.weight = nn.Parameter(torch.cat(weights) if len(weights) > 1 else weights[0])
        self.bias = nn.Parameter(torch.cat([linear.bias.detach() for linear in linears]))
        self.overwrites = True
        """Whether the next gradient replaces the one that is there, which spares clearing it."""
        self._linears = linears
        self._rounded = None if dtype == self.weight.dtype else self.weight.data.to(dtype)
        self.share()

    def share(self) -> None:
        """Let the layers that this stands for see its weights, wherever those lie now."""
        sizes = [linear.out_features for linear in self._linears]
        parts = zip(self._linears, self.weight.data.split(sizes), self.bias.data.split(sizes), strict=True)
        for linear, weight, bias in parts:
            linear.weight.data, linear.bias.data = weight, bias

    def forward(self, inputs: Tensor) -> Tensor:
        weight = self.weight.data if self._rounded is None else self._rounded
        if self._rounded is not None and self.weight.requires_grad:
            self._rounded.copy_(self.weight.data)
        rows = inputs.to(weight.dtype).flatten(0, -2)
        product: Tensor = _Product.apply(rows, self.bias.to(weight.dtype), weight, self)
        return product.view(*inputs.shape[:-1], -1)

    def add_gradient(self, outputs: Tensor, inputs: Tensor) -> None:
        gradient = self.weight.grad
        assert gradient is not None
        if self._rounded is None:
            gradient.addmm_(outputs.T, inputs, beta=0 if self.overwrites else 1)
        else:
            # The rounded weights have done their work for this pass, and their memory is still in cache.
            rounded = torch.mm(outputs.T, inputs, out=self._rounded)
            (gradient.copy_ if self.overwrites else gradient.add_)(rounded)
        self.overwrites = False


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, bias: Tensor, weight: Tensor, owner: Projection) -> Tensor:
        context.save_for_backward(inputs)
        context.weight, context.owner = weight, owner
        return torch.addmm(bias, inputs, weight.T)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (outputs,) = gradients
        inputs = outputs @ context.weight if context.needs_input_grad[0] else None
        context.owner.add_gradient(outputs, *context.saved_tensors)
        return inputs, outputs.sum(dim=0), None, None


class _Layer(nn.Module):
    def __init__(self, layer: Any, dtype: torch.dtype) -> None:
        super().__init__()
        attention = layer.attention.self
        self.heads = attention.num_attention_heads
        self.ask = Projection(dtype, attention.query, attention.key, attention.value)
        self.mix = Projection(dtype, layer.attention.output.dense)
        self.mixed_norm = layer.attention.output.LayerNorm
        self.widen = Projection(dtype, layer.intermediate.dense)
        self.narrow = Projection(dtype, layer.output.dense)
        self.final_norm = layer.output.LayerNorm

    def forward(self, hidden: Tensor, mask: Tensor, *, first_only: bool) -> Tensor:
        penalty = (~mask * _MASKED)[:, None, None, :]
        asked = self.ask(hidden).unflatten(2, (3, self.heads, -1))
        queries, keys, values = asked.permute(2, 0, 3, 1, 4).contiguous()
        if first_only:
            queries, hidden = queries[:, :, :1], hidden[:, :1]
        attended = _attend(queries, keys, values, penalty.to(queries.dtype))
        hidden = self.mixed_norm(hidden + self.mix(attended.transpose(1, 2).flatten(2)))
        result: Tensor = self.final_norm(hidden + self.narrow(functional.gelu(self.widen(hidden))))
        return result


def _attend(queries: Tensor, keys: Tensor, values: Tensor, penalty: Tensor) -> Tensor:
    """Each is texts by heads by tokens by width."""
    if not queries.is_cpu or queries.dtype == torch.float32:
        return functional.scaled_dot_product_attention(queries, keys, values, penalty)
    # PyTorch's fused attention is several times slower than this in bfloat16 on a CPU.
    scores = torch.baddbmm(
        penalty.expand(-1, queries.shape[1], -1, -1).flatten(0, 1),
        queries.flatten(0, 1),
        keys.flatten(0, 1).mT,
        alpha=queries.shape[-1] ** -0.5,
    )
    return (scores.softmax(dim=-1) @ values.flatten(0, 1)).view_as(queries)
