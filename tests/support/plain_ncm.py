"""The paper's stage 1 in plain PyTorch: stock layers, float32, one pass per term, full kernel matrices."""

import torch
from torch import nn


class Net(nn.Module):
    """A stock copy of one of the method's networks, with the same weights."""

    def __init__(self, net):
        super().__init__()
        self.hidden = nn.ModuleList(
            nn.Sequential(nn.Linear(layer[0].in_features, 128), nn.PReLU()) for layer in net.hidden
        )
        self.last = nn.Linear(128, net.last.out_features)
        self.shortcut = net.shortcut and nn.Linear(
            net.shortcut.in_features, net.last.out_features, bias=False
        )
        self.load_state_dict(net.state_dict())

    def forward(self, inputs):
        features = self.hidden[0](inputs)
        for layer in self.hidden[1:]:
            features = features + layer(features) if self.shortcut else layer(features)
        return self.last(features) + (self.shortcut(inputs) if self.shortcut else 0)


def imq(a, b):
    return (1 + (a[:, :, None] - b[:, None]).square().sum(-1)) ** -0.5


def least_squares(draws, y, diagonal):
    """Eq. 2, with the square expanded."""
    q, among = draws.shape[1], imq(draws, draws).sum((1, 2))
    among = among / q**2 if diagonal else (among - q) / (q * (q - 1))
    return (1 - 2 * imq(draws, y[:, None]).mean((1, 2)) + among).mean()


class Plain(nn.Module):
    def __init__(self, objective):
        super().__init__()
        self.objective, self.method = objective, objective.method
        self.nets = nn.ModuleDict(
            {
                f"{domain}_{part}": Net(getattr(objective.model.of(domain), part))
                for domain in ("source", "target")
                for part in ("mechanism", "context_net", "noise_net")
            }
        )

    def mechanism(self, domain, x, context, noise):
        x = x[:, None].expand(-1, context.shape[1], -1)
        return self.nets[f"{domain}_mechanism"](torch.cat([x, context, noise], -1))

    def linked(self, domain, x, codes):
        return self.objective.link.content(domain, self.objective.model.scalers.decode(domain, x, codes))

    def terms(self, batch):
        """`batch(domain, part, q)` gives rows, or exogenous draws."""
        q, diagonal = self.method.q, self.method.diagonal
        terms = {"gen": 0}
        for domain in ("source", "target"):
            x, y = batch(domain, "rows")
            draws = self.mechanism(domain, x, batch(domain, "context_net", q), batch(domain, "noise_net", q))
            terms["gen"] = terms["gen"] + least_squares(draws, y, diagonal)

        x, context = batch("source", "rows")[0], batch("source", "context_net", 1)
        source, target = (
            self.linked(domain, x, self.mechanism(domain, x, context, batch(domain, "noise_net", 1))[:, 0])
            for domain in ("source", "target")
        )
        terms["tr"] = ((source - target) / self.objective.content_scaler.scale).square().mean().float()

        x, y = batch("shifted", "rows")
        draws = self.mechanism(
            "target", x, batch("source", "context_net", 2), batch("target", "noise_net", 2)
        )
        terms["cs"] = least_squares(draws, y, diagonal)
        return terms

    def fresh(self, domain, part, q=None):
        """New rows, or new draws through this model's own networks."""
        size = self.method.batch
        if part == "rows":
            tables = self.objective.shifted if domain == "shifted" else self.objective.tables[domain]
            rows = torch.randint(len(tables[0]), (size,))
            return [table[rows] for table in tables]
        net = self.nets[f"{domain}_{part}"]
        return net(torch.randn(size, q, net.last.out_features))

    def loss(self):
        terms = self.terms(self.fresh)
        return terms["gen"] + self.method.cs * terms["cs"] + self.method.tr * terms["tr"]
