"""The verdict, what to bear in mind, and every figure."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QHeaderView, QScrollArea, QTableView

from skysift.evaluation import summary
from skysift.evaluation.comparison import Comparison, Difference, Outcome
from skysift_app.compare.tab import Tab
from skysift_app.shell import theme
from skysift_app.shell.widgets import STRETCH, button, column, frame, picture, row, text

if TYPE_CHECKING:
    from skysift_app.compare.page import ComparePage

LOOKS = {
    Outcome.BETTER: ("arrow-up-circle", "good"),
    Outcome.WORSE: ("arrow-down-circle", "bad"),
    Outcome.UNCLEAR: ("help-circle", "warning"),
}
ROW_HEIGHT = 24
Index = QModelIndex | QPersistentModelIndex


class _Cells(QAbstractTableModel):
    def __init__(self, table: summary.Table, parent: QTableView) -> None:
        super().__init__(parent)
        self._table = table

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self._table.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self._table.headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        shown = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._table.headings[section] if shown else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        cell = self._table.rows[index.row()][index.column()]
        if role == Qt.ItemDataRole.ForegroundRole and cell.tone:
            return QColor(asdict(theme.current())[cell.tone])
        return cell.text if role == Qt.ItemDataRole.DisplayRole else None


def _table_card(table: summary.Table) -> QFrame:
    view = QTableView()
    view.setModel(_Cells(table, view))
    view.setAccessibleName(table.title)
    view.setShowGrid(False)
    view.setWordWrap(False)
    view.setAlternatingRowColors(True)
    view.setTabKeyNavigation(False)
    view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    view.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    view.verticalHeader().hide()
    view.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
    header = view.horizontalHeader()
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
    header.setResizeContentsPrecision(40)
    header.resizeSections(QHeaderView.ResizeMode.ResizeToContents)
    for section in range(header.count()):
        header.resizeSection(section, header.sectionSize(section) + 18)
    header.setStretchLastSection(True)
    view.setFixedHeight(header.sizeHint().height() + ROW_HEIGHT * len(table.rows) + 14)
    return frame(column(text(table.title, "heading"), view, margin=12), "card")


def _describe(comparison: Comparison) -> tuple[list[summary.Note], list[summary.Table]]:
    tables = [*summary.figure_tables(comparison), summary.cost_table(comparison), summary.class_table(comparison)]
    return summary.notes(comparison), tables


class VerdictTab(Tab):
    def __init__(self, page: ComparePage) -> None:
        super().__init__(page)
        self._scroll = QScrollArea()
        self._scroll.setWidgetResizable(True)
        self.setLayout(column(self._scroll))

    def present(self) -> None:
        comparison = self.comparison
        self.work_out(lambda: _describe(comparison), lambda described: self._lay_out(*described))

    def _lay_out(self, notes: list[summary.Note], tables: list[summary.Table]) -> None:
        verdicts = [self._verdict(difference) for difference in self.comparison.differences]
        alone = [] if verdicts else [text("Choose a model B to get a verdict.", "title")]
        basis = text(summary.basis(self.comparison), wrap=True)
        remarks = column(basis, *(text(note.text, note.tone, wrap=True) for note in notes), spacing=3)
        head = frame(column(*verdicts, *alone, remarks, margin=14), "card")
        position = self._scroll.verticalScrollBar().value()
        self._scroll.setWidget(frame(column(head, *map(_table_card, tables), STRETCH, margin=12, spacing=12)))
        self._scroll.verticalScrollBar().setValue(position)

    def _verdict(self, difference: Difference) -> QFrame:
        sign = picture(theme.icon(*LOOKS[difference.outcome]), 36)
        words, model = text(difference.verdict, "title", wrap=True), difference.other.model
        use = button("Use this model", lambda: self.session.use_model(model), primary=True)
        use.clicked.connect(use.hide)
        offered = difference.outcome == Outcome.BETTER and model.card.id != self.session.model.card.id
        return frame(row(sign, words, *([use] if offered else []), spacing=12, grow=words))
