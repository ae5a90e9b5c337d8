"""Fitting content models by likelihood, and choosing among their classes on held-out rows."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..blocks.networks import networks
from ..blocks.training import hold_out, minibatch, train
from .content import BOTH, Content, only

Tables = Sequence[tuple[Tensor, Tensor]]

_TRIAL_BATCH, _FINAL_BATCH = 256, 768
# The standard errors of held-out likelihood that a richer class must gain, by the number of priors. Without
# a link, a better fit within each domain is weak evidence of a better match between them.
_EVIDENCE = {2: 2.5, 1: 3.0}
# Nats that it must gain besides, for each further cause: a freer network leads in a short trial, and its
# error, which grows with the causes, shows only later.
_TOLL = 0.001


class Split:
    """Each domain's `(x, z)`, divided at random into training and held-out rows."""

    def __init__(self, tables: Tables) -> None:
        self.training, self.held = zip(*(hold_out(*table) for table in tables), strict=True)

    def held_out(self, model: Content) -> Tensor:
        """The log-likelihood of each held-out row."""
        domains = enumerate(self.held)
        return torch.cat([model.log_likelihood(x[None], z[None], only(d))[0] for d, (x, z) in domains])

    def start(self, model: Content) -> None:
        """Set the model's priors near the marginals of content."""
        contents = [z for _, z in self.training]
        for group, z in enumerate(contents if model.priors == 2 else [torch.cat(contents)]):
            model.prior.start_at(group, z)

    def fit(self, model: Content, steps: int, batch: int) -> None:
        batch = min(batch, max(len(x) for x, _ in self.training))

        def loss() -> Tensor:
            x, z = map(torch.stack, zip(*(minibatch(batch, *table) for table in self.training), strict=True))
            return -model.log_likelihood(x, z, BOTH).mean()

        train(
            model.parameters(),
            loss,
            steps,
            lr=1e-2,
            weight_decay=model.move.decay,
            held_out=lambda: -self.held_out(model).mean(),
            clip=1.0,
            decayed=networks(model),
        )


def fit_best(classes: Sequence[Sequence[Content]], tables: Tables, trial_steps: int, steps: int) -> int:
    """Try the first member of each class, train every member of the best class, and return its index."""
    split = Split(tables)
    best, best_rows = 0, torch.zeros(())
    for index, (model, *_) in enumerate(classes):
        split.start(model)
        split.fit(model, math.ceil(trial_steps * model.move.patience), _TRIAL_BATCH)
        with torch.no_grad():
            rows = split.held_out(model)
        gain = rows - best_rows - _TOLL * (model.move.causes - 1)
        if index == 0 or gain.mean() > _EVIDENCE[model.priors] * gain.std() / len(gain) ** 0.5:
            best, best_rows = index, rows

    first, *others = classes[best]
    split.fit(first, steps, _FINAL_BATCH)
    for model in others:
        split = Split(tables)
        split.start(model)
        split.fit(model, steps, _FINAL_BATCH)
    return best
