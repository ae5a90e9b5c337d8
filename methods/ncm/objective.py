"""The paper's losses, on one minibatch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from shiftcf.tracks.counterfactual.link import DOMAINS, Domain

from ..blocks.losses import energy_loss, kernel_least_squares
from ..blocks.networks import join
from ..blocks.training import minibatch
from .transport import wasserstein

if TYPE_CHECKING:
    from .method import NCM


@dataclass
class Batch:
    """Standardised rows, and `(rows, q, width)` draws of the exogenous variables, for one step.

    Attributes:
        shifted: Target rows drawn by their covariate-shift weights.
    """

    rows: dict[Domain, list[Tensor]]
    shifted: list[Tensor]
    contexts: dict[Domain, Tensor]
    noises: dict[Domain, Tensor]


class Objective:
    """The losses of a method on its standardised tables.

    Args:
        shifted: Target rows resampled by their covariate-shift weights.
        link_scale: The unit in which the link's cost is measured.
    """

    def __init__(
        self,
        method: "NCM",
        tables: dict[Domain, tuple[Tensor, Tensor]],
        shifted: list[Tensor],
        link_scale: float,
    ) -> None:
        self.method, self.model = method, method.state
        self.tables, self.shifted, self.link_scale = tables, shifted, link_scale
        # Rows share a pool of noise draws, so the deep noise network runs once per row, not q times.
        pool = max(method.batch, method.q)
        self.from_pool = (torch.arange(method.batch)[:, None] + torch.arange(method.q)) % pool
        self.pool = pool

    def batch(self) -> Batch:
        """Fresh rows and draws."""
        size, q = self.method.batch, self.method.q
        return Batch(
            rows={domain: minibatch(size, *self.tables[domain]) for domain in DOMAINS},
            shifted=minibatch(size, *self.shifted),
            contexts={domain: self.model.of(domain).context(size, q) for domain in DOMAINS},
            noises={domain: self.model.of(domain).noise(self.pool)[self.from_pool] for domain in DOMAINS},
        )

    def mechanisms(self, batch: Batch) -> dict[str, Tensor]:
        """The unweighted terms of stage 1: `gen`, and `tr` and `cs` where they are in use."""
        method, model = self.method, self.model
        (x_source, y_source), (x_target, y_target) = batch.rows["source"], batch.rows["target"]
        context, noise = batch.contexts["source"], batch.noises["target"]
        source = model.source.mechanism(x_source[:, None], context, batch.noises["source"])

        # Every use of the target's mechanism goes through it in one pass.
        inputs = {"gen": join(x_target[:, None], batch.contexts["target"], noise)}
        if method.tr or (method.cs and method.shift == "jdot"):
            inputs["crossed"] = join(x_source[:, None], context[:, :1], noise[:, :1])
        if method.cs and method.shift != "jdot":
            inputs["shifted"] = join(batch.shifted[0][:, None], context[:, :2], noise[:, :2])
        outputs = model.target.mechanism(torch.cat(list(inputs.values()), 1))
        target = dict(zip(inputs, outputs.split([part.shape[1] for part in inputs.values()], 1), strict=True))

        terms = {"gen": self._fit(source, y_source) + self._fit(target["gen"], y_target)}
        if method.tr:
            crossed = self._content("target", x_source, target["crossed"][:, 0])
            gap = (self._content("source", x_source, source[:, 0]) - crossed) / self.link_scale
            terms["tr"] = gap.square().mean().float()
        if method.cs and method.shift == "jdot":
            terms["cs"] = wasserstein(join(x_source, target["crossed"][:, 0]), join(x_target, y_target))
        elif method.cs:
            terms["cs"] = self._fit(target["shifted"], batch.shifted[1])
        return terms

    def stage_one(self) -> Tensor:
        """`ℓ_gen + cs · ℓ_cs + tr · ℓ_tr` (Eq. 7)."""
        terms = self.mechanisms(self.batch())
        return terms["gen"] + self.method.cs * terms.get("cs", 0) + self.method.tr * terms.get("tr", 0)

    def stage_two(self) -> Tensor:
        """`ℓ_pos` (Eq. 5), or a proper score on simulated units."""
        method, source = self.method, self.model.source
        size = method.posterior_batch
        x, y = minibatch(size, *self.tables["source"])
        with torch.set_grad_enabled(method.joint):
            context, (noise, other_noise) = source.context(size), source.noise(2, size)
            simulated = source.mechanism(x, context, noise)
        if method.posterior == "simulated":
            return energy_loss(self.model.abduct(x, simulated, 2), context).mean()
        # The networks choose the units of C and N, so the ground metric fixes them.
        hidden = join(context, noise).detach().var(0).sqrt().clamp(min=1e-6)
        hidden[source.contexts :] /= method.noise_weight
        hidden *= method.observed_weight
        model_side = join(x, simulated, join(context, noise) / hidden)
        return wasserstein(
            model_side, join(x, y, join(self.model.abduct(x, y, 1)[:, 0], other_noise) / hidden)
        )

    def _fit(self, draws: Tensor, outcomes: Tensor) -> Tensor:
        return kernel_least_squares(draws, outcomes, self.method.diagonal).mean()

    def _content(self, domain: Domain, x: Tensor, codes: Tensor) -> Tensor:
        assert self.method.link is not None
        return self.method.link.content(domain, self.model.scalers.decode(domain, x, codes))
