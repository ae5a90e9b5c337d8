"""Commands that read records."""

from enum import StrEnum
from typing import Annotated

import typer
from typer import Option

from . import options

app = typer.Typer()


class Format(StrEnum):
    table = "table"
    md = "md"
    csv = "csv"
    latex = "latex"
    json = "json"


@app.command()
def leaderboard(sources: options.Sources, form: Annotated[Format, Option("--format")] = Format.table) -> None:
    """Print means with 95% intervals, ablations and the overall ranking."""
    from ..harness import store
    from ..report.render import render

    print(render(store.read(sources), form), end="")
