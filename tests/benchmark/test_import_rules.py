"""Which part of the package may import which."""

import ast
import importlib.util
import subprocess
import sys

import pytest
from harness_kit import ROOT, records, stored

import shiftcf

CONTRACTS = ("tracks", "stats", "graphs", "registry")
ALLOWED = {
    "benchmark/stats": ("stats",),
    "benchmark/graphs": ("graphs",),
    "benchmark/registry": ("registry",),
    "benchmark/tracks": ("tracks", "stats", "graphs"),
    "benchmark/harness": ("harness", "tracks.base", "tracks.seeding", "registry"),
    "benchmark/report": ("report", "harness.records", "harness.store", "stats", "spreadsheet"),
    "benchmark/userdata": ("userdata", "tracks", "registry", "stats", "spreadsheet"),
    "benchmark/cli": ("cli", "harness", "report", "userdata", *CONTRACTS),
    "methods": ("methods", *CONTRACTS),
    "datasets": ("datasets", "userdata", *CONTRACTS),
}


def our_imports(file):
    package = ".".join(["shiftcf", *file.parent.relative_to(ROOT).parts]).replace(".benchmark", "")
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [alias.name for alias in node.names]
            if isinstance(node, ast.ImportFrom):
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{module}.{name}" for name in names]
            for name in names:
                top, _, rest = name.partition(".")
                assert top not in ("benchmark", "methods", "datasets"), f"{file} goes around the package"
                if top == "shiftcf" and rest:
                    yield shiftcf._HOMES.get(rest, rest)


@pytest.mark.parametrize("room", ALLOWED)
def test_a_room_imports_only_what_it_may(room):
    allowed = tuple(f"{name}." for name in ALLOWED[room])
    found = [(file.name, name) for file in (ROOT / room).rglob("*.py") for name in our_imports(file)]
    assert [(file, name) for file, name in found if not f"{name}.".startswith(allowed)] == []


def test_the_rules_cover_every_room_and_see_relative_imports():
    assert {f"benchmark/{file.parent.name}" for file in ROOT.glob("benchmark/*/*.py")} <= ALLOWED.keys()
    assert "tracks.base.Track" in our_imports(ROOT / "benchmark/harness/plan.py")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"numpy", "pydantic"}), (["leaderboard", "."], {"torch", "pandas"})],
)
def test_light_commands_import_nothing_heavy(tmp_path, arguments, unwanted):
    stored(tmp_path, records("m", [1.0, 2.0]))
    command = [sys.executable, "-X", "importtime", "-m", "shiftcf", *arguments]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not unwanted & imported
