"""How a cause may act on content: classes of invertible maps `z = h(x, u)`, simplest first.

Each class is one identifying assumption. Its `forward` abducts `u` with the log-determinant of that map,
and `inverse` applies `h`. Causes broadcast against content, and every class starts at or near the identity.
"""

import torch
from torch import Tensor, nn

from ..blocks.networks import MLP, join

_MOST_LOG_SCALE = 7.0
SLOW = 0.03
SQ = 0.3
T2 = 0.05


class Move(nn.Module):
    """`z = b(x) + s(x) ⊙ u`: the cause shifts and scales each coordinate.

    Every coefficient is linear in `x`, plus a network.

    Attributes:
        affine: Whether `h` is affine in `u`, which keeps Gaussian link noise Gaussian.
        pace: How fast the network learns each coefficient.
    """

    affine = True
    pace: Tensor

    def __init__(self, causes: int, width: int, extra: int = 0) -> None:
        super().__init__()
        self.width = width
        self.linear = nn.Linear(causes, 2 * width + extra)
        for parameter in self.linear.parameters():
            nn.init.zeros_(parameter)
        self.net = MLP(2 * causes, 2 * width + extra, skip=True, zero=True)
        self.register_buffer("pace", torch.ones(2 * width + extra))

    def _read(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Squares spare the network the commonest curvature; the cap keeps far causes from blowing up.
        squares = (x.square().clamp(max=9) - 1) * SQ
        outputs = self.linear(x) + self.pace * self.net(x, squares)
        shift, log_scale, extra = outputs.tensor_split([self.width, 2 * self.width], -1)
        return shift, log_scale.clamp(-_MOST_LOG_SCALE, _MOST_LOG_SCALE), extra

    def forward(self, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        shift, log_scale, _ = self._read(x)
        return (z - shift) * (-log_scale).exp(), -log_scale.sum(-1)

    def inverse(self, x: Tensor, u: Tensor) -> Tensor:
        shift, log_scale, _ = self._read(x)
        return shift + log_scale.exp() * u


class Stretch(Move):
    """`z = b(x) + M(x) u` with `M = D^½ (I + W Wᵀ) D^½`: the cause stretches content and never turns it."""

    def __init__(self, causes: int, width: int) -> None:
        rank = min(width - 1, 3)
        super().__init__(causes, width, width + rank * (width + 1))
        self.rank = rank
        # W = 0 is a saddle point.
        self.axes = nn.Parameter(torch.randn(rank, width) * 0.3 / width**0.5)
        # A stretch about a point off the centre moves the mean too. With the other coefficients
        # learned slowly, the lengths of the axes explain what they can of it first.
        self.origin = nn.Parameter(torch.zeros(width))
        self.pace[:-rank] = SLOW

    def _parts(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        shift, log_scale, extra = self._read(x)
        gains, turns, lengths = extra.tensor_split([self.width, -self.rank], -1)
        size = (gains[..., None, :] + lengths[..., None]).clamp(max=4).exp()
        return shift, log_scale, (self.axes + T2 * turns.unflatten(-1, (self.rank, -1))) * size

    def forward(self, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        shift, log_scale, axes = self._parts(x)
        root, origin = (-log_scale / 2).exp(), 3 * self.origin
        u, log_det = (z - shift + origin) * root, -log_scale.sum(-1)
        # Sherman–Morrison, an axis at a time: far quicker than a batch of small factorisations.
        solved = list(axes.unbind(-2))
        for index, axis in enumerate(axes.unbind(-2)):
            pivot = 1 + (axis * solved[index]).sum(-1, keepdim=True)
            step = solved[index] / pivot
            u = u - step * (axis * u).sum(-1, keepdim=True)
            for later in range(index + 1, self.rank):
                solved[later] = solved[later] - step * (axis * solved[later]).sum(-1, keepdim=True)
            log_det = log_det - pivot[..., 0].log()
        return u * root - origin, log_det

    def inverse(self, x: Tensor, u: Tensor) -> Tensor:
        shift, log_scale, axes = self._parts(x)
        root, origin = (log_scale / 2).exp(), 3 * self.origin
        u = (u + origin) * root
        return shift - origin + root * (u + (axes * (axes * u[..., None, :]).sum(-1, keepdim=True)).sum(-2))


class Bend(Move):
    """Each coordinate rises with its own `u`, in any way that depends on `x` and on the earlier coordinates.

    In one dimension this is every monotone mechanism; in several, every triangular one.
    """

    affine = False
    knots: Tensor
    _KNOTS, _REACH = 10, 2.7

    def __init__(self, causes: int, width: int) -> None:
        super().__init__(causes, width, width * (self._KNOTS + 1))
        self.register_buffer("knots", torch.linspace(-self._REACH, self._REACH, self._KNOTS))
        self.sharpness = 2.0 * (self._KNOTS - 1) / (2 * self._REACH)
        self.earlier = nn.ModuleList(
            MLP(causes + index, self._KNOTS + 3, skip=True, zero=True) for index in range(1, width)
        )

    def _parts(self, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        shift, log_scale, extra = self._read(x)
        log_slopes = extra.unflatten(-1, (self.width, -1))
        if self.earlier:
            seen = join(x, z.asinh())
            changes = [net(seen[..., : x.shape[-1] + index + 1]) for index, net in enumerate(self.earlier)]
            change = torch.stack([torch.zeros_like(changes[0]), *changes], -2)
            shift, log_slopes = shift + change[..., 0], log_slopes + change[..., 2:]
            log_scale = log_scale + change[..., 1].clamp(-_MOST_LOG_SCALE, _MOST_LOG_SCALE)
        return shift, log_scale, log_slopes.clamp(-4, 4).exp()

    def _warp(self, t: Tensor, slopes: Tensor) -> tuple[Tensor, Tensor]:
        """A smooth rising function through 0 with the given slopes between knots, and its derivative."""
        past, steps = (t[..., None] - self.knots) * self.sharpness, slopes.diff()
        ramps = nn.functional.softplus(past) - nn.functional.softplus(-self.knots * self.sharpness)
        first = slopes[..., 0]
        return first * t + (steps * ramps).sum(-1) / self.sharpness, first + (steps * past.sigmoid()).sum(-1)

    def forward(self, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        shift, log_scale, slopes = self._parts(x, z)
        # Knots on an asinh scale reach far into heavy tails.
        t = ((z - shift) * (-log_scale).exp()).asinh()
        warped, derivative = self._warp(t, slopes)
        warped = warped.clamp(-15, 15)
        return warped.sinh(), ((derivative * warped.cosh() / t.cosh()).log() - log_scale).sum(-1)

    def inverse(self, x: Tensor, u: Tensor) -> Tensor:
        z = torch.zeros_like(join(x[..., :0], u))
        for index in range(self.width):
            shift, log_scale, slopes = self._parts(x, z)
            goal, t = u[..., index].asinh(), torch.zeros_like(z[..., index])
            for halving in range(21):
                t = t + (goal - self._warp(t, slopes[..., index, :])[0]).sign() * 8 / 2**halving
            z[..., index] = shift[..., index] + log_scale[..., index].exp() * t.sinh()
        return z
