import math

import pytest
from harness_kit import records, subject
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from shiftcf.report.boards import boards
from shiftcf.report.compare import compare
from shiftcf.report.overall import rankings
from shiftcf.report.tables import ablation_table, board_table


def ranks(found):
    [board] = boards(found)
    return {row.label: row.rank for row in board.rows}


def places(found):
    [ranking] = rankings(boards(found))
    return {standing.label: f"{standing.place}{'=' * standing.tied}" for standing in ranking.standings}


def texts(table):
    return [[value.text for value in row] for row in table.rows]


def test_a_table_shows_means_intervals_failures_and_references():
    found = records("steady", [1.0, 2.0, 3.0]) + records("lucky", [0.0, "failed", "timeout"])
    table = board_table(boards(found + records("oracle", [0.0], competitor=False))[0])
    assert texts(table) == [
        ["ref", "oracle", "1", "0.000", "-"],
        ["1", "steady", "3", "2.000 ± 2.484", "1.0"],
        ["-", "lucky", "1 ok, 1 failed, 1 timeout", "-", "-"],
    ]
    assert "lucky, seeds 1: failed: because" in table.notes


@pytest.mark.parametrize(("ideal", "order"), [(-math.inf, "abc"), (math.inf, "cba"), (0.9, "bca")])
def test_ranks_follow_the_ideal(ideal, order):
    values = {"a": 0.1, "b": 0.88, "c": 1.0}
    found = [r for name, value in values.items() for r in records(name, [value], ideals={"error": ideal})]
    assert "".join(ranks(found)) == "".join(places(found)) == order


def test_missing_a_hard_seed_wins_nothing():
    found = records("all", [1.0, 1.0, 9.0]) + records("easy", [2.0, 2.0])
    assert ranks(found) == {"all": 1, "easy": 2}
    assert places(found) == {"all": "1", "easy": "2"}
    assert "all share: 0-1" in boards(found)[0].notes[0]
    apart = records("a", [1.0]) + records("b", [2.0], first_seed=1)
    assert ranks(apart) == {"a": None, "b": None}
    assert places(apart) == {}


def test_scoring_settings_make_separate_boards_that_count_once():
    found = [
        r for pairs in (5, 500) for m in "ab" for r in records(m, [pairs], scoring={"pairs": pairs, "n": 1})
    ]
    assert [(board.label, board.rows[0].mean("error").mean) for board in boards(found)] == [
        ("a (scored with pairs=5)", 5),
        ("a (scored with pairs=500)", 500),
    ]
    assert len(rankings(boards(found))[0].datasets) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"method": subject("m", code="new")},
        {"method": subject("m", parameters={"steps": 2})},
        {"dataset": subject("a", code="new")},
        {"dataset": subject("a", fingerprint="new")},
        {"device": "cuda"},
    ],
)
def test_stale_seeds_are_shown_and_never_averaged(change):
    fresh = records(**{"method": "m"} | change, errors=[1.0], first_seed=2, finished=5)
    [board] = boards(records("m", [100.0, 100.0]) + fresh)
    assert texts(board_table(board))[0][2:4] == ["1 ok, 2 stale", "1.000"]


def test_methods_that_met_other_data_are_not_ranked_together():
    new = records("new", [2.0], dataset=subject("a", fingerprint="edited"), finished=5)
    assert ranks(records("old", [1.0]) + new) == {"new": 1, "old": None}


def test_two_spellings_are_one_row():
    spelled = records(
        subject("m[k=1]", canonical="m"), [3.0], dataset=subject("a[d=1]", canonical="a"), first_seed=1
    )
    [board] = boards(records("m", [1.0]) + spelled)
    assert [row.values("error") for row in board.rows] == [{0: 1.0, 1: 3.0}]


def test_the_overall_ranking_marks_ties_and_counts_only_identified_competitors():
    found = (
        records("x", [1.0, 2.0] * 5) + records("y", [2.0, 1.0] * 4 + [2.0, 3.0]) + records("z", [5.0] * 10)
    )
    found += records("oracle", [0.0] * 10, competitor=False)
    found += records("z", [0.0] * 10, "b", identified=False) + records("x", [1.0] * 10, "b", identified=False)
    assert places(found) == {"x": "1=", "y": "1=", "z": "3"}


SCORES = st.lists(
    st.lists(st.sampled_from([0.0, 1.0, 2.0, 3.0]), min_size=3, max_size=3), min_size=6, max_size=6
)


def grid(scores):
    return [r for index, own in enumerate(scores) for r in records("xyz"[index % 3], own, "ab"[index // 3])]


def standings(scores):
    return {standing.label: standing for standing in rankings(boards(grid(scores)))[0].standings}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(SCORES, st.sampled_from(["failed", "skipped", "timeout"]))
def test_mean_ranks_match_scipy_and_a_lost_cell_never_improves_one(scores, status):
    before = standings(scores)
    expected = (stats.rankdata(scores[:3], axis=0) + stats.rankdata(scores[3:], axis=0)).mean(1) / 2
    assert [before[name].mean_rank.mean for name in "xyz"] == pytest.approx(expected)
    after = standings([[*scores[0][:2], status], *scores[1:]])
    assert after["x"].mean_rank.mean >= before["x"].mean_rank.mean
    assert after["x"].place >= before["x"].place


def test_comparisons_and_ablations_are_paired():
    parent, variant = [1.0, 5.0, 9.0, 50.0], [1.5, 5.6, 9.4]
    found = boards(records("m", parent) + records(subject("m-no", parent="m"), variant))
    low, high = stats.ttest_rel(variant, parent[:3]).confidence_interval()
    change = f"+0.500 ± {(high - low) / 2:.3f}"
    assert texts(compare(found, "m-no", "m")[0]) == [["error", "3", "5.5", "5", change, "worse"]]
    assert texts(ablation_table(found[0])) == [["m-no", "m", "3", "worse", change]]
    with pytest.raises(ValueError, match="they have m, m-no"):
        compare(found, "m", "other")


def test_a_variant_that_ran_on_one_dataset_moves_no_overall_rank():
    errors = {"a": {"first": 1.0, "second": 3.0, "variant": 2.0}, "b": {"first": 2.0, "second": 1.0}}
    found = [
        record
        for dataset, methods in errors.items()
        for method, error in methods.items()
        for record in records(method, [error], dataset=subject(dataset))
    ]
    [ranking] = rankings(boards(found))
    assert [standing.mean_rank.mean for standing in ranking.standings] == [1.5, 1.5]
    assert ranking.left_out == ["variant"]
