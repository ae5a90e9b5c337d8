"""The law of content given the cause, in both domains, and the choice among its classes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..blocks.training import budget, hold_out, minibatch, train
from ..blocks.networks import networks
from .moves import Move
from .prior import Prior

BOTH = slice(None)
_BATCH = 256
WD=0.5


class Content(nn.Module):
    """`z = h(x, u) + noise`, on standardised values. Domains are numbered 0 (source) and 1 (target).

    Args:
        move: The map `h`, which both domains share.
        priors: 2 for a law of `u` in each domain, 1 for the same law in both.
        causes: How many of the leading causes `h` reads.
    """

    noise: Tensor

    def __init__(self, move: Move, priors: int, causes: int) -> None:
        super().__init__()
        self.move, self.priors, self.causes = move, priors, causes
        self.prior = Prior(priors, move.width)
        self.register_buffer("noise", torch.zeros(2, move.width))

    def _group(self, domains: slice) -> slice:
        return domains if self.priors == 2 else BOTH

    def _read(self, x: Tensor, z: Tensor, domains: slice) -> tuple[Tensor, Tensor, Tensor | float]:
        """Independent coordinates of `(domains, rows, ·)` values, the log-determinant, and their noise."""
        noise, x = self.noise[domains], x[..., : self.causes]
        noisy = bool(noise.any())
        if noisy:
            # The map is affine, so a step along each axis gives the noise's variance exactly.
            steps = torch.diag_embed(noise).transpose(0, 1)[:, :, None]
            z = torch.cat([z[None], z + steps])
        u, log_det = self.move(x, z)
        v, mixing_log_det = self.prior.unmix(u, self._group(domains))
        if noisy:
            return v[0], log_det + mixing_log_det, (v[1:] - v[0]).square().sum(0)
        return v, log_det + mixing_log_det, 0.0

    def log_likelihood(self, x: Tensor, z: Tensor, domains: slice) -> Tensor:
        """Of each row of `(domains, rows, ·)` values, up to a constant."""
        v, log_det, noise = self._read(x, z, domains)
        return self.prior.log_density(v, noise, self._group(domains)) + log_det

    def abduct(self, x: Tensor, z: Tensor, domain: int, n: int) -> Tensor:
        """Draws `(rows, n, width)` of `u`; a single one where the link is exact."""
        if not self.noise[domain].any():
            u: Tensor = self.move(x[:, : self.causes], z)[0]
            return u[:, None]
        group = _only(domain)
        v, _, noise = self._read(x[None], z[None], group)
        assert isinstance(noise, Tensor)
        clean = self.prior.draw(v.repeat_interleave(n, 1), noise.repeat_interleave(n, 1), group)
        return self.prior.mix(clean, group).view(len(x), n, -1)

    def invent(self, domain: int, rows: int, n: int) -> Tensor:
        """Draws `(rows, n, width)` of `u` from a domain's prior."""
        group = self._group(_only(domain))
        v = self.prior.draw(torch.zeros(1, rows * n, self.move.width), torch.tensor(torch.inf), group)
        return self.prior.mix(v, group).view(rows, n, -1)

    def apply_cause(self, x: Tensor, u: Tensor) -> Tensor:
        """Clean content `(rows, n, width)` of identities `u` at causes `(rows, ·)`."""
        return self.move.inverse(x[:, None, : self.causes], u)

    def describe(self, u: Tensor, domain: int) -> tuple[Tensor, Tensor]:
        """The normal scores and the log-density of identities `(rows, n, width)` in a domain."""
        group = self._group(_only(domain))
        v, log_det = self.prior.unmix(u.flatten(0, 1)[None], group)
        log_density = self.prior.log_density(v, 0.0, group) + log_det
        return self.prior.normal_scores(v, group).view(u.shape), log_density.view(u.shape[:2])


def _only(domain: int) -> slice:
    return slice(domain, domain + 1)


def fit_best(candidates: Sequence[Content], tables: Sequence[tuple[Tensor, Tensor]], steps: int) -> int:
    """Fit each candidate by maximum likelihood, and return the first that no later one clearly beats."""
    training, held = zip(*(hold_out(*table) for table in tables), strict=True)
    steps = budget(steps, sum(len(x) for x, _ in tables) // 2)

    def held_out(model: Content) -> Tensor:
        rows = [model.log_likelihood(x[None], z[None], _only(domain))[0] for domain, (x, z) in enumerate(held)]
        return torch.cat(rows)

    def fit(model: Content, steps: int, lr: float) -> None:
        def loss() -> Tensor:
            x, z = map(torch.stack, zip(*(minibatch(_BATCH, *table) for table in training), strict=True))
            return -model.log_likelihood(x, z, BOTH).mean() / z.shape[-1]

        train(model.parameters(), loss, steps, lr, WD, lambda: -held_out(model).mean(), 1.0, networks(model))

    best, best_rows = 0, torch.zeros(())
    for index, model in enumerate(candidates):
        for group in range(model.priors):
            model.prior.start_at(group, tables[group][1] if model.priors == 2 else torch.cat([z for _, z in tables]))
        fit(model, steps, 1e-2)
        with torch.no_grad():
            rows = held_out(model)
        gain = rows - best_rows
        if DEBUG: print(type(model.move).__name__, model.causes, float(rows.mean()), float(gain.mean()/gain.std()*len(gain)**.5))
        if index == 0 or gain.mean() > 2 * gain.std() / len(gain) ** 0.5:
            best, best_rows = index, rows
    fit(candidates[best], steps * min(candidates[best].move.width, 6), 4e-3)
    if DEBUG: print('final', float(held_out(candidates[best]).mean().detach()))
    return best
import os; DEBUG=os.environ.get("DBG")
