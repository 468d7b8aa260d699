"""The new model against its parent."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from skysift.models.card import Model
from skysift.training.events import Result
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, button, column, row, text

FIGURES = {"mAP50": "mAP50", "mAP50_95": "mAP50-95", "AP_small": "AP_small", "occlusion_recall": "Occlusion recall"}


class OutcomePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.model: Model | None = None
        self.title, self.threshold = text("", "title"), text("", "muted")
        self.verdicts = {role: text("", role, wrap=True) for role in ("good", "warning", "muted")}
        self.use = button("Use this model", self._use, "check", primary=True)
        self.compare = button("Compare in full", self._compare, "scale-balance")
        grid = QGridLayout()
        grid.setHorizontalSpacing(28)
        self._names = text("", "heading"), text("", "muted")
        self.cells: dict[str, tuple[QLabel, QLabel, QLabel]] = {}
        for line, name in enumerate(self._names, 1):
            grid.addWidget(name, line, 0)
        for place, (key, title) in enumerate(FIGURES.items(), 1):
            self.cells[key] = text(title, "muted"), text("", "heading"), text("", "muted")
            for line, cell in enumerate(self.cells[key]):
                grid.addWidget(cell, line, place, Qt.AlignmentFlag.AlignRight)
        heading = row(self.title, STRETCH, self.compare, self.use)
        self.setLayout(column(heading, *self.verdicts.values(), row(grid, STRETCH), self.threshold, spacing=6))
        session.model_changed.connect(self._show_use)

    def show_result(self, model: Model, result: Result) -> None:
        self.model = model
        parent = next(iter(self._session.project.models.lineage(model)), None)
        self._pair = [each.card.id for each in (parent, model) if each]
        self.title.setText(f"{model.card.name} is ready")
        chosen = "muted" if result.gain is None else "warning" if result.worse else "good"
        for role, label in self.verdicts.items():
            label.setText(result.verdict)
            label.setVisible(role == chosen)
        sides = result.figures, result.parent_figures
        for label, name, figures in zip(
            self._names, (model.card.name, parent.card.name if parent else "Its parent"), sides, strict=True
        ):
            label.setText(name)
            label.setVisible(bool(figures))
        for key, cells in self.cells.items():
            for cell, figures in zip(cells[1:], sides, strict=True):
                cell.setText("" if (value := figures.get(key)) is None else f"{value:.1f}")
            for cell in cells:
                cell.setVisible(result.figures.get(key) is not None and bool(cell.text()))
        self.threshold.setText(f"Suggested score threshold: {result.threshold:.2f}")
        self.compare.setVisible(result.validated_share is not None)
        self._worse = result.worse
        self._show_use()

    def _show_use(self) -> None:
        if self.model:
            in_use = self.model.card.id == self._session.model.card.id
            self.use.setText("In use" if in_use else "Use it anyway" if self._worse else "Use this model")
            self.use.setEnabled(not in_use)

    def _use(self) -> None:
        if self.model:
            self._session.use_model(self.model)

    def _compare(self) -> None:
        self._session.page_wanted.emit("compare", self._pair)
