import pytest


@pytest.fixture(autouse=True)
def _wide_terminal(monkeypatch):
    """Tables wrap to the terminal, and what a test reads in them must not depend on who runs it."""
    monkeypatch.setenv("COLUMNS", "200")
