"""AdamW with a linear schedule, gradient clipping, and gradients summed over all processes."""

import torch
from torch import Tensor, nn

from truegain.trainer.model.network import Network
from truegain.trainer.model.pretrained import is_bert

_WARM_UP = 0.1
_MAX_GRADIENT_NORM = 1.0
# The heads are not pretrained, so their learning rate is so many times higher.
_HEAD_BOOST = 10.0


def schedule(step: int, budget: int) -> float:
    """The share of the peak rate at a step, counted from 0: linear warm-up, then linear decay."""
    warm_up = max(1, round(_WARM_UP * budget))
    return min((step + 1) / warm_up, (budget - step) / (budget - warm_up + 1))


class Optimiser:
    """Trains the network's encoder and `heads`, from the step after `steps_done`.

    The weights and AdamW's moments are views of the flat tensors in `state`, which a checkpoint stores.
    """

    def __init__(self, network: Network, heads: nn.Module, steps_done: int = 0) -> None:
        self._hardware = hardware = network.hardware
        groups = [_encoder_weights(network), list(heads.parameters())]
        self._trained = groups[0] + groups[1]
        self.weights = hardware.zeros(sum(weight.numel() for weight in self._trained))
        for weight, view in _views(self._trained, self.weights):
            weight.data = view.copy_(weight.data)
        self.state = {"weights": self.weights}
        self._adam = torch.optim.AdamW([{"params": group} for group in groups], fused=True)
        # In float16, small gradients would round to 0 unless the loss is scaled up.
        self._scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.fp16)
        for weight in self._trained:
            self._adam.state[weight]["step"] = weight.new_tensor(steps_done)
        for number, group in enumerate(groups):
            for name in ("exp_avg", "exp_avg_sq"):
                self.state[f"{name}.{number}"] = flat = hardware.zeros(
                    sum(weight.numel() for weight in group)
                )
                for weight, view in _views(group, flat):
                    self._adam.state[weight][name] = view

    def zero_grad(self) -> None:
        self._adam.zero_grad()

    def backward(self, loss: Tensor) -> None:
        self._scaler.scale(loss).backward()

    def step(self, rate: float) -> bool:
        """Take a step at this learning rate. False, and no step, if the gradient is not finite.

        In float16, a gradient that only overflows is passed over, and the next is scaled less.
        """
        for weight in self._trained if self._hardware.processes > 1 else ():
            # A process with no share in the batch has no gradient.
            weight.grad = self._hardware.all_reduce(
                torch.zeros_like(weight) if weight.grad is None else weight.grad
            )
        if self._hardware.fp16:
            # A process with no share in the batch has scaled no loss, and the scaler starts with the first.
            self._scaler.scale(self.weights.new_ones(()))
            self._scaler.unscale_(self._adam)
            self._scaler.update()
        if not nn.utils.clip_grad_norm_(self._trained, _MAX_GRADIENT_NORM).isfinite():
            return self._hardware.fp16 and self._scaler.get_scale() >= 1
        for group, boost in zip(self._adam.param_groups, (1, _HEAD_BOOST), strict=True):
            group["lr"] = rate * boost
        self._adam.step()
        self._adam.zero_grad()
        return True


def _encoder_weights(network: Network) -> list[nn.Parameter]:
    """In the order of checkpoint format 1: a BERT's layers first, and their matrices before their vectors."""
    model = network.model
    layers = list(model.base_model.encoder.parameters()) if is_bert(model.config) else []
    ordered = dict.fromkeys([*sorted(layers, key=lambda weight: -weight.ndim), *model.parameters()])
    return [weight for weight in ordered if weight.requires_grad]


def _views(weights: list[nn.Parameter], flat: Tensor) -> list[tuple[nn.Parameter, Tensor]]:
    parts = flat.split([weight.numel() for weight in weights])
    return [(weight, part.view_as(weight)) for weight, part in zip(weights, parts, strict=True)]
