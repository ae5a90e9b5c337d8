"""Two instruments with a known truth, and short cuts for tests of users' tables."""

import numpy as np
import pandas as pd
import pytest

from shiftcf import registry
from shiftcf.cli import main


def quick(name, steps=5):
    """The spec of a registered method with every count of training steps made small."""
    fields = registry.parameter_names(registry.lookup("method", name).cls)
    return str(registry.Spec(name, {field: str(steps) for field in fields if field.endswith("steps")}))


def reading(domain, dose, identity):
    content = 2 * dose + identity
    return content if domain == "source" else 10 * content


def table(domain, rows=200, seed=0):
    """Units of one domain. The link is `a=a/10`."""
    rng = np.random.default_rng([seed, domain == "source"])
    dose, identity = rng.uniform(0, 2, rows), rng.normal(size=rows)
    columns = {"dose": dose, "a": reading(domain, dose, identity), "b": rng.normal(size=rows)}
    return pd.DataFrame({"id": [f"{row:03}" for row in range(rows)], **columns}).round(4)


def tables(rows=200, seed=0):
    return table("source", rows, seed), table("target", rows + 30, seed)


def save(folder, **frames):
    """Write each DataFrame as NAME.csv, and return the paths."""
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in frames]


def cli(*arguments):
    """The exit code of a command."""
    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return stopped.value.code
