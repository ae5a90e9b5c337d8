import pytest

from shiftcf.harness.execute import repeatable


@pytest.fixture
def one_thread(monkeypatch):
    """As in a cell of the harness, for this process and those that it starts."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with repeatable(100, "cpu"):
        yield
