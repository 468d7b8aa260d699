"""Showing what label files hold, before anything is imported."""

import os
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QFileDialog, QWidget

from skysift.core.boxes import IGNORE
from skysift.core.progress import Progress
from skysift.core.wording import some
from skysift.formats.importing import Existing, apply_labels, known_images, worked_on
from skysift.formats.reading import LabelSet, read_labels
from skysift.formats.registry import FORMATS
from skysift.store.ground import Split
from skysift_app.exchange.class_table import ClassTable
from skysift_app.exchange.job_dialog import JobDialog, form
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import Choices, button, column, frame, row, text

SPLITS = {None: "As the files say", Split.TRAIN: "Training", Split.VALIDATION: "Validation"}
EXISTING = {
    Existing.KEEP: "Leave them as they are",
    Existing.ADD: "Add the boxes that they lack",
    Existing.REPLACE: "Replace their labels",
}


class ImportDialog(JobDialog):
    def __init__(self, session: Session, parent: QWidget, paths: Sequence[Path]) -> None:
        super().__init__(session, parent, "Import labels", "Import")
        self._path = Path(os.path.commonpath(paths))
        self._only = paths if len(paths) > 1 else ()
        self._found: LabelSet | None = None
        self._classes_file: Path | None = None
        self.facts, self.table = text(str(self._path), "muted", wrap=True), ClassTable()
        titles = {name: known.title for name, known in FORMATS.items()}
        self.format = Choices("Format", {None: "Recognise by itself", **titles})
        self.format.activated.connect(self._read)
        self.split, self.existing = Choices("Use for", SPLITS), Choices("Photos with labels", EXISTING)
        self.complete = QCheckBox("Every object in these photos is labelled: mark them done")
        self.complete.setChecked(True)
        names = button("Class names from a file…", self._choose_classes)
        self._form = form(
            ("Format", frame(row(self.format, names, grow=self.format))),
            ("Use for", self.split),
            ("Photos with labels", self.existing),
            ("", self.complete),
        )
        self._form.setRowVisible(self.existing, False)
        table = frame(column(self.table, margin=4), "card")
        self.choices.setLayout(column(self.facts, table, self._form, spacing=10, grow=table))
        self.resize(720, 660)
        self._read()

    def _choose_classes(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self, "Class names, one a line, or a data.yaml", str(self._path))[0]:
            self._classes_file = Path(chosen)
            self._read()

    def _read(self) -> None:
        project, format_name = self.session.project, self.format.value

        def read(progress: Progress) -> tuple[LabelSet, int, int]:
            known = [image.path for image in project.images.all()]
            found = read_labels(
                self._path, format_name, self._classes_file, only=self._only, project_images=known, progress=progress
            )
            ids = [record.id for record in known_images(project, found) if record]
            return found, len(found.images) - len(ids), len(worked_on(project).intersection(ids))

        self.headline.setText("Reading the labels…")
        self.table.setRowCount(0)
        self.show_notes([])
        self.run(read, lambda result: self._show(*result), lambda: self.headline.setText("These labels cannot be used"))

    def _show(self, found: LabelSet, new_photos: int, labelled_photos: int) -> None:
        self._found, counts = found, found.count_by_class()
        regions, splits = counts.pop(IGNORE, 0), [image.split for image in found.images]
        self.headline.setText(
            f"{some(counts.total(), 'label')} on {some(len(found.images), 'photo')}, in {found.format.title}"
        )
        facts = {
            f"{new_photos:,} new to the project": new_photos,
            f"{labelled_photos:,} already labelled or done": labelled_photos,
            f"{splits.count(Split.TRAIN):,} for training": Split.TRAIN in splits,
            f"{splits.count(Split.VALIDATION):,} for validation": Split.VALIDATION in splits,
            some(regions, "ignore region"): regions,
        }
        self.facts.setText(f"{self._path}\n{'  ·  '.join(words for words, shown in facts.items() if shown)}".strip())
        self.table.fill(found, [known.name for known in self.session.classes])
        self._form.setRowVisible(self.existing, bool(labelled_photos))
        self.show_notes(found.notes.lines(), "Nothing had to be converted, clipped or left out.")
        self.go.setFocus()

    def start(self) -> None:
        if not (found := self._found):
            return
        class_map, split, done = self.table.class_map(), self.split.value, self.complete.isChecked()
        existing, project = self.existing.value, self.session.project

        def apply(progress: Progress) -> None:
            result = apply_labels(
                project, found, class_map, split=split, existing=existing, mark_done=done, progress=progress
            )
            news = [f"{line}." for line in result.notes if line not in found.notes.lines()]
            progress.notice(" ".join([result.headline, *news]), good=bool(result.photos))

        self.commit(apply, lambda _: self.accept())
