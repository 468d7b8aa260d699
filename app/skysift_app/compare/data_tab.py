"""The sizes, classes and occlusion of the project's labels."""

from collections.abc import Iterator

import numpy as np
import pyqtgraph
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QGridLayout, QStackedWidget

from skysift.core.boxes import Occlusion
from skysift.evaluation.dataset import DatasetFacts, describe_dataset
from skysift.store.history import Change
from skysift_app.compare.chooser import COLOURS
from skysift_app.compare.comparer import JUDGED_BY
from skysift_app.compare.tab import Tab
from skysift_app.shell.plots import Plot, bars, card
from skysift_app.shell.widgets import EmptyState, column, frame, text

MOST_POINTS, MOST_CLASSES, BARS_AN_OCTAVE = 3000, 14, 4
OCTAVES = list(range(13))
OCCLUSIONS = {
    Occlusion.NONE: "None",
    Occlusion.PARTIAL: "Partial",
    Occlusion.HEAVY: "Heavy",
    Occlusion.UNKNOWN: "Not marked",
}


class DataTab(Tab):
    needs_result = False

    def lay_out(self) -> Iterator[None]:
        self.advice, self._stack = text(role="heading", wrap=True), QStackedWidget()
        self.sizes, self.shapes = Plot("Size, px", "Objects"), Plot("Width, px", "Height, px")
        yield
        self.classes, self.occlusion = Plot("Objects"), Plot(y_title="Share, %")
        yield
        for plot, side in ((self.sizes, "bottom"), (self.shapes, "bottom"), (self.shapes, "left")):
            plot.name_ticks(side, [str(2**octave) for octave in OCTAVES], OCTAVES)
        self.classes.showGrid(x=True, y=False)
        self.classes.invertY()
        self.classes.getAxis("left").setStyle(textFillLimits=[(0, 2)])
        grid = QGridLayout()
        grid.setSpacing(12)
        grid.addWidget(frame(column(self.advice, margin=12), "card"), 0, 0, 1, 2)
        grid.addWidget(card("Object sizes", self.sizes), 1, 0)
        grid.addWidget(card("Width and height", self.shapes), 1, 1)
        grid.addWidget(card("Classes, with the validation set's part in orange", self.classes), 2, 0)
        grid.addWidget(card("Occlusion", self.occlusion), 2, 1)
        for place in range(2):
            grid.setColumnStretch(place, 1)
            grid.setRowStretch(place + 1, 1)
        self._stack.addWidget(frame(grid))
        self._stack.addWidget(EmptyState("chart-bar", "No labels yet", "Label some objects to see what they are like."))
        self.setLayout(column(self._stack))
        self.session.changed.connect(self._hear)
        yield

    def showEvent(self, event: QShowEvent) -> None:
        self._gather()

    def _hear(self, change: Change) -> None:
        if self.isVisible() and change.tables & (JUDGED_BY | {"splits"}):
            self._gather()

    def _gather(self) -> None:
        self.work_out(lambda: describe_dataset(self.session.project), self._draw)

    def _draw(self, facts: DatasetFacts) -> None:
        self._stack.setCurrentIndex(not len(facts.objects))
        if not len(facts.objects):
            return
        self.advice.setText(facts.advice)
        for plot in (self.sizes, self.shapes, self.classes, self.occlusion):
            plot.clear()

        steps, counts = np.unique(np.floor(np.log2(facts.sides_px) * BARS_AN_OCTAVE), return_counts=True)
        self.sizes.addItem(bars(COLOURS[0], x0=steps / BARS_AN_OCTAVE, width=0.9 / BARS_AN_OCTAVE, height=counts))

        octaves = np.log2([facts.objects.sizes_px.min(initial=4), facts.objects.sizes_px.max(initial=256)])
        self.sizes.setXRange(*octaves)
        self.shapes.setRange(xRange=octaves, yRange=octaves)
        sample, faint = facts.objects[:: len(facts.objects) // MOST_POINTS + 1], QColor(COLOURS[0])
        faint.setAlpha(110)
        self.shapes.addItem(pyqtgraph.ScatterPlotItem(*np.log2(sample.sizes_px).T, size=4, pen=None, brush=faint))

        ranked = sorted(facts.by_class.items(), key=lambda item: -item[1][0])
        # With many classes, the commonest and the rarest say most about balance.
        ranked = ranked if len(ranked) <= MOST_CLASSES else ranked[: MOST_CLASSES // 2] + ranked[-MOST_CLASSES // 2 :]
        self.classes.setYRange(-0.5, max(len(ranked), 5) - 0.5)
        self.classes.name_ticks("left", [f"{name[:24]}  {every:,}" for name, (every, _) in ranked])
        for colour, widths in zip(COLOURS, np.array([counts for _, counts in ranked]).T, strict=False):
            self.classes.addItem(bars(colour, x0=0, width=widths, y=np.arange(len(ranked)), height=0.7))

        levels = facts.occlusion
        self.occlusion.name_ticks("bottom", [f"{name}  {levels[level]:,}" for level, name in OCCLUSIONS.items()])
        shares = [100 * levels[level] / len(facts.objects) for level in OCCLUSIONS]
        self.occlusion.addItem(bars(COLOURS[0], x=np.arange(len(shares)), width=0.6, height=shares))
