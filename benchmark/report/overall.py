"""One ranking for each track, over its identified datasets."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from ..stats.intervals import Estimate, estimate
from .boards import Board, Row, grouped


@dataclass
class Standing:
    """A method's place overall.

    Attributes:
        by_seed: For each seed, its rank averaged over the datasets.
        scored: On how many of the datasets it has a score for every seed.
        tied: Whether it shares its place with methods that the seeds cannot tell from it.
    """

    label: str
    also_uses: str = ""
    by_seed: list[float] = field(default_factory=list)
    scored: int = 0
    place: int = 0
    tied: bool = False

    @property
    def mean_rank(self) -> Estimate:
        """The mean of `by_seed`."""
        return estimate(self.by_seed)


@dataclass
class Ranking:
    """The standings of one track, best first. Without a seed that all share there are none.

    Attributes:
        left_out: The methods that were not run on every dataset.
    """

    track: str
    datasets: list[str]
    seeds: list[int]
    standings: list[Standing]
    left_out: list[str]


def _ranks(board: Board, rows: list[Row], seed: int) -> list[float]:
    """Equal scores share their mean rank, and a method without a score comes last."""
    scores = [row.records[seed].scores.get(board.newest.ranking) if row.whole else None for row in rows]
    values = [None if score is None else board.badness(score) for score in scores]
    order = sorted(value for value in values if value is not None)
    return [
        len(rows) if value is None else (bisect_left(order, value) + bisect_right(order, value) + 1) / 2
        for value in values
    ]


def _ties(leader: Standing, other: Standing) -> bool:
    gap = estimate([ours - theirs for ours, theirs in zip(other.by_seed, leader.by_seed, strict=True)])
    # Last places for missing scores widen an interval, and must not lift a method into a tie.
    if other.scored < leader.scored:
        return False
    return abs(gap.mean) < 1e-9 or (gap.margin is not None and not gap.differs_from_zero)


def _place(standings: list[Standing]) -> None:
    standings.sort(key=lambda standing: (round(standing.mean_rank.mean, 9), -standing.scored, standing.label))
    leader = standings[0]
    for position, standing in enumerate(standings, 1):
        if standing is not leader and _ties(leader, standing):
            standing.place, standing.tied, leader.tied = leader.place, True, True
        else:
            standing.place, leader = position, standing


def _ranking(counted: list[Board]) -> Ranking | None:
    tables = [{row.identity: row for row in board.rows if row.newest.competitor} for board in counted]
    # A method that is skipped everywhere, as one of another track is, takes no part.
    rows = [row for table in tables for row in table.values() if set(row.counts) != {"skipped"}]
    # A variant that ran on one dataset would push the others down there alone, and take last place elsewhere.
    everywhere = set.intersection(*map(set, tables))
    left_out = sorted({row.label for row in rows if row.identity not in everywhere})
    rows = [row for row in rows if row.identity in everywhere]
    standings = {row.identity: Standing(row.label, row.newest.also_uses) for row in rows}
    if len(standings) < 2 or not any(row.whole for row in rows):
        return None
    seeds = sorted(set.intersection(*(set(row.records) for row in rows if row.whole)))
    ranking = Ranking(counted[0].newest.track, [board.label for board in counted], seeds, [], left_out)
    if not seeds:
        return ranking
    entrants = [[table[identity] for identity in standings] for table in tables]
    for seed in seeds:
        ranks = [_ranks(board, rivals, seed) for board, rivals in zip(counted, entrants, strict=True)]
        for standing, own in zip(standings.values(), zip(*ranks, strict=True), strict=True):
            standing.by_seed.append(math.fsum(own) / len(own))
    for row in rows:
        standings[row.identity].scored += row.whole
    ranking.standings = list(standings.values())
    _place(ranking.standings)
    return ranking


def rankings(boards: list[Board]) -> list[Ranking]:
    """The overall rankings. A dataset under several scoring settings counts once, by its fullest board."""
    identified = [board for board in boards if board.newest.identified]
    counted = [
        max(variants, key=lambda board: sum(len(row.records) for row in board.rows))
        for variants in grouped(identified, lambda board: board.newest.dataset.canonical)
    ]
    found = map(_ranking, grouped(counted, lambda board: board.newest.track))
    return [ranking for ranking in found if ranking is not None]
