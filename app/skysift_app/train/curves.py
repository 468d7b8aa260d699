"""A run's curves, with earlier runs laid over."""

from collections.abc import Iterator, Sequence

import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from skysift.training.events import Point
from skysift_app.shell import theme
from skysift_app.shell.pauses import in_turns
from skysift_app.shell.plots import Plot
from skysift_app.shell.widgets import STRETCH, column, frame, row, text

PLOTS = {
    "Box loss": ("box",),
    "Class loss": ("class",),
    "DFL loss": ("dfl",),
    "mAP50 / AP_small, sampled": ("mAP50", "AP_small"),
    "Learning rate": ("rate",),
    "Chips a second": ("chips_per_s",),
}
SCORES, FROM_ZERO = ("mAP50", "AP_small"), ("mAP50", "rate", "chips_per_s")
OVERLAY_COLOURS = ("#E69F00", "#009E73", "#CC79A7", "#D55E00", "#999999")
COLUMNS, AXIS_PX = 3, 48


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._theme = theme.Follower(self._redraw)
        self.points: list[Point] = []
        self.plots, self.lines = dict[str, Plot](), dict[str, pg.PlotDataItem]()
        self._overlays: Sequence[tuple[str, Sequence[Point]]] = []
        self._latest = {title: text("", "heading") for title in PLOTS}

    def showEvent(self, event: QShowEvent) -> None:
        if not self.layout():
            in_turns(self, self._add_plots())

    def _add_plots(self) -> Iterator[None]:
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for place, title in enumerate(PLOTS):
            yield
            plot = Plot()
            yield
            self.plots[title] = plot
            plot.getAxis("left").setWidth(AXIS_PX)
            plot.getPlotItem().layout.setContentsMargins(1, 1, 14, 1)  # for half of the last time
            plot.getAxis("bottom").tickStrings = lambda values, *_: [f"{v // 60:.0f}:{v % 60:02.0f}" for v in values]
            card = column(
                row(text(title, "muted"), STRETCH, self._latest[title]), plot, margin=10, spacing=2, grow=plot
            )
            grid.addWidget(frame(card, "card"), *divmod(place, COLUMNS))
            grid.setColumnStretch(place % COLUMNS, 1)
            self._add_lines(title)
        self._update()

    def show_points(self, points: Sequence[Point]) -> None:
        self.points = list(points)
        self._update()

    def add(self, point: Point) -> None:
        self.points.append(point)
        self._update()

    def lay_over(self, runs: Sequence[tuple[str, Sequence[Point]]]) -> None:
        """Other runs' points, each after the colour to draw them in."""
        if runs != self._overlays:
            self._overlays = runs
            self._redraw()

    def changeEvent(self, event: QEvent) -> None:
        self._theme.hear(self, event)
        super().changeEvent(event)

    def _redraw(self) -> None:
        for title, plot in self.plots.items():
            plot.clear()
            self._add_lines(title)
        self._update()

    def _add_lines(self, title: str) -> None:
        for place, name in enumerate(PLOTS[title]):
            for colour, points in self._overlays:
                _line(self.plots[title], name, colour, place).setData(*_series(points, name))
            self.lines[name] = _line(self.plots[title], name, theme.current().accent, place)

    def _update(self) -> None:
        every = [*self.points, *(point for _, points in self._overlays for point in points)]
        for title, plot in self.plots.items():
            names = PLOTS[title]
            plot.setXRange(0, max((point.seconds for point in every), default=60))
            if names[0] in FROM_ZERO:
                plot.setYRange(0, max(_series(every, names[0])[1], default=0) or 1)
            latest = []
            for name in names:
                seconds, values = _series(self.points, name)
                self.lines[name].setData(seconds, values)
                latest += [f"{value:.3g}" for value in values[-1:]]
            self._latest[title].setText(" / ".join(latest))


def _line(plot: Plot, name: str, colour: str, place: int) -> pg.PlotDataItem:
    pen = pg.mkPen(QColor(colour), width=2, style=Qt.PenStyle.DashLine if place else Qt.PenStyle.SolidLine)
    dots = {"symbol": "o", "symbolSize": 5, "symbolPen": None, "symbolBrush": colour} if name in SCORES else {}
    return plot.plot(pen=pen, antialias=True, **dots)


def _series(points: Sequence[Point], name: str) -> tuple[list[float], list[float]]:
    measured = [point for point in points if name in point.values]
    return [point.seconds for point in measured], [point.values[name] for point in measured]
