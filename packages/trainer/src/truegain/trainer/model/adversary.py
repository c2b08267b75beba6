"""A head that guesses whether a row is synthetic, whose reversed gradient teaches the encoder to hide it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_REVERSAL = 0.3


class Adversary(nn.Module):
    """It has a guess for each class, since synthetic rows come from the rare ones.

    Against a single guess, the encoder could hide a row's origin only by forgetting its class.
    """

    def __init__(self, last_layer: nn.Linear) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros_like(last_layer.weight))
        self.bias = nn.Parameter(torch.zeros_like(last_layer.bias))

    def forward(self, features: Tensor, targets: Tensor, synthetic: Tensor) -> Tensor:
        """Each row's loss. Its gradient improves the head, and does the opposite to the features."""
        reversed_features = features.detach() - _REVERSAL * (features - features.detach())
        guesses = functional.linear(reversed_features, self.weight, self.bias)
        guess = (guesses * targets).sum(dim=1) / targets.sum(dim=1).clamp(min=1)
        return functional.binary_cross_entropy_with_logits(guess, synthetic, reduction="none")
