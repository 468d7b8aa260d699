"""The model, the score, the classes and the selected box."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QFrame, QSlider, QWidget

from skysift.core.boxes import Occlusion
from skysift.store.suggestions import STORED_MIN_SCORE
from skysift_app.canvas.inset import LARGEST, MARGIN
from skysift_app.label.class_list import ClassList
from skysift_app.label.editor import Editor
from skysift_app.label.remark_bar import RemarkBar
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, Choices, column, frame, row, text


class SidePanel(QFrame):
    def __init__(self, session: Session, editor: Editor) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self._session, self._editor = session, editor
        self.model, self.slider = Choices("Model", narrow=True), QSlider(Qt.Orientation.Horizontal)
        self.occlusion = Choices("Occlusion", {level: f"Occlusion: {level.name.lower()}" for level in Occlusion})
        self._score, self._title, self._details = text(), text("", "heading", wrap=True), text("", "muted", wrap=True)
        self.classes, self.remarks = ClassList(session, editor), RemarkBar(session, editor)
        self.slider.setAccessibleName("Lowest score")
        for control in (self.model, self.occlusion, self.slider):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.model.activated.connect(lambda: session.use_model(session.project.models.find(self.model.value)))
        self.slider.setRange(round(100 * STORED_MIN_SCORE), 99)
        self.slider.valueChanged.connect(self._slide)
        self.slider.sliderReleased.connect(self._slide)
        self.occlusion.activated.connect(lambda: editor.set_occlusion(self.occlusion.value))
        score = row(text("Show scores from", "muted"), STRETCH, self._score)
        self.dock = QWidget()
        self.dock.setFixedSize(*(side + 2 * MARGIN for side in LARGEST))
        self._card = frame(
            column(self._title, self._details, self.occlusion, self.remarks, margin=10, spacing=6), "card"
        )
        self.setLayout(
            column(
                text("Model", "heading"),
                self.model,
                score,
                self.slider,
                self.classes,
                self.dock,
                self._card,
                margin=10,
                grow=self.classes,
            )
        )
        session.models_changed.connect(self._show_model)
        session.threshold_changed.connect(self._show_score)
        session.model_changed.connect(self._show_model)
        editor.selection_changed.connect(self._show_selection)
        self._show_model()
        self._show_score()
        self._show_selection()

    def _slide(self) -> None:
        self._session.set_min_score(self.slider.value() / 100, keep=not self.slider.isSliderDown())

    def step_score(self, step: int) -> None:
        self.slider.setValue(self.slider.value() + step)

    def _show_model(self) -> None:
        names = {model.card.id: model.card.name for model in self._session.project.models.all()}
        self.model.offer(names, self._session.model.card.id)

    def _show_score(self) -> None:
        self._score.setText(f"{self._session.min_score:.2f}")
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(100 * self._session.min_score))

    def _show_selection(self) -> None:
        boxes, session = self._editor.selected, self._session
        self._card.setVisible(session.image is not None)
        self.occlusion.setVisible(len(boxes.objects) > 0)
        if not len(boxes):
            self._title.setText("This photo")
            size = session.image.bounds if session.image else None
            self._details.setText(f"{size.width:,} x {size.height:,} px" if size and size.area else "")
            return
        self.occlusion.choose(Occlusion(boxes.occlusion[0]))
        if len(boxes) > 1:
            self._title.setText(f"{len(boxes):,} boxes")
            self._details.setText(f"{np.count_nonzero(boxes.ids < 0):,} of them are suggestions")
            return
        name = next((known.name for known in session.classes if known.id == boxes.class_ids[0]), "Ignore region")
        details = "{:.0f} x {:.0f} px".format(*boxes.sizes_px[0])
        if boxes.ids[0] < 0:
            scores = session.project.suggestions.class_scores(-int(boxes.ids[0]))
            others = sorted(zip(scores, session.model.card.classes, strict=False), reverse=True)[1:3]
            name = f"{name}? {boxes.scores[0]:.2f}"
            details += "".join(f"\nor {other} {score:.2f}" for score, other in others if score >= STORED_MIN_SCORE)
        self._title.setText(name)
        self._details.setText(details)
