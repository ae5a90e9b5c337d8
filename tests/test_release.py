import re
import tomllib

from harness_kit import ROOT


def test_the_changelog_and_the_citation_name_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)[:1] == [version]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
