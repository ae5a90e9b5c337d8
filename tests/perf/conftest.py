import pytest
import torch
from threadpoolctl import threadpool_limits


@pytest.fixture
def one_thread(monkeypatch):
    """As in a cell of the harness, for this process and those that it starts."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(threads)
