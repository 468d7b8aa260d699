"""Precision against recall, recall by size, confusions, and the choice of a threshold."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyqtgraph
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSlider

from skysift.core.arrays import Floats, Ints
from skysift.evaluation import curves
from skysift.evaluation.evaluation import Evaluation
from skysift.evaluation.provenance import keep_threshold
from skysift.evaluation.scoring import best_threshold
from skysift_app.compare.chooser import COLOURS, LETTERS
from skysift_app.compare.matrix import Matrix
from skysift_app.compare.tab import Tab
from skysift_app.shell.plots import Plot, bars, card
from skysift_app.shell.widgets import STRETCH, Choices, button, column, frame, row, text

if TYPE_CHECKING:
    from skysift_app.compare.page import ComparePage

Shapes = tuple[list[curves.Curve | None], list[tuple[Floats, Ints]], Ints, float | None]


class CurvesTab(Tab):
    def __init__(self, page: ComparePage) -> None:
        super().__init__(page)
        self.models, self.classes = Choices("Model"), Choices("Class")
        for box in (self.models, self.classes):
            box.currentIndexChanged.connect(self._gather)
        self.curve_plot, self.size_plot = (
            Plot("Recall, %", "Precision, %"),
            Plot("Size in px, and objects", "Recall, %"),
        )
        self.curve_plot.setRange(xRange=(0, 100), yRange=(0, 100), padding=0.04)
        self.curve_plot.scene().sigMouseClicked.connect(self._pick)
        self.size_plot.setRange(xRange=(-0.5, len(curves.SIDE_NAMES) - 0.5), yRange=(0, 100), padding=0.04)
        self.size_plot.name_ticks("left", ["0", "50", "100"], [0, 50, 100])
        self.size_plot.getAxis("bottom").setHeight(56)
        self.matrix, self.slider, self.reading = Matrix(), QSlider(Qt.Orientation.Horizontal), text(wrap=True)
        self.slider.setRange(1, 99)
        self.slider.setAccessibleName("Threshold")
        self.slider.valueChanged.connect(self._read)
        self.balance = button("Best balance", lambda: self.slider.setValue(round(100 * (self._best or 0))))
        self.save = button("Save with the model", self._save, primary=True)
        self._marker = pyqtgraph.ScatterPlotItem(size=17, brush=None)
        self._curve: curves.Curve | None = None
        self._best: float | None = None
        choosing = row(text("Threshold"), self.slider, self.balance, self.save, grow=self.slider)
        left = frame(column(self.curve_plot, self.reading, choosing, grow=self.curve_plot))
        grid = QGridLayout(self)
        grid.setSpacing(12)
        grid.addLayout(row(text("Threshold and confusions of"), self.models, STRETCH, self.classes), 0, 0)
        grid.addWidget(card("Precision against recall. Click a point to choose a threshold", left), 1, 0, 2, 1)
        grid.addWidget(card("Recall by object size", self.size_plot), 0, 1, 2, 1)
        grid.addWidget(card("Labelled as (rows), suggested as (columns)", self.matrix), 2, 1)
        for place, stretch in enumerate((0, 2, 4)):
            grid.setRowStretch(place, stretch)
        for place in range(2):
            grid.setColumnStretch(place, 1)

    @property
    def _evaluation(self) -> Evaluation:
        return self.comparison.evaluations[self.models.value]

    def present(self) -> None:
        names = (each.model.card.name for each in self.comparison.evaluations)
        self.models.offer({place: f"{LETTERS[place]}  {name}" for place, name in reversed(list(enumerate(names)))})
        self.classes.offer({None: "All classes", **self.comparison.class_names})
        self._gather()

    def _gather(self) -> None:
        def gather() -> Shapes:
            asked = [(each, wanted or each.class_ids) for each in comparison.evaluations]
            return (
                [curves.precision_recall(*each) for each in asked],
                [curves.recall_by_size(*each) for each in asked],
                curves.confusion(chosen, list(comparison.class_names)),
                best_threshold(chosen.shown, wanted or chosen.class_ids),
            )

        comparison, chosen = self.comparison, self._evaluation
        wanted = {self.classes.value} if self.classes.value else comparison.shared_class_ids
        self.work_out(gather, self._draw)

    def _draw(self, shapes: Shapes) -> None:
        lines, by_size, confusion, self._best = shapes
        self.curve_plot.clear()
        self.size_plot.clear()
        width = 0.8 / len(lines)
        for place, (each, curve) in enumerate(zip(self.comparison.evaluations, lines, strict=True)):
            if curve:
                at = [curve.nearest(each.threshold)]
                self.curve_plot.plot(curve.recall, curve.precision, pen=pyqtgraph.mkPen(COLOURS[place], width=2))
                self.curve_plot.addItem(
                    pyqtgraph.ScatterPlotItem(
                        curve.recall[at], curve.precision[at], brush=COLOURS[place], pen=None, size=9
                    )
                )
            recall = np.nan_to_num(by_size[place][0])
            left = np.arange(len(recall)) - 0.4 + place * width
            self.size_plot.addItem(bars(COLOURS[place], x0=left, width=width, height=recall))
        counts = by_size[self.models.value][1]
        self.size_plot.name_ticks("bottom", [f"{n}\n{c:,}" for n, c in zip(curves.SIDE_NAMES, counts, strict=True)])
        self.curve_plot.addItem(self._marker)
        self.matrix.show_counts(confusion, list(self.comparison.class_names.values()))
        self._curve = lines[self.models.value]
        self.balance.setEnabled(self._best is not None)
        self.slider.setValue(round(100 * self._evaluation.threshold))
        self._read()

    def _pick(self, click: Any) -> None:
        if curve := self._curve:
            point = self.curve_plot.getViewBox().mapSceneToView(click.scenePos())
            nearest = np.hypot(curve.recall - point.x(), curve.precision - point.y()).argmin()
            self.slider.setValue(round(100 * curve.thresholds[nearest]))

    def _read(self) -> None:
        threshold, curve = self.slider.value() / 100, self._curve
        self.save.setEnabled(threshold != self._evaluation.threshold)
        if not curve or threshold > curve.thresholds[-1]:
            self._marker.clear()
            self.reading.setText(f"At {threshold:.2f} it gives too few boxes to measure.")
            return
        at = curve.nearest(threshold)
        pen = pyqtgraph.mkPen(COLOURS[self.models.value], width=2)
        self._marker.setData([curve.recall[at]], [curve.precision[at]], pen=pen)
        self.reading.setText(
            f"At {threshold:.2f} it finds {curve.recall[at]:.0f}% of the objects, "
            f"and {curve.precision[at]:.0f}% of its boxes are right."
        )

    def _save(self) -> None:
        model, threshold = self._evaluation.model, self.slider.value() / 100
        keep_threshold(self.session.project, model, threshold)
        if model.card.id == self.session.model.card.id:
            self.session.set_min_score(threshold)
        else:
            self.page.comparer.refresh()
        self.page.status_changed.emit(f"{model.card.name} now suggests from a score of {threshold:.2f}")
