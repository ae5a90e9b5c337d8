"""Folders of records. A write is atomic, so neither a kill nor a second run can corrupt one."""

import os
import re
import uuid
from collections.abc import Iterable
from pathlib import Path

from . import suites
from .records import Damaged, Record, parse

_RECORD_FILE = re.compile(r".*\.[0-9a-f]{16}(\.failed)?\.json")


def write_atomically(path: Path, data: bytes) -> None:
    """Leave either the whole new file or whatever was there."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)


def _path(folder: Path, record: Record, done: bool) -> Path:
    names = (side.canonical.partition("[")[0] for side in (record.dataset, record.method))
    readable = ".".join(re.sub(r"[^A-Za-z0-9-]+", "_", name)[:40] for name in names)
    # A failure has a file of its own, so that it never replaces a result.
    return folder / f"{readable}.{record.seed}.{record.slot}{'' if done else '.failed'}.json"


def save(folder: Path, record: Record) -> None:
    """Store a record in its slot."""
    write_atomically(_path(folder, record, record.done), record.model_dump_json().encode() + b"\n")
    if record.done:
        forget_failure(folder, record)


def forget_failure(folder: Path, record: Record) -> None:
    """Remove what an attempt at a cell left, now that its result stands."""
    _path(folder, record, done=False).unlink(missing_ok=True)


def reusable(folder: Path, blank: Record) -> Record | None:
    """The stored result of a cell, under the cell's own specs, if nothing it depends on has changed."""
    path = _path(folder, blank, done=True)
    try:
        stored = parse(path.read_bytes(), str(path))
    except (FileNotFoundError, Damaged):
        return None
    if not stored.done or (stored.slot, stored.version) != (blank.slot, blank.version):
        return None
    return stored.model_copy(update={"dataset": blank.dataset, "method": blank.method})


def _record_files(folder: Path) -> list[Path]:
    names = sorted(os.listdir(folder)) if folder.is_dir() else []  # noqa: PTH208
    return [folder / name for name in names if _RECORD_FILE.fullmatch(name) and name[0] != "."]


def read(sources: Iterable[str | Path]) -> list[Record]:
    """The current record of each cell in some folders or published suites."""
    found: list[Record] = []
    for source in sources:
        files = _record_files(Path(source))
        if not files and str(source) in suites.names():
            files = _record_files(suites.HOME / source)
            if not files:
                raise ValueError(f"the suite {source} has no published records: run it, and name its folder")
        if not files:
            published = ", ".join(name for name in suites.names() if (suites.HOME / name).is_dir())
            raise ValueError(f"there are no records in {source} (published suites: {published or 'none'})")
        for file in files:
            try:
                found.append(parse(file.read_bytes(), str(file)))
            except FileNotFoundError:
                continue  # A run has just replaced this failure with a result.
    return current(found)


def current(records: Iterable[Record]) -> list[Record]:
    """The newest record of each slot, but never a failure in place of a result of the same version."""
    slots: dict[str, Record] = {}
    for record in sorted(records, key=lambda record: record.finished):
        older = slots.setdefault(slot := record.slot, record)
        if record.done or not older.done or older.version != record.version:
            slots[slot] = record
    return sorted(slots.values(), key=lambda r: (r.dataset.canonical, r.method.canonical, r.seed))
