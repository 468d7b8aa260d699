"""The Compare page."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from PySide6.QtGui import QAction, QHideEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from skysift_app.compare.chooser import ModelChooser
from skysift_app.compare.comparer import Comparer
from skysift_app.compare.tab import Tab
from skysift_app.shell.files import ask_where, tell_written
from skysift_app.shell.loading import load, when_loaded
from skysift_app.shell.page import Page
from skysift_app.shell.pauses import in_turns
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, EmptyState, button, column, frame, row

if TYPE_CHECKING:
    from skysift_app.compare.photos_tab import PhotosTab

TABS = {
    "Verdict": "skysift_app.compare.verdict_tab:VerdictTab",
    "Photos": "skysift_app.compare.photos_tab:PhotosTab",
    "Objects": "skysift_app.compare.objects_tab:ObjectsTab",
    "Curves": "skysift_app.compare.curves_tab:CurvesTab",
    "Data": "skysift_app.compare.data_tab:DataTab",
    "Models": "skysift_app.compare.models_tab:ModelsTab",
}
EXPORTS = {".html": "Web page", ".csv": "Spreadsheet", ".json": "JSON"}


class ComparePage(Page):
    def __init__(self, session: Session, commands: Mapping[str, QAction]) -> None:
        super().__init__(session, commands)
        self.comparer, self.chooser, self.bar = Comparer(session), ModelChooser(session), QTabBar()
        self.tabs: dict[str, Tab] = {}
        for title in TABS:
            self.bar.addTab(title)
        self.bar.setDrawBase(False)
        self.bar.setExpanding(False)
        self._to_label = button("Go to labelling", lambda: session.page_wanted.emit("label", None), primary=True)
        self.resume = button("Compare", self.comparer.refresh, primary=True)
        self.waiting = EmptyState("scale-balance", "", "", self._to_label, self.resume)
        self._stack, self._loading = QStackedWidget(), QWidget()
        self._stack.addWidget(self._loading)
        self._stack.addWidget(self.waiting)
        header = row(self.bar, STRETCH, self.chooser, self.tool_button("compare.export", with_text=True), margin=6)
        self.setLayout(column(frame(header, "panel"), self._stack, spacing=0, grow=self._stack))
        self.chooser.chosen.connect(self.comparer.choose)
        self.comparer.changed.connect(self._show)
        self.bar.currentChanged.connect(self._open_tab)
        self.chooser.reload()
        self._open_tab()

    def main_view(self) -> QWidget:
        return self.bar

    def receive(self, request: object) -> None:
        """The ids of the models to compare, the baseline first."""
        self.chooser.choose(cast(list[str], request))
        self.show_tab("Verdict")

    def show_tab(self, title: str) -> None:
        self.bar.setCurrentIndex(list(TABS).index(title))

    @property
    def tab(self) -> Tab | None:
        return self.tabs.get(self.bar.tabText(self.bar.currentIndex()))

    def _open_tab(self) -> None:
        def build(factory: Any) -> Iterator[None]:
            yield  # the page itself may have been built in this turn
            if title not in self.tabs:
                tab = factory(self)
                yield from tab.lay_out()
                self._stack.addWidget(self.tabs.setdefault(title, tab))
            self._show()
            yield  # for it to be painted

        if (title := self.bar.tabText(self.bar.currentIndex())) not in self.tabs:
            when_loaded(self.session, TABS[title], lambda factory: in_turns(self, build(factory)))
        self._show()

    def _show(self) -> None:
        tab, result, task = self.tab, self.comparer.result, self.comparer.task
        self.commands["compare.export"].setEnabled(bool(result))
        if tab and (result or not tab.needs_result):
            self._stack.setCurrentWidget(tab)
            tab.follow(result)
        elif result:
            self._stack.setCurrentWidget(self._loading)
        else:
            self._stack.setCurrentWidget(self.waiting)
            obstacle, stage = self.comparer.obstacle, task and task.progressed
            self.waiting.title.setText(
                "Comparing…" if task else "Nothing to compare on yet" if obstacle else "The comparison was stopped"
            )
            self.waiting.advice.setText(
                f"{stage.stage}: {stage.done:.0f} of {stage.total:.0f}" if stage else "" if task else obstacle
            )
            self._to_label.setVisible(bool(obstacle))
            self.resume.setVisible(not task and not obstacle)

    def _photos(self) -> PhotosTab | None:
        return cast("PhotosTab", self.tab) if self.tab is self.tabs.get("Photos") else None

    def step_photo(self, step: int) -> None:
        if photos := self._photos():
            photos.step(step)

    def fit_photo(self) -> None:
        if photos := self._photos():
            photos.fit()

    def choose_export(self) -> None:
        suggested = self.session.project.folder.with_name(f"{self.session.project.name} comparison")
        ask_where(self, "Export the comparison", suggested, EXPORTS, self.export)

    def export(self, path: Path) -> None:
        if result := self.comparer.result:
            task = self.session.run("Exporting", lambda _: load("skysift.evaluation.export:writer_for")(path)(result))
            task.finished.connect(lambda _: tell_written(self.session, path))

    def showEvent(self, event: QShowEvent) -> None:
        self.comparer.watch(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.comparer.watch(False)
