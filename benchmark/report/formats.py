"""Tables as plain text, Markdown and LaTeX. Names stay text in each."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator

from .tables import Table

_LATEX = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
}
# Characters of \footnotesize text that fit on a line of the article class.
_LATEX_WIDTH = 82


def printable(text: str) -> str:
    """The text with a space for each control character."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _grid(table: Table) -> list[list[str]]:
    return [table.header, *([printable(value.text) for value in row] for row in table.rows)]


def _parts(table: Table, width: int) -> Iterator[list[list[str]]]:
    """The table in parts that fit the width, each padded and led by the key columns."""
    columns = []
    for index, column in enumerate(zip(*_grid(table), strict=True)):
        size = max(map(len, column))
        columns.append([text.ljust(size) if index < table.keys else text.rjust(size) for text in column])
    parts = [columns[: table.keys]]
    for padded in columns[table.keys :]:
        if len(parts[-1]) > table.keys and sum(len(c[0]) + 2 for c in [*parts[-1], padded]) > width:
            parts.append(columns[: table.keys])
        parts[-1].append(padded)
    return ([list(line) for line in zip(*part, strict=True)] for part in parts)


def as_text(tables: Iterable[Table], width: int) -> str:
    """For a terminal of this width."""
    blocks = []
    for table in tables:
        lines = [printable(table.title)]
        for part in _parts(table, width):
            header, *rows = ("  ".join(line).rstrip() for line in part)
            lines += ["-" * len(header), header, *rows]
        notes = [textwrap.fill(printable(note), width, subsequent_indent="  ") for note in table.notes]
        blocks.append("\n".join(lines + notes))
    return "\n\n".join(blocks) + "\n"


def _markdown(text: str) -> str:
    # Inside a word, `_` is no markup, and neither are brackets that no `(`, `[` or `:` follows.
    text = re.sub(r"[\\`*|~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_markdown(tables: Iterable[Table]) -> str:
    """GitHub's Markdown."""
    blocks = []
    for table in tables:
        header, *rows = ([_markdown(text) for text in line] for line in _grid(table))
        rule = ["---" if index < table.keys else "--:" for index in range(len(header))]
        blocks.append(f"### {_markdown(table.title)}")
        blocks.append("\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *rows]))
        blocks.append("\n".join(f"- {_markdown(note)}" for note in table.notes))
    return "\n\n".join(blocks) + "\n"


def _latex(text: str) -> str:
    def escape(character: str) -> str:
        if character.isascii() or character in _LATEX:
            return _LATEX.get(character, character)
        # pdfLaTeX knows Western accents, and stops at most else.
        accented = character <= "ÿ" and len(unicodedata.normalize("NFD", character)) == 2
        return character if accented else f"(U+{ord(character):04X})"

    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", "".join(map(escape, printable(text))))


def as_latex(tables: Iterable[Table]) -> str:
    """A float for each table, to be input into a document that uses booktabs."""
    lines = [r"% Needs \usepackage{booktabs}"]
    for table in tables:
        lines += [r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines.append(rf"\caption{{{_latex(table.title)}}}\smallskip")
        for part in _parts(table, _LATEX_WIDTH):
            header, *rows = (" & ".join(_latex(text.strip()) for text in line) + r" \\" for line in part)
            alignment = ("l" * table.keys).ljust(len(part[0]), "r")
            lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows]
            lines += [r"\bottomrule", r"\end{tabular}\par\smallskip"]
        lines += [rf"\raggedright {_latex(' '.join(table.notes))}", r"\end{table}"]
    return "\n".join(lines) + "\n"
