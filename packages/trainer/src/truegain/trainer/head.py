"""Where the last layer starts."""

import torch

from truegain.core.scores import Floats
from truegain.trainer.loop import Examples
from truegain.trainer.network import Network
from truegain.trainer.settings import Settings

_RAREST = 1e-9


@torch.no_grad()
def start_last_layer(network: Network, examples: Examples, prior: Floats, settings: Settings) -> None:
    """Forget any earlier labels, and begin by answering with each label's share of the training rows."""
    shares = torch.tensor(prior).clamp(_RAREST, 1 - _RAREST)
    random = torch.Generator().manual_seed(settings.seed)
    network.last.weight.copy_(0.02 * torch.randn(network.last.weight.shape, generator=random))
    network.last.bias.copy_(shares.logit() if network.multi_label else shares.log())
