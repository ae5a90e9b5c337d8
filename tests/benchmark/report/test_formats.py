import csv
import html
import io
import json
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest
from harness_kit import records, stored, subject

from shiftcf.report.render import render

HOSTILE = (
    "=<img src=x onerror=\"document.title='run'\"></script>$\\frac{ \\input{x} 50%_a&b#|~^*[u](v) é中\x1b[0m"
)
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")


def sample():
    examples = json.dumps({"truth": [[[0.0, 1.0], [0.1, 1.1]]], "draws": [[[0.2, 0.9], [0.0, 1.0]]]})
    found = []
    for d in (1, 2):
        dataset = subject(f"data[d={d}]", parameters={"d": d})
        found += records(HOSTILE, [9.0 * d, 9.5 * d], dataset, examples=examples)
        found += records("ten", [10.0 * d, 11.0 * d], dataset, examples=examples)
        found += records(subject("[variant]", parent="ten"), [-1.0, 1.0], dataset)
        found += records("broken", [1.0, "failed"], dataset, reason=HOSTILE)
    return found


def test_json_and_csv_hold_the_same_unrounded_numbers():
    rows = json.loads(render(sample(), "json"))["rows"]
    lines = list(csv.DictReader(io.StringIO(render(sample(), "csv"))))
    assert rows[1]["scores"]["error"] == pytest.approx(
        {"mean": 9.25, "low": 6.0734, "high": 12.4266}, abs=1e-4
    )
    assert float(lines[1]["error_low"]) == rows[1]["scores"]["error"]["low"]
    assert (rows[1]["method"], lines[1]["method"]) == (HOSTILE, f"'{HOSTILE}")
    assert float(lines[0]["error_low"]) < 0, "a negative number is no formula"
    assert (lines[3]["failed"], lines[3]["rank"], lines[3]["error"]) == ("1", "", "")


def test_markdown_keeps_names_as_text():
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    page = parser.render(render(sample(), "md"))
    assert HOSTILE.replace("\x1b", " ") in [
        html.unescape(cell) for cell in re.findall("<td>(.*?)</td>", page)
    ]
    assert not re.search("<(img|a|em|/script)", page)


def test_a_narrow_terminal_loses_no_figure(monkeypatch):
    scores = {"error": 1.0} | {f"score_number_{index}": index + 0.125 for index in range(9)}
    monkeypatch.setenv("COLUMNS", "60")
    text = render(records("m\x1b", [1.0], scores=scores, ideals=dict.fromkeys(scores, 0.0)))
    assert max(map(len, text.splitlines())) <= 60
    assert all(f"{index}.125" in text for index in range(9))
    assert "\x1b" not in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + "\n%s\\end{document}"
    (tmp_path / "paper.tex").write_text(document % render(sample(), "latex"), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert (tmp_path / "paper.pdf").stat().st_size > 1000


PROBE = """<script>addEventListener("load", () => {
  const table = document.querySelector("section table");
  const names = () => [...table.tBodies[0].rows].map(row => row.cells[1].textContent);
  const click = () => (table.querySelectorAll("th button")[3].click(), names());
  document.body.textContent = "FOUND" + encodeURIComponent(JSON.stringify({
    up: click(), down: click(), title: document.title,
    images: [...document.images].map(image => image.naturalWidth > 0 && image.src.startsWith("data:")),
    requests: performance.getEntriesByType("resource").length,
  })) + "FOUND";
});</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_report_in_a_browser(tmp_path, cli):
    page = tmp_path / "page" / "report.html"
    assert cli("report", stored(tmp_path / "run", sample()), "--out", page).code == 0
    page.write_text(page.read_text(encoding="utf-8") + PROBE, encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    command = [CHROMIUM, *flags, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    found = json.loads(unquote(dom.split("FOUND")[1]))
    assert found["up"] == ["[variant]", HOSTILE, "ten", "broken"]
    assert found["down"] == ["ten", HOSTILE, "[variant]", "broken"]
    assert (found["title"], found["requests"]) == ("shiftcf report", 0)
    assert found["images"] == [True] * 5, "error against d, and for each d its times and examples"


def test_plots_are_written_inside_their_folder(tmp_path, cli):
    run = stored(tmp_path / "run", records("m", [1.0], "../../up") + records("m", ["failed"], "none"))
    assert cli("report", run, "--out", tmp_path / "r.html", "--plots", tmp_path / "plots").code == 0
    [plot] = (tmp_path / "plots").iterdir()
    assert (plot.name, plot.read_bytes()[:4]) == ("up-time.png", b"\x89PNG")
