"""The weights that are trained, and AdamW's step on them."""

from collections.abc import Mapping

import torch
from torch import Tensor

from truegain.trainer.network import Network

_WARM_UP = 0.1
_MAX_GRADIENT_NORM = 1.0
# The last layer starts from nothing, and must catch up within a few steps.
_LAST_LAYER_BOOST = 10.0


def schedule(step: int, budget: int) -> float:
    """The share of the peak rate at a step, counted from 0: it rises in a line, then falls in one."""
    warm_up = max(1, round(_WARM_UP * budget))
    return min((step + 1) / warm_up, (budget - step) / (budget - warm_up + 1))


class Optimiser:
    """Trains all but the frozen layers and the embeddings, which are two thirds of XLM-R's weights.

    The weights become views of one tensor, and so do their gradients. Clipping, the step, the exchange
    between processes and a checkpoint are then one operation each.
    """

    def __init__(self, network: Network) -> None:
        self._hardware = network.hardware
        self._projections = network.projections
        matrices = [projection.weight for projection in network.projections]
        body = dict.fromkeys([*matrices, *(w for w in network.encoder.parameters() if w.requires_grad)])
        self._trained = [*body, *network.heads]
        sizes = [weight.numel() for weight in self._trained]
        zeros = network.hardware.zeros
        self.weights, self.gradient = zeros(sum(sizes)), zeros(sum(sizes))
        views = zip(self._trained, self.weights.split(sizes), self.gradient.split(sizes), strict=True)
        for weight, values, gradient in views:
            weight.data, weight.grad = values.view_as(weight).copy_(weight.data), gradient.view_as(weight)
        for projection in network.projections:
            projection.share()
        self._accumulated = self.gradient[sum(sizes[: len(matrices)]) :]

        parts = [sum(sizes[: len(body)]), sum(sizes[len(body) :])]
        self._groups = self.weights.split(parts)
        self._adam = torch.optim.AdamW([{"params": [group]} for group in self._groups], fused=True)
        for group, gradient in zip(self._groups, self.gradient.split(parts), strict=True):
            group.grad = gradient
            self._adam.state[group] = {
                "step": group.new_zeros(()),
                "exp_avg": zeros(len(group)),
                "exp_avg_sq": zeros(len(group)),
            }

    def clear(self, *, overwritten: bool) -> None:
        """Forget the gradient. With `overwritten`, a backward pass follows and replaces most of it."""
        (self._accumulated if overwritten else self.gradient).zero_()
        for projection in self._projections:
            projection.overwrites = True

    def step(self, rate: float) -> bool:
        """Follow the gradient, summed over all processes. False, and no step, if it is not finite."""
        norm = self._hardware.add_up(self.gradient).dot(self.gradient).sqrt()
        if not norm.isfinite():
            return False
        if norm > _MAX_GRADIENT_NORM:
            self.gradient *= _MAX_GRADIENT_NORM / norm
        for group, boost in zip(self._adam.param_groups, (1, _LAST_LAYER_BOOST), strict=True):
            group["lr"] = rate * boost
        self._adam.step()
        return True

    @property
    def state(self) -> Mapping[str, Tensor]:
        """The weights and AdamW's moments themselves, not copies."""
        moments = {
            f"{name}.{number}": tensor
            for number, group in enumerate(self._groups)
            for name, tensor in self._adam.state[group].items()
        }
        return {"weights": self.weights, **moments}

    def finish(self) -> None:
        """Give up all memory but the weights'."""
        self._adam.state.clear()
        for weight in (*self._trained, *self._groups):
            weight.grad = None
        del self.gradient, self._accumulated
