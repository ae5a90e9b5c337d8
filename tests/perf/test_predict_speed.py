"""Rows per second of `predict`, by API and by command line, and the command's peak memory."""

import os
import subprocess
import sys

import pytest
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


@pytest.mark.parametrize("rows", ROWS)
def test_command_line(benchmark, tmp_path, model, rows):
    model.save(tmp_path / "model")
    save(tmp_path, units=table("source", rows))
    arguments = ["predict", "model", "units.csv", "--do", "dose=1", "--out", "answers.csv"]

    def run():
        with subprocess.Popen([sys.executable, "-m", "shiftcf", *arguments], cwd=tmp_path) as process:
            return os.wait4(process.pid, 0)

    _, status, usage = benchmark.pedantic(run, rounds=1)
    # An upper bound: Linux starts a child's count at its parent's.
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    assert status == 0
    assert peak < 2e9
    benchmark.extra_info["peak_mb"] = round(peak / 1e6)
    note_speed(benchmark, rows)
