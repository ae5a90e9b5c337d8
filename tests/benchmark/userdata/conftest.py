import sys

import pytest
from userdata_lab import tables

import shiftcf
from shiftcf import registry


@pytest.fixture
def own_registry(monkeypatch):
    """Methods that a test registers are gone after it."""
    module = sys.modules[registry.register.__module__]
    monkeypatch.setitem(module._ENTRIES, "method", registry.entries("method"))


@pytest.fixture(scope="session")
def carry():
    return shiftcf.fit(*tables(), "dose", "a,b", "carry")
