"""What will be trained on, by class, and what stands in the way."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from skysift.core.wording import some
from skysift_app.shell.theme import swatch
from skysift_app.shell.widgets import RIGHT, column, table, text

if TYPE_CHECKING:
    from skysift.training.readiness import Readiness

ROWS_SHOWN, WARNINGS_SHOWN = 6, 4


class GroundPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.summary = text("Counting the labels…", "muted", wrap=True)
        self.obstacle, self.warnings = text("", "bad", wrap=True), text("", "warning", wrap=True)
        self.table = table("Boxes of", "Training", "Validation")
        for place in (1, 2):
            self.table.headerItem().setTextAlignment(place, RIGHT)
        self.table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        heading = text("What it will learn from", "heading")
        self.setLayout(column(heading, self.summary, self.table, self.obstacle, self.warnings, spacing=6))
        for widget in (self.table, self.obstacle, self.warnings):
            widget.hide()

    def show_readiness(self, ready: Readiness) -> None:
        held = f"other ground in {ready.validation_images:,} kept back to judge the result"
        if not ready.validation_images:
            held = "none kept back, so the result will not be validated"
        self.summary.setText(f"Finished ground in {some(ready.train_images, 'image')}, with {held}.")
        self.summary.setVisible(bool(ready.train_images))
        self.table.clear()
        for known in ready.classes:
            counts = ready.train_boxes[known.id], ready.validation_boxes[known.id]
            if any(counts):
                item = QTreeWidgetItem(self.table, [known.name, *(f"{count:,}" for count in counts)])
                item.setIcon(0, swatch(known.colour))
                for place in (1, 2):
                    item.setTextAlignment(place, RIGHT)
        rows = min(self.table.topLevelItemCount(), ROWS_SHOWN)
        self.table.setFixedHeight(self.table.header().sizeHint().height() + rows * self.table.sizeHintForRow(0) + 4)
        self.table.setVisible(bool(rows))
        warnings = [] if ready.obstacle and not ready.train_images else ready.warnings[::-1]  # gravest first
        more = [f"And {len(warnings) - WARNINGS_SHOWN} more like these."] * (len(warnings) > WARNINGS_SHOWN)
        for label, lines in (
            (self.obstacle, [ready.obstacle or ""]),
            (self.warnings, [f"• {warning}" for warning in warnings[:WARNINGS_SHOWN]] + more),
        ):
            label.setText("\n".join(lines))
            label.setVisible(bool(label.text()))
