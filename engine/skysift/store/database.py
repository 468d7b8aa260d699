"""Transactions: one writer, any number of readers, and word of each change."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Executable

from skysift.core.arrays import Floats
from skysift.core.errors import ProjectError
from skysift.core.window import Window
from skysift.store import history
from skysift.store.connection import open_engine
from skysift.store.history import Change
from skysift.store.settling import settle_change
from skysift.store.sql import fetch_array


class Database:
    """Safe to use from any thread. Transactions nest: an inner one joins the outer, so a bulk action is one step."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path, self.listeners = path, list[Callable[[Change], None]]()
        self._engine = open_engine(path, read_only=read_only)
        self._lock, self._local = threading.RLock(), threading.local()
        self._writer: Connection | None = None
        self._pending: list[Change] = []
        if not read_only:
            self._writer = self._engine.connect()
            with self._writer.begin():
                history.install(self._writer)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view, which readings inside it share. It never waits for the writer."""
        if current := getattr(self._local, "connection", None):
            yield current
            return
        with self._engine.connect() as connection:
            self._local.connection = connection
            try:
                yield connection
            finally:
                self._local.connection = None

    def fetch(self, query: Executable) -> Floats:
        """The rows of a query of numbers."""
        with self.reading() as connection:
            return fetch_array(connection, query)

    @contextmanager
    def writing(self, *tables: str, areas: dict[int, Window | None] | None = None) -> Iterator[Connection]:
        """A transaction that is no undo step. Listeners hear that `tables` changed in `areas`. Keep it short."""
        with self._lock:
            if self._writer is None:
                raise ProjectError(f"{self.path.parent} is not open for writing.")
            outermost = not self._writer.in_transaction()
            if outermost:
                self._pending = []
            if tables and (change := Change(frozenset(tables), areas or {})) not in self._pending[-1:]:
                self._pending.append(change)
            if not outermost:
                yield self._writer
                return
            self._local.connection, self._local.editing = self._writer, False
            try:
                with self._writer.begin():
                    yield self._writer
            finally:
                self._local.connection = None
            changes = self._pending
        for change in changes:
            for listener in list(self.listeners):
                listener(change)

    @contextmanager
    def editing(self, description: str) -> Iterator[Connection]:
        """One committed undo step."""
        with self.writing() as connection:
            if self._local.editing:
                yield connection
                return
            self._local.editing = True
            with history.recording(connection, description) as step:
                yield connection
            self._local.editing = False
            if self._finish(connection, step).tables:
                history.forget_redo(connection)
            else:
                history.forget(connection, step)

    def undo(self) -> tuple[str, Change] | None:
        return self._reverse(undone=False)

    def redo(self) -> tuple[str, Change] | None:
        return self._reverse(undone=True)

    def next_step_exceeds(self, rows: int, *, redo: bool = False) -> bool:
        """Whether the next undo, or redo, would put back more rows than this."""
        with self.reading() as connection:
            last = history.latest(connection, undone=redo)
            return last is not None and history.size_of(connection, last.id, rows + 1) > rows

    def _reverse(self, *, undone: bool) -> tuple[str, Change] | None:
        with self.writing() as connection:
            if not (last := history.latest(connection, undone=undone)):
                return None
            with history.recording(connection, last.description, undone=not undone) as step:
                history.restore(connection, last.id)
            history.forget(connection, last.id)
            return last.description, self._finish(connection, step)

    def _finish(self, connection: Connection, step: int) -> Change:
        change = history.change_of(connection, step)
        if change.tables:
            settle_change(connection, change)
            self._pending.append(change)
        return change

    def close(self) -> None:
        with self._lock:
            if self._writer:
                self._writer.close()
            self._writer = None
            self._engine.dispose()
