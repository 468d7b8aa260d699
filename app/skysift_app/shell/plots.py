"""Charts in the theme's looks."""

import time
from collections.abc import Sequence

import pyqtgraph
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QColor, QPaintEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from skysift_app.shell import theme
from skysift_app.shell.widgets import STRETCH, column, frame, row, text

PAINTING_A_TURN_S = 0.015


class Plot(pyqtgraph.PlotWidget):
    """It neither pans nor zooms. Several share a turn of the event loop, and those that find it spent take the next."""

    _painting_s = 0.0

    def __init__(self, x_title: str = "", y_title: str = "") -> None:
        super().__init__(enableMenu=False)
        self._titles, self._theme = {"bottom": x_title, "left": y_title}, theme.Follower(self._recolour)
        # So that a plot whose painting is put off keeps its last picture.
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.viewport().setAutoFillBackground(False)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setAntialiasing(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.showGrid(y=True, alpha=0.6)
        self._recolour()

    def name_ticks(self, side: str, names: Sequence[str], places: Sequence[float] | None = None) -> None:
        self.getAxis(side).setTicks([list(zip(places or range(len(names)), names, strict=True))])

    def _recolour(self) -> None:
        colours = theme.current()
        self.setBackground(colours.panel)
        for side, title in self._titles.items():
            axis = self.getAxis(side)
            axis.setPen(colours.border)
            axis.setTextPen(colours.muted)
            axis.setZValue(-1000)  # grid lines go behind the bars
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=0, hideOverlappingLabels=False)
            axis.setLabel(title or None, color=colours.muted)

    def paintEvent(self, event: QPaintEvent) -> None:
        if Plot._painting_s > PAINTING_A_TURN_S:
            return QTimer.singleShot(1, self, self.viewport().update)
        began_s = time.perf_counter()
        super().paintEvent(event)
        Plot._painting_s += time.perf_counter() - began_s
        QTimer.singleShot(0, lambda: setattr(Plot, "_painting_s", 0.0))

    def changeEvent(self, event: QEvent) -> None:
        if "_theme" in vars(self):
            self._theme.hear(self, event)
        super().changeEvent(event)


def bars(colour: str | QColor, **shape: object) -> pyqtgraph.BarGraphItem:
    return pyqtgraph.BarGraphItem(brush=colour, pen=pyqtgraph.mkPen(None), **shape)


def card(title: str, body: QWidget, *controls: QWidget) -> QFrame:
    return frame(column(row(text(title, "heading"), STRETCH, *controls), body, margin=12, grow=body), "card")
