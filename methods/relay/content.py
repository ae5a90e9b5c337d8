"""The law of content given the cause, in both domains, and the choice among its classes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..blocks.networks import networks
from ..blocks.training import budget, hold_out, minibatch, train
from .moves import Shift
from .prior import Prior

_BOTH = slice(None)
_TRIAL_BATCH, _FINAL_BATCH = 256, 768
# The standard errors of held-out likelihood that a richer class must gain, by the number of priors. Without
# a link, a better fit within each domain is weak evidence of a better match between them.
_EVIDENCE = {2: 1.5, 1: 6.0}


class Content(nn.Module):
    """`z = h(x, u) + noise`, on standardised values. Domains are numbered 0 (source) and 1 (target).

    Args:
        move: The map `h`, which both domains share.
        priors: 2 for a law of `u` in each domain, 1 for the same law in both.

    Attributes:
        noise: Each domain's deviation of the noise on each coordinate.
    """

    noise: Tensor

    def __init__(self, move: Shift, priors: int) -> None:
        super().__init__()
        self.move, self.priors = move, priors
        self.prior = Prior(priors, move.width)
        self.register_buffer("noise", torch.zeros(2, move.width))

    def _group(self, domains: slice) -> slice:
        return domains if self.priors == 2 else _BOTH

    def _read(self, x: Tensor, z: Tensor, domains: slice) -> tuple[Tensor, Tensor, Tensor]:
        """Independent coordinates of `(domains, rows, ·)` values, the log-determinant, and their noise."""
        noise = self.noise[domains]
        noisy = bool(noise.any())
        if noisy:
            # The map is affine, so a step along each axis gives the noise's variance exactly.
            z = torch.cat([z[None], z + torch.diag_embed(noise).transpose(0, 1)[:, :, None]])
        u, log_det = self.move(x, z)
        v, mixing_log_det = self.prior.unmix(u, self._group(domains))
        if noisy:
            return v[0], log_det + mixing_log_det, (v[1:] - v[0]).square().sum(0)
        return v, log_det + mixing_log_det, torch.zeros(())

    def log_likelihood(self, x: Tensor, z: Tensor, domains: slice) -> Tensor:
        """Of each row of `(domains, rows, ·)` values, per coordinate and up to a constant."""
        v, log_det, noise = self._read(x, z, domains)
        return (self.prior.log_density(v, noise, self._group(domains)) + log_det) / z.shape[-1]

    def abduct(self, x: Tensor, z: Tensor, domain: int, n: int) -> Tensor:
        """Draws `(rows, n, width)` of `u`; a single one where the link is exact."""
        if not self.noise[domain].any():
            u: Tensor = self.move(x, z)[0]
            return u[:, None]
        group = _only(domain)
        v, _, noise = self._read(x[None], z[None], group)
        clean = self.prior.denoise(v.repeat_interleave(n, 1), noise.repeat_interleave(n, 1), group)
        return self.prior.mix(clean, group).view(len(x), n, -1)

    def invent(self, domain: int, rows: int, n: int) -> Tensor:
        """Draws `(rows, n, width)` of `u` from a domain's prior."""
        group = self._group(_only(domain))
        return self.prior.mix(self.prior.draw(rows * n, group), group).view(rows, n, -1)

    def at(self, x: Tensor, u: Tensor) -> Tensor:
        """Clean content `(rows, n, width)` of identities `u` at causes `(rows, ·)`."""
        return self.move.inverse(x[:, None], u)

    def normal_scores(self, u: Tensor, domain: int) -> Tensor:
        """Where identities `(rows, n, width)` stand in a domain's prior."""
        group = self._group(_only(domain))
        return self.prior.normal_scores(self.prior.unmix(u.flatten(0, 1)[None], group)[0], group).view(u.shape)


def _only(domain: int) -> slice:
    return slice(domain, domain + 1)


def fit_best(candidates: Sequence[Content], tables: Sequence[tuple[Tensor, Tensor]], steps: int) -> int:
    """Try each candidate by maximum likelihood, train on the best, and return its index."""
    training, held = zip(*(hold_out(*table) for table in tables), strict=True)
    steps = budget(steps, sum(len(x) for x, _ in tables) // 2)

    def held_out(model: Content) -> Tensor:
        domains = enumerate(held)
        return torch.cat([model.log_likelihood(x[None], z[None], _only(d))[0] for d, (x, z) in domains])

    def fit(model: Content, steps: int, batch: int) -> None:
        def loss() -> Tensor:
            x, z = map(torch.stack, zip(*(minibatch(batch, *table) for table in training), strict=True))
            return -model.log_likelihood(x, z, _BOTH).mean()

        train(model.parameters(), loss, steps, LR, WD, lambda: -held_out(model).mean(), 1.0, networks(model))

    best, best_rows = 0, torch.zeros(())
    contents = [z for _, z in tables]
    for index, model in enumerate(candidates):
        for group, z in enumerate(contents if model.priors == 2 else [torch.cat(contents)]):
            model.prior.start_at(group, z)
        fit(model, max(1, steps // 2), _TRIAL_BATCH)
        with torch.no_grad():
            rows = held_out(model)
        gain = rows - best_rows
        if DEBUG: print(type(model.move).__name__, model.move.causes, float(rows.mean()), float(gain.mean()/gain.std()*len(gain)**.5))
        if index == 0 or gain.mean() > _EVIDENCE[model.priors] * gain.std() / len(gain) ** 0.5:
            best, best_rows = index, rows
    winner = candidates[best]
    fit(winner, steps * effort(winner.move.width) // 2, _FINAL_BATCH)
    return best


def effort(width: int) -> int:
    """Twice the factor by which wider content gets more steps."""
    return min(width + 1, 6)
import os; DEBUG=os.environ.get("DBG");LR=1e-2;WD=0.01
