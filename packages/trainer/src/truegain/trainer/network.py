"""Running a Hugging Face classifier quickly: an encoder that gives features, and a last layer on top."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from truegain.classifier.windows import pool_windows
from truegain.core.errors import TruegainError
from truegain.trainer.batches import micro_batches
from truegain.trainer.hardware import Hardware, out_of_memory
from truegain.trainer.rule import Rule
from truegain.trainer.tokens import Indices, Tokens

T = TypeVar("T")

# These read the first token alone, and their layers are laid out as BERT's.
_BERT_FAMILY = {"bert", "camembert", "electra", "roberta", "xlm-roberta"}


class Network:
    """Takes a model apart, so that its last layer runs in float32 whatever the encoder runs in."""

    def __init__(self, model: Any, hardware: Hardware) -> None:
        self.model = model.to(hardware.device)
        self.hardware = hardware
        self.multi_label = model.config.problem_type == "multi_label_classification"
        self.max_tokens = hardware.tokens_at_once
        self._last_name, self.last = _last_layer(model)
        model.set_submodule(self._last_name, nn.Identity())
        if model.config.model_type in _BERT_FAMILY:
            model.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(_first_token_only)

    def features(self, tokens: Tokens, batch: Indices) -> Tensor:
        """What the last layer reads, a row a window."""
        device = self.hardware.device
        padded = tokens.padded(batch, self.model.config.pad_token_id or 0)
        ids, mask = (torch.from_numpy(array).to(device) for array in padded)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.hardware.bf16):
            features: Tensor = self.model(input_ids=ids, attention_mask=mask.long()).logits
        return features.float()

    @torch.no_grad()
    def read(self, tokens: Tokens, windows: Indices, then: Callable[[Tensor], Tensor]) -> Tensor:
        """`then` of these windows' features, in ascending order of window. The processes share the work."""
        windows = np.sort(windows)
        width = then(self.last.weight[:1]).shape[1]
        result = torch.zeros(len(windows), width, device=self.hardware.device)

        def fill() -> None:
            mine = windows[self.hardware.rank :: self.hardware.processes]
            for part in micro_batches(mine, tokens.lengths, self.max_tokens):
                result[np.searchsorted(windows, part)] = then(self.features(tokens, part))

        self.within_memory(fill)
        return self.hardware.add_up(result)

    def logits(self, tokens: Tokens) -> NDArray[np.floating]:
        """A row a text, pooled over its windows as the classifier does it."""
        logits = self.read(tokens, np.arange(len(tokens)), self.last).cpu().numpy()
        return pool_windows(logits, np.bincount(tokens.owners).tolist(), multi_label=self.multi_label)

    def within_memory(self, work: Callable[[], T]) -> T:
        """Do `work`, again with half as many tokens at once each time that memory runs out."""
        while True:
            try:
                return work()
            except RuntimeError as error:
                if not out_of_memory(error):
                    raise
            if self.max_tokens == 1:
                raise TruegainError(
                    f"There is not enough memory on the {self.hardware.device.type} for even one text at a "
                    "time. Free some, or choose a smaller encoder."
                )
            self.max_tokens //= 2

    @torch.no_grad()
    def assemble(self, rule: Rule) -> Any:
        """The whole model again, with the rule folded in, so that its logits are decision scores."""
        self.model.set_submodule(self._last_name, self.last)
        self.last.weight *= rule.scale
        shift = torch.tensor(rule.bias + rule.offsets, dtype=torch.float32, device=self.hardware.device)
        self.last.bias.mul_(rule.scale).add_(shift)
        return self.model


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


def _first_token_only(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Spare the top layer three quarters of its work: the classifier reads no other token."""
    return tuple(tensor[:, :1] for tensor in inputs)
