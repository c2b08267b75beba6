"""Running a Hugging Face classifier as an encoder that gives features, and a last layer on top."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from truegain.classifier.windows import pool_windows
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.core.scores import Floats
from truegain.trainer.data.batches import micro_batches
from truegain.trainer.data.tokens import Indices, Tokens
from truegain.trainer.model.hardware import Hardware, out_of_memory
from truegain.trainer.model.layers import Layer
from truegain.trainer.model.pretrained import is_bert
from truegain.trainer.model.rule import Rule

T = TypeVar("T")

_RAREST = 1e-9
_CACHE_BYTES = 1.5e9


class Network:
    """Takes a model apart, so that its last layer runs in float32 whatever the encoder runs in.

    The embeddings, which are two thirds of XLM-R's weights, and the lowest `frozen` layers are not trained.
    """

    def __init__(self, model: Any, hardware: Hardware, *, frozen: int = 0) -> None:
        self.model, self.hardware = model.to(hardware.device), hardware
        self.multi_label = model.config.problem_type == "multi_label_classification"
        self.max_tokens = hardware.tokens_at_once
        self._last_name, self.last = _last_layer(model)
        model.set_submodule(self._last_name, nn.Identity())
        if is_bert(model.config):
            fixed = [model.base_model.embeddings, *model.base_model.encoder.layer[:frozen]]
        else:
            fixed = [module for module in model.modules() if isinstance(module, nn.Embedding)]
        nn.ModuleList(fixed).requires_grad_(False)
        self._frozen, self._dtype = frozen, torch.bfloat16 if hardware.bf16 else torch.float32
        own = is_bert(model.config) and hardware.device.type == "cpu" and not hardware.fp16
        layers = model.base_model.encoder.layer if own else []
        self._layers = [Layer(layer, self._dtype, top=layer is layers[-1]) for layer in layers]
        self._cache: tuple[Tokens, Tensor] | None = None

    @torch.no_grad()
    def start_last_layer(self, prior: Floats, seed: int) -> None:
        """Forget any earlier labels, and begin by answering with each label's share of the training rows."""
        shares = torch.tensor(prior).clamp(_RAREST, 1 - _RAREST)
        random = torch.Generator().manual_seed(seed)
        self.last.weight.copy_(0.02 * torch.randn(self.last.weight.shape, generator=random))
        self.last.bias.copy_((shares.logit() if self.multi_label else shares.log()).float())

    def features(self, tokens: Tokens, batch: Indices) -> Tensor:
        """What the last layer reads of these windows."""
        model, layers = self.model, self._layers
        if not layers:
            ids, mask = self._inputs(tokens, batch)
            with self.hardware.autocast():
                features: Tensor = model(input_ids=ids, attention_mask=mask.long()).logits
            return features.float()
        if self._cache and self._cache[0] is tokens:
            places, mask = map(torch.from_numpy, tokens.places(batch))
            hidden = self._cache[1][places].float()
        else:
            hidden, mask = self._through_frozen(tokens, batch)
        pooler = model.base_model.pooler or model.classifier
        return torch.tanh(pooler.dense(_through(layers[self._frozen :], hidden, mask)[:, 0]))

    def _through_frozen(self, tokens: Tokens, batch: Indices) -> tuple[Tensor, Tensor]:
        ids, mask = self._inputs(tokens, batch)
        embedded = self.model.base_model.embeddings(input_ids=ids)
        return _through(self._layers[: self._frozen], embedded, mask), mask

    @torch.no_grad()
    def cache_frozen_layers(self, tokens: Tokens) -> None:
        """Keep the frozen layers' output for these tokens, on one CPU and if memory allows."""
        shape, dtype = (len(tokens.ids), self.model.config.hidden_size), self._dtype
        fits = shape[0] * shape[1] * dtype.itemsize <= _CACHE_BYTES
        if not (self._frozen and self._layers and self.hardware.processes == 1 and fits):
            return
        cache = torch.empty(shape, dtype=dtype)
        distinct = np.unique(tokens.starts, return_index=True)[1]
        for part in micro_batches(distinct, tokens.lengths, self.max_tokens):
            hidden, mask = self._through_frozen(tokens, part)
            cache[torch.from_numpy(tokens.places(part)[0])[mask]] = hidden[mask].to(dtype)
        self._cache = (tokens, cache)

    def _inputs(self, tokens: Tokens, batch: Indices) -> list[Tensor]:
        padded = tokens.padded(batch, self.model.config.pad_token_id or 0)
        return [torch.from_numpy(array).to(self.hardware.device) for array in padded]

    @torch.no_grad()
    def logits(self, tokens: Tokens) -> NDArray[np.float32]:
        """A row for each window. The processes share the work."""
        hardware = self.hardware
        logits = torch.zeros(len(tokens), self.last.out_features, device=hardware.device)
        mine = np.arange(hardware.rank, len(tokens), hardware.processes)

        def fill() -> None:
            for part in micro_batches(mine, tokens.lengths, self.max_tokens):
                logits[part] = self.last(self.features(tokens, part))

        self.within_memory(fill)
        return hardware.all_reduce(logits).cpu().numpy()

    def text_logits(self, tokens: Tokens) -> NDArray[np.floating]:
        """A row for each text."""
        counts = np.bincount(tokens.owners).tolist()
        return pool_windows(self.logits(tokens), counts, multi_label=self.multi_label)

    def within_memory(self, work: Callable[[], T]) -> T:
        """Do `work`, again with half as many tokens at once each time that memory runs out."""
        while True:
            try:
                return work()
            except RuntimeError as error:
                if not out_of_memory(error) or self.max_tokens == 1:
                    raise
            self.max_tokens //= 2
            notice(f"Memory ran out. Going on with at most {self.max_tokens:,} tokens at once.")

    @torch.no_grad()
    def assemble(self, rule: Rule) -> Any:
        """The whole model again, with the rule folded in, so that its logits are decision scores."""
        self._cache, self._layers = None, []
        self.model.set_submodule(self._last_name, self.last)
        self.last.weight *= rule.scale
        shift = torch.tensor(rule.bias + rule.offsets, dtype=torch.float32, device=self.hardware.device)
        self.last.bias.mul_(rule.scale).add_(shift)
        return self.model


def _through(layers: Sequence[Layer], hidden: Tensor, mask: Tensor) -> Tensor:
    for layer in layers:
        hidden = layer(hidden, mask)
    return hidden


def _last_layer(model: Any) -> tuple[str, nn.Linear]:
    layers = [
        (name, module)
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear)
        and module.out_features == model.config.num_labels
        and not name.startswith(f"{model.base_model_prefix}.")
    ]
    if not layers or layers[-1][1].bias is None:
        raise TruegainError(
            f"{model.name_or_path} is a {model.config.model_type} model, whose classifier has no bias to "
            "hold a decision rule. Choose an encoder, such as one of the BERT family."
        )
    return layers[-1]
