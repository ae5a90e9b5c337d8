"""Suite files: blocks of datasets × methods × seeds, in TOML."""

import importlib
import numbers
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

FORMAT = 1
HOME = Path(importlib.import_module("shiftcf.results").__path__[0])
MOST_CELLS = 1_000_000


def parse_seeds(seeds: str | int | Iterable[int]) -> list[int]:
    """Seeds from a number, from numbers, or from text such as `0-4,7`. Each stands once."""
    if isinstance(seeds, str):
        chosen: list[Any] = []
        for part in seeds.split(","):
            span = re.fullmatch(r"\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?", part)
            run = range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0)
            if not 0 < len(run) <= MOST_CELLS:
                raise ValueError(f"cannot read the seeds {seeds!r}: write 0-4 or 0,3,7 (a million at most)")
            chosen += run
    else:
        chosen = list(seeds) if isinstance(seeds, Iterable) else [seeds]
    if not chosen or not all(isinstance(seed, numbers.Integral) and int(seed) >= 0 for seed in chosen):
        raise ValueError(f"seeds must be one or more whole numbers from 0 up, not {seeds!r}")
    return list(dict.fromkeys(map(int, chosen)))


class Block(pydantic.BaseModel, extra="forbid"):
    """Every method on every dataset, with every seed. Specs may be grids.

    `selection = "oracle"` declares that the methods' settings were chosen by scores that read the truth.
    """

    datasets: list[str] = []
    methods: list[str] = []
    seeds: Annotated[list[int], pydantic.BeforeValidator(parse_seeds)] = [0]
    scoring: dict[str, Any] = {}
    selection: Literal["oracle"] | None = None


class Suite(Block):
    """A suite file. Its top level is its only block, or else gives the defaults of each `[[block]]`."""

    format: int = FORMAT
    description: str = ""
    block: list[Block] = []

    def blocks(self, scoring: dict[str, Any], **replacements: Any) -> list[Block]:
        """The blocks, with the top level's values filled in and then any given here in their place."""
        shared = self.model_dump(include=set(Block.model_fields))
        given = {key: value for key, value in replacements.items() if value is not None}
        if "seeds" in given:
            given["seeds"] = parse_seeds(given["seeds"])
        if "methods" in given:
            given["selection"] = None  # It was said of the suite's own methods.
        return [
            Block.model_validate(
                shared
                | block.model_dump(exclude_unset=True)
                | given
                | {"scoring": self.scoring | block.scoring | scoring}
            )
            for block in self.block or [Block()]
        ]


def names() -> list[str]:
    """The suites that come with the package."""
    return sorted(file.stem for file in HOME.glob("*.toml"))


def read(source: str) -> Suite:
    """A bundled suite by its name, or a suite file by its path."""
    path = HOME / f"{source}.toml" if source in names() else Path(source)
    if not path.is_file():
        raise ValueError(f"{source!r} is neither a suite file nor one of the suites: {', '.join(names())}")
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(stored := content.get("format"), int) and stored > FORMAT:
            raise ValueError(
                f"it has format {stored}, and this version reads up to {FORMAT}: upgrade shiftcf"
            )
        return Suite.model_validate(content)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        reason = "no such key" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise ValueError(f"{source}: {'.'.join(map(str, fault['loc']))}: {reason}") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
