"""Running a Hugging Face classifier quickly: an encoder that gives features, and a last layer on top."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from truegain.classifier.windows import pool_windows
from truegain.core.console import notice
from truegain.core.errors import TruegainError
from truegain.core.scores import Floats
from truegain.trainer.adversary import Adversary
from truegain.trainer.batches import micro_batches
from truegain.trainer.bert import Bert, Projection, is_bert
from truegain.trainer.hardware import Hardware, out_of_memory
from truegain.trainer.rule import Rule
from truegain.trainer.tokens import Indices, Tokens

T = TypeVar("T")

_RAREST = 1e-9
_REMEMBERED_BYTES = 1.5e9


class Network:
    """Takes a model apart, so that its last layer runs in float32 whatever the encoder runs in."""

    def __init__(self, model: Any, hardware: Hardware, *, frozen: int = 0, adversary: bool = False) -> None:
        self.model = model.to(hardware.device)
        self.hardware = hardware
        self.multi_label = model.config.problem_type == "multi_label_classification"
        self.max_tokens = hardware.tokens_at_once
        self._last_name, self.last = _last_layer(model)
        model.set_submodule(self._last_name, nn.Identity())
        self._dtype = torch.bfloat16 if hardware.bf16 else torch.float32
        self.encoder = (
            Bert(model, self._dtype, frozen) if is_bert(model.config) else _AnyEncoder(model, hardware.bf16)
        )
        self.projections = [
            module
            for module in self.encoder.modules()
            if isinstance(module, Projection) and module.weight.requires_grad
        ]
        sizes = (self.last.in_features, self.last.out_features)
        self.adversary = Adversary(*sizes).to(hardware.device) if adversary else None
        self._remembered: tuple[Tokens, Tensor] | None = None

    @property
    def heads(self) -> list[nn.Parameter]:
        """The weights that start from nothing."""
        return [*self.last.parameters(), *(self.adversary.parameters() if self.adversary else [])]

    @torch.no_grad()
    def start_last_layer(self, prior: Floats, seed: int) -> None:
        """Forget any earlier labels, and begin by answering with each label's share of the training rows."""
        shares = torch.tensor(prior).clamp(_RAREST, 1 - _RAREST)
        random = torch.Generator().manual_seed(seed)
        self.last.weight.copy_(0.02 * torch.randn(self.last.weight.shape, generator=random))
        self.last.bias.copy_((shares.logit() if self.multi_label else shares.log()).float())

    def __call__(self, tokens: Tokens, batch: Indices) -> Tensor:
        """The logits of these windows."""
        logits: Tensor = self.last(self.features(tokens, batch))
        return logits

    def features(self, tokens: Tokens, batch: Indices) -> Tensor:
        """What the last layer reads of these windows."""
        if self._remembered and self._remembered[0] is tokens and isinstance(self.encoder, Bert):
            places, mask = map(torch.from_numpy, tokens.places(batch))
            return self.encoder.upper(self._remembered[1][places].float(), mask)
        features: Tensor = self.encoder(*self._inputs(tokens, batch))
        return features

    @torch.no_grad()
    def remember(self, tokens: Tokens) -> None:
        """Run the frozen layers on these tokens once and for all, where that saves time and memory allows."""
        shape = (len(tokens.ids), self.model.config.hidden_size)
        alone_on_cpu = self.hardware.device.type == "cpu" and self.hardware.processes == 1
        fits = shape[0] * shape[1] * self._dtype.itemsize <= _REMEMBERED_BYTES
        if not (isinstance(self.encoder, Bert) and len(self.encoder.frozen) and alone_on_cpu and fits):
            return
        hidden = torch.empty(shape, dtype=self._dtype)
        distinct = np.unique(tokens.starts, return_index=True)[1]
        for part in micro_batches(distinct, tokens.lengths, self.max_tokens):
            ids, mask = self._inputs(tokens, part)
            places = torch.from_numpy(tokens.places(part)[0])
            hidden[places[mask]] = self.encoder.lower(ids, mask)[mask].to(self._dtype)
        self._remembered = (tokens, hidden)

    def _inputs(self, tokens: Tokens, batch: Indices) -> list[Tensor]:
        padded = tokens.padded(batch, self.model.config.pad_token_id or 0)
        return [torch.from_numpy(array).to(self.hardware.device) for array in padded]

    @torch.no_grad()
    def logits(self, tokens: Tokens) -> NDArray[np.floating]:
        """A row a text, pooled over its windows as the classifier does it. The processes share the work."""
        hardware = self.hardware
        logits = torch.zeros(len(tokens), self.last.out_features, device=hardware.device)
        mine = np.arange(hardware.rank, len(tokens), hardware.processes)

        def fill() -> None:
            for part in micro_batches(mine, tokens.lengths, self.max_tokens):
                logits[part] = self(tokens, part)

        self.within_memory(fill)
        counts = np.bincount(tokens.owners).tolist()
        return pool_windows(hardware.add_up(logits).cpu().numpy(), counts, multi_label=self.multi_label)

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
        self._remembered = None
        self.model.set_submodule(self._last_name, self.last)
        self.last.weight *= rule.scale
        shift = torch.tensor(rule.bias + rule.offsets, dtype=torch.float32, device=self.hardware.device)
        self.last.bias.mul_(rule.scale).add_(shift)
        return self.model


class _AnyEncoder(nn.Module):
    """Hugging Face's own forward pass, of a model whose last layer was taken off."""

    def __init__(self, model: Any, bf16: bool) -> None:
        super().__init__()
        self.model = model
        self._bf16 = bf16
        for module in model.modules():
            if isinstance(module, nn.Embedding):
                module.requires_grad_(False)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        with torch.autocast(ids.device.type, torch.bfloat16, enabled=self._bf16):
            features: Tensor = self.model(input_ids=ids, attention_mask=mask.long()).logits
        return features.float()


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
