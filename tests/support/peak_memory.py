"""A program's own peak memory. `ru_maxrss` will not do: Linux starts a child's count at its parent's."""

import subprocess
import sys

import pytest

_REPORT = """
import atexit, pathlib
atexit.register(lambda: print(pathlib.Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0]))
"""

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")


def peak_gigabytes(program, folder=None):
    """Runs Python source, which must succeed, in a process of its own."""
    return (
        int(subprocess.check_output([sys.executable, "-c", _REPORT + program], cwd=folder).split()[-1])
        * 1024e-9
    )
