"""MMDAgg (Schrab et al., JMLR 2023), batched."""

from typing import Any, NamedTuple

import numpy as np
import torch

_DRAWS = 2000


class MMDAggResult(NamedTuple):
    """The decision, and the unbiased MMD² and bandwidth of 10 Laplace and then 10 Gaussian kernels."""

    reject: Any
    mmd2: Any
    bandwidths: Any


def _bandwidths(distances: torch.Tensor) -> torch.Tensor:
    flat = distances.flatten()
    low = flat.min()
    if low < 0.1:
        low = flat.kthvalue(int(len(flat) * 0.05) + 1).values.clamp(min=0.1)
    high = flat.max().clamp(min=0.3)
    return low / 2 * (4 * high / low) ** torch.linspace(0, 1, 10, dtype=flat.dtype)


def _one(x: torch.Tensor, y: torch.Tensor, signs: torch.Tensor, alpha: float) -> tuple[Any, ...]:
    m, n = len(x), len(y)
    z = torch.cat([x, y])
    widths, statistics = [], []
    for p in (1, 2):
        distances = torch.cdist(z, z, p=p, compute_mode="donot_use_mm_for_euclid_dist")
        widths.append(_bandwidths(distances[:m, m:][:500, :500]))
        k = (-((distances / widths[-1][:, None, None]) ** p)).clamp(min=-50).exp().float()
        if m == n:
            k = k[:, :m, :m] + k[:, m:, m:] - k[:, :m, m:] - k[:, m:, :m]
        k.diagonal(dim1=1, dim2=2).zero_()
        if m == n:
            statistics.append(((k @ signs) * signs).sum(1) / (n * (n - 1)))
        else:
            a, b = (1 + signs) / 2, (1 - signs) / 2
            ka, kb = k @ a, k @ b
            statistics.append(
                (ka * (a / (m * (m - 1)) - 2 * b / (m * n))).sum(1) + (kb * b).sum(1) / (n * (n - 1))
            )
    values = torch.cat(statistics)
    first, second = values[:, : _DRAWS + 1], values[:, _DRAWS + 1 :]
    rank = int((first >= values[:, :1]).sum(1).min())
    reject = rank <= _DRAWS and bool(
        (second > first.topk(rank + 1).values[:, -1:]).any(0).sum() <= alpha * _DRAWS
    )
    return reject, values[:, 0].double().cpu().numpy(), torch.cat(widths).cpu().numpy()


def mmdagg(x: Any, y: Any, alpha: float = 0.05, seed: int = 0) -> MMDAggResult:
    """Test whether `x` and `y`, each `(n, d)` or `(tests, n, d)`, come from one law."""
    x, y = (torch.as_tensor(np.array(values, dtype=float)) for values in (x, y))
    batched = x.ndim == 3
    if not batched:
        x, y = (values.reshape(1, len(values), -1) for values in (x, y))
    m, n = x.shape[1], y.shape[1]
    rng = np.random.default_rng(seed)
    observed = np.ones(m) if m == n else np.repeat([1.0, -1.0], [m, n])
    tiled = np.tile(observed, (2 * _DRAWS, 1))
    drawn = rng.choice([-1.0, 1.0], tiled.shape) if m == n else rng.permuted(tiled, axis=1)
    signs = torch.as_tensor(np.vstack([observed, drawn]).T.copy()).float()
    parts = [np.array(part) for part in zip(*(_one(a, b, signs, alpha) for a, b in zip(x, y, strict=True)), strict=True)]
    return MMDAggResult(*parts) if batched else MMDAggResult(bool(parts[0][0]), parts[1][0], parts[2][0])
