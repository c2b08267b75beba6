"""The weights that are trained, and AdamW's step on them."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from truegain.trainer.network import Network

_WARM_UP = 0.1
_MAX_GRADIENT_NORM = 1.0
# The last layer starts from nothing, and must catch up within a few steps.
_LAST_LAYER_BOOST = 10.0


def default_learning_rate(width: int) -> float:
    """3e-5 for XLM-R base, 8.5e-5 for MiniLM and 1.9e-5 for a large encoder."""
    return float(f"{3e-5 * (768 / width) ** 1.5:.2g}")


def schedule(step: int, budget: int) -> float:
    """The share of the peak rate at a step, counted from 0: it rises in a line, then falls in one."""
    warm_up = max(1, round(_WARM_UP * budget))
    return min((step + 1) / warm_up, (budget - step) / (budget - warm_up + 1))


class Optimiser:
    """Trains everything but the embedding tables, which are two thirds of XLM-R's weights.

    The weights become views of one tensor, and so do their gradients. Clipping, the step, the exchange
    between processes and a checkpoint are then one operation each.
    """

    def __init__(self, network: Network) -> None:
        for module in network.model.modules():
            if isinstance(module, nn.Embedding):
                module.requires_grad_(False)
        self._hardware = network.hardware
        body = [weight for weight in network.model.parameters() if weight.requires_grad]
        trained = [*body, *network.last.parameters()]
        sizes = [weight.numel() for weight in trained]
        self.weights = nn.utils.parameters_to_vector(trained).detach()
        self.gradient = torch.zeros_like(self.weights)
        views = zip(trained, self.weights.split(sizes), self.gradient.split(sizes), strict=True)
        for weight, values, gradient in views:
            weight.data, weight.grad = values.view_as(weight), gradient.view_as(weight)
        self._trained = trained

        parts = [sum(sizes[: len(body)]), sum(sizes[len(body) :])]
        self._groups = self.weights.split(parts)
        self._adam = torch.optim.AdamW([{"params": [group]} for group in self._groups], fused=True)
        for group, gradient in zip(self._groups, self.gradient.split(parts), strict=True):
            group.grad = gradient
            self._adam.state[group] = {
                "step": group.new_zeros(()),
                "exp_avg": torch.zeros_like(group),
                "exp_avg_sq": torch.zeros_like(group),
            }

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

    def finish(self, weights: Tensor) -> None:
        """Leave the network with `weights`, each in memory of its own, and give up the rest."""
        self._adam.state.clear()
        parts = weights.split([weight.numel() for weight in self._trained])
        for weight, values in zip(self._trained, parts, strict=True):
            weight.data, weight.grad = values.view_as(weight).to(weight.device, copy=True), None
