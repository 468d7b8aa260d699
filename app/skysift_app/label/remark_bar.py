"""The flag and the note of the selected object or of the photo, and their marks on the view."""

from dataclasses import replace

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QToolButton, QWidget

from skysift.store.remarks import Remark, Remarks
from skysift_app.canvas.viewport import Viewport
from skysift_app.label.editor import Editor
from skysift_app.label.line_edit import LineEdit
from skysift_app.shell import theme
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import row

MARK = 16


class RemarkBar(QWidget):
    changed = Signal()

    def __init__(self, session: Session, editor: Editor) -> None:
        super().__init__()
        self._session, self._editor, self._store = session, editor, Remarks(session.project.database)
        self.flag, self.note = QToolButton(), LineEdit(session, "Note")
        self.all: list[Remark] = []
        self.shown: Remark | None = None
        self.flag.setCheckable(True)
        self.flag.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.flag.setToolTip("Flag for a second look")
        self.flag.clicked.connect(self.toggle_flag)
        self.note.left.connect(self._save_note)
        self.setLayout(row(self.flag, self.note, spacing=4))
        session.changed.connect(lambda change: self._load() if "remarks" in change.tables else None)
        editor.boxes_changed.connect(self._load)
        editor.selection_changed.connect(self._follow_selection)
        self._load()

    def _load(self) -> None:
        self.all = self._store.on(self._session.image.id) if self._session.image else []
        self._follow_selection()
        self.changed.emit()

    def _follow_selection(self) -> None:
        image, boxes = self._session.image, self._editor.selected
        if not image or len(boxes) > 1:
            self.display(None)
        elif len(boxes):
            blank = Remark(image.id, max(int(boxes.ids[0]), 0) or None, boxes.xyxy[0].tolist())
            self.display(next((remark for remark in self.all if len(remark.find_in(boxes))), blank))
        else:
            self.display(next((remark for remark in self.all if not remark.place), Remark(image.id)))

    def display(self, remark: Remark | None) -> None:
        if remark == self.shown and remark:
            return  # a note may be half typed
        if self._save_note():
            return
        self.shown, flagged = remark, bool(remark and remark.flagged)
        self.setEnabled(remark is not None)
        self.flag.setChecked(flagged)
        self.flag.setIcon(theme.icon("flag", "bad") if flagged else theme.icon("flag-outline"))
        self.note.setText(remark.note if remark else "")
        self.note.setCursorPosition(0)

    def _save(self, **changes: bool | str) -> None:
        if self.shown and not self._session.closed:
            self.note.setModified(False)
            self._store.save(replace(self.shown, note=self.note.text().strip(), **changes))  # type: ignore[arg-type]
            self._load()

    def _save_note(self) -> bool:
        if typed := self.note.isModified():
            self._save()
        return typed

    def toggle_flag(self) -> None:
        self._save(flagged=not (self.shown and self.shown.flagged))

    def write_note(self) -> None:
        self.note.setFocus()
        self.note.end(False)

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        for remark in self.all:
            if remark.place:
                _, top, right, _ = viewport.to_screen(remark.place).round().astype(int).tolist()
                mark = QRect(right + 3, top - MARK - 3, MARK, MARK)
                painter.fillRect(mark, QColor(theme.current().panel))
                icon = theme.icon("flag", "bad") if remark.flagged else theme.icon("text")
                icon.paint(painter, mark.adjusted(1, 1, -1, -1))
