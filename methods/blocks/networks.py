"""Network blocks."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def join(*parts: Tensor) -> Tensor:
    """Concatenate along the last axis, broadcasting the others."""
    rows = torch.broadcast_shapes(*(part.shape[:-1] for part in parts))
    return torch.cat([part.expand(*rows, -1) for part in parts], -1)


class MLP(nn.Module):
    """A perceptron with `depth` hidden layers. Its inputs are joined along the last axis.

    Args:
        skip: Add a linear map of the input to the output, and make hidden layers residual.
        zero: Start as the zero function, so that a model starts from its simpler part.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int = 64,
        depth: int = 2,
        activation: Callable[[], nn.Module] = nn.SiLU,
        skip: bool = False,
        zero: bool = False,
    ) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(
            nn.Sequential(nn.Linear(width if layer else inputs, width), activation())
            for layer in range(depth)
        )
        self.last = nn.Linear(width, outputs)
        self.shortcut = nn.Linear(inputs, outputs, bias=False) if skip else None
        if zero:
            for parameter in (
                *self.last.parameters(),
                *(self.shortcut.parameters() if self.shortcut else ()),
            ):
                nn.init.zeros_(parameter)

    def forward(self, *parts: Tensor) -> Tensor:
        inputs = features = parts[0] if len(parts) == 1 else join(*parts)
        for index, layer in enumerate(self.hidden):
            features = features + layer(features) if index and self.shortcut else layer(features)
        outputs: Tensor = self.last(features)
        return outputs + self.shortcut(inputs) if self.shortcut else outputs
