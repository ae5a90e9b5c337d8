"""The source of modules as they were imported, which a later edit on disk does not change."""

import functools
import importlib.util
import os
import sys
import sysconfig
from importlib.machinery import ModuleSpec
from pathlib import Path

_NUMPY = Path(getattr(importlib.util.find_spec("numpy"), "origin", ""))
# Where numpy is, other libraries are too, even after `pip install --target`.
_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib") + os.sep, f"{_NUMPY.parents[1]}{os.sep}")
_imported: dict[str, tuple[ModuleSpec, bytes]] = {}


@functools.cache
def is_installed(file: str) -> bool:
    """Whether a file belongs to Python or to an installed library, rather than to the user."""
    return file.startswith(_LIBRARY_FOLDERS) or "site-packages" in file or "dist-packages" in file


def source(spec: ModuleSpec) -> bytes:
    """A module's file when it was first seen. Reloading makes a new spec, and so a new reading."""
    if spec.name not in _imported or _imported[spec.name][0] is not spec:
        _imported[spec.name] = spec, Path(spec.origin or "").read_bytes()
    return _imported[spec.name][1]


def remember() -> None:
    """Read the modules that the user could edit while this process lives on with their old code."""
    for module in list(sys.modules.values()):
        spec = getattr(module, "__dict__", {}).get("__spec__")
        file = getattr(spec, "origin", None) or ""
        if file.endswith(".py") and not is_installed(file) and Path(file).is_file():
            source(spec)  # type: ignore[arg-type]
