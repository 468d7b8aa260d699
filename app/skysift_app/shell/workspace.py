"""The pages of an open project, and the rail that switches between them."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QToolButton, QWidget

from skysift.store.history import Change
from skysift_app.shell.actions import PAGES, PageEntry
from skysift_app.shell.commands import Commands
from skysift_app.shell.loading import load, when_loaded
from skysift_app.shell.page import Page
from skysift_app.shell.pauses import in_turns
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Task
from skysift_app.shell.theme import icon
from skysift_app.shell.upkeep import SETTLING_MS, Upkeep
from skysift_app.shell.widgets import STRETCH, column, frame, row

if TYPE_CHECKING:
    from skysift_app.exchange.controller import Exchange

QUICK_STEP_ROWS = 2000


class Workspace(QWidget):
    status_changed = Signal(str)
    announced = Signal(str)
    """News to show for a moment, over whatever the page says meanwhile."""

    def __init__(self, session: Session, commands: Commands, *, adding: bool) -> None:
        super().__init__()
        self.session, self._commands = session, commands
        self.upkeep = Upkeep(session, self, adding=adding)
        self._reversing: Task | None = None
        self.pages: dict[str, Page] = {}
        self._stack, self.rail = QStackedWidget(), {page.id: QToolButton() for page in PAGES}
        for page in PAGES:
            tab = self.rail[page.id]
            tab.setText(page.title)
            tab.setIcon(icon(page.icon))
            tab.setIconSize(QSize(24, 24))
            tab.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            tab.setCheckable(True)
            tab.setAutoExclusive(True)
            tab.clicked.connect(commands[f"page.{page.id}"].trigger)
        rail = frame(column(*self.rail.values(), STRETCH, margin=4, spacing=2), "rail")
        self.setLayout(row(rail, self._stack, spacing=0))
        session.page_wanted.connect(self.show_page)
        QTimer.singleShot(SETTLING_MS, self, lambda: session.run("", lambda _: [load(page.factory) for page in PAGES]))

    @cached_property
    def exchange(self) -> Exchange:
        from skysift_app.exchange.controller import Exchange

        return Exchange(self.session, self)

    @property
    def page(self) -> Page:
        return cast(Page, self._stack.currentWidget())

    def show_page(self, page_id: str, request: object = None) -> None:
        def build_and_show(factory: type[Page]) -> Iterator[None]:
            # Another page may be chosen at any pause.
            if tab.isChecked() and page_id not in self.pages:
                yield from self.build(entry, factory)
            if tab.isChecked():
                self._show(page_id, request)
                yield  # for it to be painted

        tab, entry = self.rail[page_id], next(page for page in PAGES if page.id == page_id)
        tab.setChecked(True)
        if page_id in self.pages:
            self._show(page_id, request)
        else:
            when_loaded(self.session, entry.factory, lambda factory: in_turns(self, build_and_show(factory)))

    def build(self, entry: PageEntry, factory: type[Page]) -> Iterator[None]:
        page = self.pages[entry.id] = factory(self.session, self._commands)
        page.setParent(self._stack)
        page.main_view().addActions([self._commands[action.id] for action in entry.actions if action.in_view])
        page.status_changed.connect(lambda words: self.status_changed.emit(words) if page is self.page else None)
        yield from page.lay_out()

    def _show(self, page_id: str, request: object) -> None:
        if self._stack.indexOf(page := self.pages[page_id]) < 0:
            self._stack.addWidget(page)
        if page is not self.page:
            self.status_changed.emit("")
        self._stack.setCurrentWidget(page)
        self._commands.offer(page_id)
        page.main_view().setFocus()
        if request is not None:
            page.receive(request)

    def toggle_focus(self) -> None:
        if self.page.main_view().hasFocus():
            self.focusNextChild()
        else:
            self.page.main_view().setFocus()

    def undo(self) -> None:
        self._reverse(redo=False)

    def redo(self) -> None:
        self._reverse(redo=True)

    def _reverse(self, *, redo: bool) -> None:
        database = self.session.project.database
        step, doing, done = (database.redo, "Redoing", "Redid") if redo else (database.undo, "Undoing", "Undid")
        if self._reversing and self._reversing.running:
            self.announced.emit(f"{self._reversing.title} is still under way")
        elif (large := database.next_step_exceeds(QUICK_STEP_ROWS, redo=redo)) or self.session.editing:
            task = self.session.edit(doing, step)
            task.finished.connect(lambda result: self._report(done, result))
            self._reversing = task if large else None
        else:
            self._report(done, step())

    def _report(self, verb: str, step: tuple[str, Change] | None) -> None:
        if step and len(step[1].areas) == 1:
            self.session.show_image(next(iter(step[1].areas)))  # so that nothing changes out of sight
        self.announced.emit(f"{verb}: {step[0]}" if step else "There is nothing more in the history")
