"""Two methods, paired by dataset and seed."""

from .boards import Board, Row, paired, shared_means
from .tables import LEGEND, Table, Value, shown, status, verdict


def _find(board: Board, name: str) -> Row | None:
    def bare(text: str) -> str:
        return "".join(text.split())

    by_label = (row for row in board.rows if bare(row.label) == bare(name))
    by_spelling = (row for row in board.rows if row.identity == (name, None))
    return next(by_label, None) or next(by_spelling, None)


def _table(board: Board, first: Row, second: Row) -> Table:
    lines = []
    for name, ideal in board.ideals.items():
        if difference := paired(first, second, name):
            means = [Value(f"{mean:.4g}", mean) for mean in shared_means(first, second, name)]
            outcome = Value(verdict(first, second, name, ideal))
            lines.append([Value(name), Value(str(difference.n)), *means, shown(difference, "+"), outcome])
    notes = [f"Seeds of {row.label}: {status(row)}." for row in (first, second) if not row.whole or row.stale]
    if not lines:
        notes.append(
            "There is nothing to pair: both need scores on every seed they tried, and a seed in common."
        )
    header = ["score", "seeds", first.label, second.label, "difference", f"{first.label} is"]
    return Table(board.label, header, 1, lines, notes + board.notes)


def compare(boards: list[Board], first: str, second: str) -> list[Table]:
    """For each dataset that has both, the first minus the second in every score."""
    for name in (first, second):
        if not any(_find(board, name) for board in boards):
            known = sorted({row.label for board in boards for row in board.rows})
            raise ValueError(f"the records have no method {name!r}: they have {', '.join(known)}")
    pairs = ((board, _find(board, first), _find(board, second)) for board in boards)
    tables = [_table(board, ours, theirs) for board, ours, theirs in pairs if ours and theirs]
    if not tables:
        raise ValueError(f"{first} and {second} share no dataset with the same scoring settings")
    tables[-1].notes.append(f"{LEGEND} Intervals are not adjusted for the number of comparisons.")
    return tables
