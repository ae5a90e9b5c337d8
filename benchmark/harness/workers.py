"""Worker processes that take one cell at a time, so that a crash or a time limit costs only that cell."""

import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import cloudpickle
from joblib.externals.loky.backend import get_context

from .dependencies import file_hash, find, library_version
from .execute import ended, execute, explain
from .plan import Cell
from .records import Record

_STARTED = "started"


def pack(cell: Cell) -> bytes:
    """A cell for a process that has neither the user's files nor, for all we know, the same packages."""
    sides = cell.dataset.needs, cell.method.needs
    local = {sys.modules[name] for side in sides for name in side.local if name in sys.modules}
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        payload = cloudpickle.dumps(cell)
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)
    return pickle.dumps((cell.blank.versions, sides[0].installed | sides[1].installed, payload))


def _unpack(packed: bytes) -> Any:
    libraries, installed, payload = pickle.loads(packed)
    for name, version in libraries.items():
        if library_version(name) != version:
            raise ValueError(f"the worker has {name} {library_version(name)}, but the run has {version}")
    for name, expected in installed.items():
        file = getattr(find(name), "origin", None)
        if file is None or file_hash(Path(file).read_bytes()) != expected:
            raise ValueError(f"the worker's {name} differs from the one that the run imported")
    return pickle.loads(payload)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _serve(pipe: Connection, parent: int, inherited: Sequence[Cell]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            task = pipe.recv()
            try:
                cell = inherited[task] if isinstance(task, int) else _unpack(task)
            except Exception as error:
                pipe.send(("failed", explain(error)))
                continue
            pipe.send(_STARTED)
            record = execute(cell)
            sys.stdout.flush()
            pipe.send(record)


class Worker:
    """A process that starts on first use, and again after it died or was killed.

    Args:
        timeout: Seconds for each cell, counted from when the process is ready for it.
        inherited: If given, the process is a fork that already holds these cells and every import.
    """

    def __init__(self, timeout: float | None, inherited: Sequence[Cell] = ()) -> None:
        self.timeout, self.inherited = timeout or math.inf, inherited
        self.process: Any = None
        self.deadline = math.inf

    def submit(self, task: int | bytes) -> None:
        """Start on a packed cell, or on an inherited one by its index."""
        if self.process is not None and not self.process.is_alive():
            self.kill()
        if self.process is None:
            context = multiprocessing.get_context("fork") if self.inherited else get_context("loky")
            self.pipe, theirs = multiprocessing.Pipe()
            process = context.Process(target=_serve, args=(theirs, os.getpid(), self.inherited))
            process.start()
            self.process = process
            theirs.close()
        self.deadline = math.inf
        with suppress(ConnectionError):  # `poll` reports the death.
            self.pipe.send(task)

    def poll(self) -> Record | tuple[Any, str] | None:
        """The record, or a status and its reason, or None while the cell runs."""
        try:
            while self.pipe.poll():
                message: Record | tuple[Any, str] | str = self.pipe.recv()
                if not isinstance(message, str):
                    return message
                self.deadline = time.monotonic() + self.timeout
        except (EOFError, OSError):
            self.process.join(1)
        if not self.process.is_alive():
            code = self.process.exitcode
            self.kill()
            return (
                "failed",
                f"the worker died ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})",
            )
        if time.monotonic() < self.deadline:
            return None
        self.kill()
        return "timeout", f"it ran past the limit of {self.timeout:g} s"

    def kill(self) -> None:
        """End the process, if there is one."""
        if self.process is not None:
            if self.process.is_alive():
                os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            self.process.join()
            self.pipe.close()
            self.process = None


def await_any(workers: Sequence[Worker]) -> None:
    """Sleep until a worker speaks or runs out of time, and for a second at most."""
    soonest = min(worker.deadline for worker in workers) - time.monotonic()
    wait([worker.pipe for worker in workers], min(1.0, max(0.0, soonest)))


def as_record(cell: Cell, outcome: Record | tuple[Any, str]) -> Record:
    """What `Worker.poll` gave, as the cell's record."""
    return outcome if isinstance(outcome, Record) else ended(cell, *outcome)


def exam_of(cell: Cell) -> tuple[str, int]:
    """Cells that agree in this meet the same truth, which a track may keep from one to the next."""
    return cell.blank.dataset.canonical, cell.blank.seed


def in_workers(
    cells: Sequence[Cell], count: int, timeout: float | None, fork: bool
) -> Generator[Record | None]:
    """Records as they finish, and None now and then while none does."""
    groups: dict[tuple[str, int], deque[int]] = {}
    for index, cell in enumerate(cells):
        groups.setdefault(exam_of(cell), deque()).append(index)
    workers = [Worker(timeout, cells if fork else ()) for _ in range(min(count, len(cells)))]
    busy: dict[Worker, Cell] = {}
    latest: dict[Worker, tuple[str, int]] = {}
    try:
        while groups or busy:
            for worker in workers:
                if worker in busy or not groups:
                    continue
                if latest.get(worker) not in groups:
                    # A group of its own if one is left; else it helps with another's rather than idle.
                    latest[worker] = next(
                        (key for key in groups if key not in latest.values()), next(iter(groups))
                    )
                index = groups[latest[worker]].popleft()
                if not groups[latest[worker]]:
                    del groups[latest[worker]]
                try:
                    task = index if fork else pack(cells[index])
                except Exception as error:
                    yield ended(cells[index], "failed", f"it cannot be sent to a worker: {explain(error)}")
                    continue
                worker.submit(task)
                busy[worker] = cells[index]
            if busy:
                await_any(list(busy))
            for worker in list(busy):
                outcome = worker.poll()
                yield None if outcome is None else as_record(busy.pop(worker), outcome)
    finally:
        for worker in workers:
            worker.kill()
