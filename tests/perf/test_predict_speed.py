"""Rows per second of `predict`, by API and by command line, and the command's peak memory."""

import pytest
from peak_memory import needs_proc, peak_gigabytes
from userdata_lab import save, table, tables

import shiftcf

ROWS = [100_000, 1_000_000]

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture(scope="module", params=["carry", "relay"])
def model(request):
    return shiftcf.fit(*tables(2000), "dose", "a,b", request.param, link="a=a/10")


def note_speed(benchmark, rows):
    if benchmark.stats:
        benchmark.extra_info["rows_per_second"] = round(rows / benchmark.stats["min"])
    print(benchmark.name, benchmark.extra_info)


@pytest.mark.parametrize("rows", ROWS)
def test_api(benchmark, model, rows):
    answers = benchmark.pedantic(model.predict, (table("source", rows), {"dose": 1}), rounds=1)
    assert len(answers) == rows
    note_speed(benchmark, rows)


@needs_proc
@pytest.mark.parametrize("rows", ROWS)
def test_command_line(benchmark, tmp_path, model, rows):
    model.save(tmp_path / "model")
    save(tmp_path, units=table("source", rows))
    arguments = ["predict", "model", "units.csv", "--do", "dose=1", "--out", "answers.csv"]
    program = f"from shiftcf.cli import main; main({arguments})"
    peak = benchmark.pedantic(peak_gigabytes, (program, tmp_path), rounds=1)
    assert peak < 2
    benchmark.extra_info["peak_mb"] = round(peak * 1000)
    note_speed(benchmark, rows)
