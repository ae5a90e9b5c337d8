"""What a record says of the machine and the source, and what it must not say."""

import functools
import importlib.metadata
import json
import platform
import re
import subprocess
from pathlib import Path

_PATH = re.compile(r"""(?<![\w.])(?:[A-Za-z]:|~)?(?:[/\\]+[^\s/\\'"]+(?: [^\s/\\'":,]+(?=[/\\]))?)+[/\\]""")
_ADDRESS = re.compile(r"""\b\w+://[^\s'"]+|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?""")
_LONGEST_REASON = 500


def scrub(reason: str) -> str:
    """A message on one line, with paths cut to file names and without addresses or the host's name."""
    reason = _PATH.sub("", _ADDRESS.sub("(address)", " ".join(reason.split())))
    if host := platform.node():
        reason = re.sub(rf"\b{re.escape(host)}\b", "(host)", reason)
    return reason[:_LONGEST_REASON].encode(errors="replace").decode()


@functools.cache
def processor() -> str:
    """The model of this machine's CPU."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor() or platform.machine()


@functools.cache
def commit() -> str | None:
    """The commit of shiftcf's own source: from its checkout, or from pip if it came from a git URL."""
    package = Path(__file__).resolve().parents[1]
    if package.name == "benchmark" and (package.parent / ".git").exists():
        git = ["git", "--no-optional-locks", "-C", str(package.parent)]
        try:
            head, edits = (
                subprocess.run(
                    [*git, *words.split()], capture_output=True, text=True, check=True
                ).stdout.strip()
                for words in ("rev-parse HEAD", "status --porcelain benchmark methods datasets")
            )
        except (OSError, subprocess.CalledProcessError):
            return None
        return head + ("-dirty" if edits else "")
    origin = json.loads(importlib.metadata.distribution("shiftcf").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")  # type: ignore[no-any-return]
