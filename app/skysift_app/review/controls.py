"""The bars above and below the Review page's grid."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFrame, QPushButton, QTabBar, QWidget

from skysift.store.suggestions import STORED_MIN_SCORE
from skysift_app.review.sources import ORDERS, SOURCES, SUGGESTIONS, Source
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, button, row, text

DECISIONS = "review.accept", "review.reject", "review.accept_rest", "review.reject_rest"


class TopBar(QFrame):
    def __init__(self, session: Session, *tools: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self._session, self.tabs, self.order = session, QTabBar(drawBase=False, expanding=False), QComboBox()
        for source in SOURCES:
            self.tabs.addTab(source.title)
        self.order.addItems(list(ORDERS))
        self.by_object = QCheckBox("Each object once")
        self.by_object.setToolTip(
            "Where photos overlap, show each object once. One decision settles all its sightings."
        )
        self.score = QDoubleSpinBox(prefix="Score from ", singleStep=0.05)
        self.score.setKeyboardTracking(False)
        self.score.setRange(STORED_MIN_SCORE, 0.99)
        for control in (self.tabs, self.order, self.by_object):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(row(self.tabs, STRETCH, self.by_object, self.score, self.order, *tools, margin=5, spacing=6))
        self._show_score()
        self.score.valueChanged.connect(session.set_min_score)
        session.threshold_changed.connect(self._show_score)
        self.tabs.currentChanged.connect(self._show_controls)

    @property
    def source(self) -> Source:
        return SOURCES[self.tabs.currentIndex()]

    def _show_score(self) -> None:
        with QSignalBlocker(self.score):
            self.score.setValue(self._session.min_score)

    def _show_controls(self) -> None:
        for control in (self.by_object, self.score):
            control.setVisible(self.source is SUGGESTIONS)


class DecisionBar(QFrame):
    """The four decisions, named for what they do to the crops on show."""

    def __init__(self, commands: Mapping[str, QAction]) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self._commands, self._advice = commands, text("", "muted")
        self._advice.setMinimumWidth(1)
        self.buttons: list[QPushButton] = [
            button("", commands[id_].trigger, primary=id_ == "review.accept_rest") for id_ in DECISIONS
        ]
        picked, rest = self.buttons[:2], self.buttons[:1:-1]
        self.setLayout(row(*picked, self._advice, *rest, margin=6, spacing=6, grow=self._advice))

    def show_for(self, source: Source, picked: int) -> None:
        scopes = f"{picked:,} picked" if picked else "this one", "the rest"
        titles = (f"{verb} {scope}" for scope in scopes for verb in source.verbs)
        for id_, made, title in zip(DECISIONS, self.buttons, titles, strict=True):
            made.setText(f"{title}  ({self._commands[id_].shortcut().toString().replace('Return', 'Enter')})")
        self._advice.setText("or press a class's number" if picked else "Click the odd ones out")
