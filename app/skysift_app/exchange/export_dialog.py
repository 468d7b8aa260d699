"""Choosing an export, and showing what it will hold."""

import itertools
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QSpinBox, QWidget

from skysift.core.progress import Progress
from skysift.evaluation.shared_ground import is_orthomosaic
from skysift.evaluation.validation_set import assign_splits
from skysift.formats.cuts import MIN_SLICE_PX, Photos, Slicing
from skysift.formats.exporting import Exported, ExportPlan, plan_export, write_export
from skysift.formats.registry import FORMATS
from skysift_app.exchange.job_dialog import JobDialog, form
from skysift_app.shell.files import offer_to_open
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, Choices, button, frame, row

PHOTOS = {Photos.LABELLED: "Done, and others that have boxes", Photos.DONE: "Only those done", Photos.ALL: "All"}


class ExportDialog(JobDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(session, parent, "Export labels", "Export")
        titles = {name: known.title + " (boxes on an orthomosaic)" * known.on_map for name, known in FORMATS.items()}
        self.format, self.photos = Choices("Format", titles), Choices("Photos", PHOTOS)
        self.format.setMaxVisibleItems(len(FORMATS))
        self.format.choose(session.project.setting("export/format", "coco"))
        self.suggestions = QCheckBox(f"Add unreviewed suggestions that score {session.min_score:.2f} or more")
        self.assign = QCheckBox("First set some done photos aside for validation, as Train does")
        self.sliced = QCheckBox("Cut into slices of")
        self.side = QSpinBox(minimum=MIN_SLICE_PX, maximum=8192, value=1024, singleStep=64, suffix=" px")
        self.overlap = QSpinBox(maximum=90, value=20, singleStep=5, prefix="overlapping by ", suffix=" %")
        self.out, self._place = QLineEdit(), session.project.folder.parent
        self.out.textEdited.connect(lambda: self.go.setEnabled(bool(self._planned and self.out.text().strip())))
        self.choices.setLayout(
            form(
                ("Format", self.format),
                ("Photos", self.photos),
                ("", self.suggestions),
                ("", self.assign),
                ("Large images", frame(row(self.sliced, self.side, self.overlap, STRETCH))),
                ("New folder", frame(row(self.out, button("Choose…", self._choose_place)))),
            )
        )
        self.format.currentIndexChanged.connect(self._change_format)
        self.photos.currentIndexChanged.connect(self._preview)
        if session.image and is_orthomosaic(session.image):  # in one piece, none of it can be set aside
            self.assign.toggled.connect(self.sliced.setChecked)
        for box in (self.suggestions, self.sliced):
            box.toggled.connect(self._preview)
        for spin in (self.side, self.overlap):
            spin.setKeyboardTracking(False)
            spin.valueChanged.connect(self._preview)
        self.resize(680, 0)
        self.format.setFocus()
        self._change_format()

    def _change_format(self) -> None:
        # Ultralytics cannot train without a validation set.
        self.assign.setChecked(self.format.value == "yolo")
        if not self.out.isModified():
            self._propose_folder()
        self._preview()

    def _choose_place(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Where to make the new folder", str(self._place)):
            self._place = Path(chosen)
            self._propose_folder()
            self.go.setEnabled(self._planned)

    def _propose_folder(self) -> None:
        name = f"{self.session.project.name} {self.format.value}"
        folders = (self._place / (f"{name} {count}" if count > 1 else name) for count in itertools.count(1))
        self.out.setText(str(next(folder for folder in folders if not folder.exists())))

    def _planner(self) -> partial[ExportPlan]:
        min_score = self.session.min_score if self.suggestions.isChecked() else None
        slicing = Slicing(self.side.value(), self.overlap.value() / 100) if self.sliced.isChecked() else None
        return partial(plan_export, self.session.project, self.format.value, min_score, self.photos.value, slicing)

    def _preview(self) -> None:
        def show(plan: ExportPlan | None = None) -> None:
            self._planned = bool(plan)
            self.headline.setText(plan.amount if plan else "Nothing to export")
            self.show_notes(plan.notes if plan else [], "Nothing is left out." if plan else "")

        for spin in (self.side, self.overlap):
            spin.setEnabled(self.sliced.isChecked())
        self._planned, plan = False, self._planner()
        self.run(lambda _: plan(), show, show)

    def start(self) -> None:
        project, plan, assign = self.session.project, self._planner(), self.assign.isChecked()
        out, format_name = self._place / Path(self.out.text().strip()).expanduser(), self.format.value

        def export(progress: Progress) -> Exported:
            if assign:
                assign_splits(project)
            project.set_setting("export/format", format_name)
            return write_export(plan(), out, progress=progress)

        def report(result: Exported) -> None:
            news = [f"{line}." for line in result.notes if line not in self.notes.text()]
            offer = offer_to_open("Open the folder", result.folder)
            self.session.tell(" ".join([f"{result.headline}.", *news]), "good", offer)
            self.accept()

        self.commit(export, report)
