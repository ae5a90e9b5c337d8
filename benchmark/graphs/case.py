"""A question as people write it: a diagram, the available distributions and a query."""

import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self

from .diagram import Diagram, Edge
from .terms import NAME, Spelling, Term, read_term

VERSION = 1
MAX_VARIABLES = 1000
MAX_STUDIES = 200

_ASSUMPTIONS = ("edges", "directed", "bidirected", "selection_nodes", "sampling_selection")
_NOTES = ("name", "identifiable", "formula", "source", "provenance")
_FIELDS = (*_ASSUMPTIONS, *_NOTES, "nodes", "available", "query", "version")
_NAME = re.compile(NAME)
_ARROW = re.compile(r"(<->|->|<-|↔|→|←)")


@dataclass(frozen=True)
class Case:
    """A checked case. `spellings` holds each study as it was written."""

    diagram: Diagram
    studies: tuple[Term, ...]
    query: Term
    spellings: tuple[Spelling, ...]

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        """Check a case's fields, and name the first mistake."""
        _check_fields(fields)
        if not isinstance(fields["query"], str):
            raise ValueError(f"`query` must be one term such as P(y|do(x)), not {fields['query']!r}")
        query = read_term(fields["query"])
        studies = tuple(read_term(text) for text in _texts(fields["available"], "available"))
        if len(studies) > MAX_STUDIES:
            raise ValueError(f"the case has {len(studies)} studies, and the limit is {MAX_STUDIES}")
        directed, bidirected = _edges(fields)
        nodes = _texts(fields.get("nodes"), "nodes")
        _check_names({*nodes, *(name for edge in (*directed, *bidirected) for name in edge)})
        diagram = Diagram(
            directed,
            bidirected,
            nodes,
            _differences(
                fields.get("selection_nodes") or {}, {term.population for term in (query, *studies)}
            ),
            _texts(fields.get("sampling_selection"), "sampling_selection"),
        )
        case = cls(diagram, tuple(term.resolve(diagram) for term in studies), query.resolve(diagram), studies)
        for term in (case.query, *case.studies):
            if term.given & diagram.sampled and fields.get("sampling_selection") is None:
                raise ValueError(f"{term.text(diagram)} has S=1: list its causes under `sampling_selection`")
        return case

    def by_preference(self) -> list[tuple[int, Term]]:
        """The studies with their positions. Those that need the fewest assumptions come first."""
        return sorted(
            enumerate(self.studies),
            key=lambda item: (item[1].population != self.query.population, item[1].given.bit_count()),
        )

    def positions(self, texts: Iterable[str]) -> list[int]:
        """Which study each term names. None may be named twice."""
        found: list[int] = []
        for text in texts:
            study = read_term(text).resolve(self.diagram)
            if study not in self.studies:
                known = ", ".join(spelling.text for spelling in self.spellings)
                raise ValueError(f"{text} is not one of the available studies: {known}")
            if self.studies.index(study) in found:
                raise ValueError(f"{text} has two tables: stack their rows into one")
            found.append(self.studies.index(study))
        return found


def _check_fields(fields: Mapping[str, Any]) -> None:
    if not isinstance(fields, Mapping):
        raise ValueError(f"a case must be a mapping of fields, not {type(fields).__name__}")
    if fields.get("version", VERSION) != VERSION:
        raise ValueError(f"the case has version {fields['version']!r}, and this shiftcf reads {VERSION}")
    for key in fields:
        if key not in _FIELDS:
            # A misspelt field would drop an assumption, and so give a wrong formula.
            if close := get_close_matches(str(key).lower(), _ASSUMPTIONS, n=1, cutoff=0.65):
                raise ValueError(f"unknown field {key!r}: did you mean {close[0]}?")
            warnings.warn(f"the field {key!r} is not part of a case, and is ignored", stacklevel=4)
    for key in ("available", "query"):
        if key not in fields:
            raise ValueError(f"the case has no `{key}`")


def _check_names(names: set[str]) -> None:
    if len(names) > MAX_VARIABLES:
        raise ValueError(f"the diagram has {len(names)} variables, and the limit is {MAX_VARIABLES}")
    if odd := [name for name in names if not _NAME.fullmatch(name)]:
        raise ValueError(
            f"{min(odd)!r} cannot name a variable: use letters, digits and _, with no digit first"
        )


def _items(value: Any, field: str) -> list[Any]:
    if isinstance(value, str):
        return [value]
    if value is not None and not isinstance(value, list | tuple | set | frozenset):
        raise ValueError(f"`{field}` must be a list, not {value!r}")
    return list(value or ())


def _texts(value: Any, field: str) -> list[str]:
    items = _items(value, field)
    for item in items:
        if not isinstance(item, str):
            raise ValueError(f"`{field}` must hold text, not {item!r}")
    return items


def _edges(fields: Mapping[str, Any]) -> tuple[list[Edge], list[Edge]]:
    edges: dict[str, list[Edge]] = {"directed": [], "bidirected": []}
    for field in ("edges", *edges):
        for item in _items(fields.get(field), field):
            match item:
                case str():
                    for line in re.split(r"[\n;,]", re.sub("#.*", "", item)):
                        for kind, edge in _arrows(line.strip()):
                            if field not in ("edges", kind):
                                raise ValueError(f"{line.strip()!r} is not {field}: move it to `edges`")
                            edges[kind].append(edge)
                case [str(a), str(b)] if field in edges:
                    edges[field].append((a, b))
                case _:
                    raise ValueError(f"cannot read the edge {item!r} in `{field}`: write X -> Y or X <-> Y")
    return edges["directed"], edges["bidirected"]


def _arrows(line: str) -> list[tuple[str, Edge]]:
    """The edges of a path such as `Z -> X <-> Y`."""
    parts = [part.strip() for part in _ARROW.split(line)]
    if line and (len(parts) == 1 or not all(parts)):
        raise ValueError(f"cannot read the edge {line!r}: write X -> Y or X <-> Y")
    return [
        ("bidirected" if arrow in ("<->", "↔") else "directed", (b, a) if arrow in ("<-", "←") else (a, b))
        for a, arrow, b in zip(parts[:-1:2], parts[1::2], parts[2::2], strict=True)
    ]


def _differences(entries: Any, populations: set[str]) -> dict[str, list[str]]:
    """Give each selection node to its population: `S_a` to `Pa`, and `S` or a lone entry to `P`."""
    if not isinstance(entries, Mapping):
        raise ValueError(f'`selection_nodes` must map a node to variables, as in {{"S": ["Z"]}}: {entries!r}')
    differences: dict[str, list[str]] = {}
    for node, names in entries.items():
        population = "P" + str(node).lower().removeprefix("s").removeprefix("_")
        if population not in populations:
            if len(entries) == 1 and "P" in populations:
                population = "P"
            elif not re.fullmatch(r"s(_\w+)?", str(node).lower()):
                raise ValueError(f"the selection node {node!r} has no population: S is for P, and S_a for Pa")
        differences.setdefault(population, []).extend(_texts(names, "selection_nodes"))
    # Without a selection node for it, P is the target, unless P* takes that part among other sources.
    targets = {"P*"} if differences and "P*" in populations else {"P*", "P"}
    if missing := populations - targets - set(differences):
        population = min(missing)
        node = f"S_{population[1:]}".removesuffix("_")
        raise ValueError(f"say how {population} differs from the target: add {node} to `selection_nodes`")
    return differences
