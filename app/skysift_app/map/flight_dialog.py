"""Editing a flight. It is imported once there is a count, when the engine's modules are already loaded."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtGui import QDoubleValidator
from PySide6.QtWidgets import QCheckBox, QDialog, QFileDialog, QFormLayout, QLineEdit, QWidget

from skysift.geo.flights import Flight, edit_flight, merge_flights, split_flight
from skysift.geo.poses import check_terrain
from skysift.jobs.worker import Failed
from skysift.store.survey import SurveyEdits
from skysift_app.shell.files import file_filter
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, Choices, button, column, row, text


class OptionalNumber(QLineEdit):
    """Empty stands for "not set"."""

    def __init__(self, value: float | None, low: float, high: float, unset: str) -> None:
        super().__init__(placeholderText=unset)
        self.setValidator(QDoubleValidator(low, high, 2, self))
        self.setText("" if value is None else self.locale().toString(float(value)))

    @property
    def usable(self) -> bool:
        return not self.text() or self.hasAcceptableInput()

    @property
    def number(self) -> float | None:
        return self.locale().toDouble(self.text())[0] if self.text() else None


class FlightDialog(QDialog):
    def __init__(self, session: Session, flight: Flight, others: list[Flight], parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._flight, settings, project = session, flight, flight.settings, session.project
        self.setWindowTitle("Edit flight")
        self.name, self.terrain = (
            QLineEdit(settings.name),
            QLineEdit(settings.terrain or "", placeholderText="Level ground"),
        )
        self.height_m = OptionalNumber(settings.height_m, 1, 10_000, "From the photos")
        self.heading_deg = OptionalNumber(settings.heading_deg, -180, 360, "From the photos")
        self.take_off_m = OptionalNumber(settings.take_off_m, -500, 9000, "The ground under the first photo")
        self.mend = QCheckBox("Mend tags that the overlapping photos show to be wrong")
        self.mend.setChecked(settings.mend_tags)
        names = {image.id: image.name.rpartition("/")[2] for image in flight.images[1:]}
        self.first_photo = Choices("First photo of a new flight", names, narrow=True)
        self.other = Choices("Flight to merge with", dict(enumerate(other.name for other in others)), narrow=True)
        self.split = button(
            "Split", lambda: self._apply(partial(split_flight, project, flight, self.first_photo.value))
        )
        self.merge = button(
            "Merge", lambda: self._apply(partial(merge_flights, project, [flight, others[self.other.value]]))
        )
        self.terrain_file, self.problem = button("Choose…", self._choose_terrain), text("", "bad", wrap=True)
        self.save = button("Save", self._save, primary=True)
        self.save.setDefault(True)
        numbers = self.height_m, self.heading_deg, self.take_off_m
        for number in numbers:
            number.textChanged.connect(lambda: self.save.setEnabled(all(each.usable for each in numbers)))
        form, photos = QFormLayout(), QFormLayout()
        form.addRow("Name", self.name)
        form.addRow("Height above ground, m", self.height_m)
        form.addRow("Heading, degrees from north", self.heading_deg)
        form.addRow("Terrain (GeoTIFF)", row(self.terrain, self.terrain_file))
        form.addRow("Elevation of take-off, m", self.take_off_m)
        form.addRow(self.mend)
        for words, choice, act in (
            ("A new flight starts at", self.first_photo, self.split),
            ("Count as one with", self.other, self.merge),
        ):
            photos.addRow(words, row(choice, act, grow=choice))
            choice.setEnabled(choice.count() > 0)
            act.setEnabled(choice.count() > 0)
        reset = button("Reset all flights", lambda: self._apply(SurveyEdits(project.database).forget_flights))
        advice = text("Merge flights that cover one area between them, as after a long break.", "muted", wrap=True)
        ends = row(reset, STRETCH, button("Cancel", self.reject), self.save)
        self.setLayout(
            column(form, text("Its photos", "heading"), photos, advice, self.problem, ends, margin=16, spacing=12)
        )
        self.setMinimumWidth(520)
        self.problem.hide()

    def _apply(self, edit: Callable[[], None]) -> None:
        """If the edit is refused, the dialog stays, with all that was typed."""
        self.setEnabled(False)
        task = self._session.run("", lambda _: edit())
        task.explains_itself = True
        task.finished.connect(self.accept)
        task.failed.connect(self._refuse)

    def _refuse(self, failure: Failed) -> None:
        self.setEnabled(True)
        self.problem.setText(failure.message)
        self.problem.show()
        self.terrain.setFocus()
        self.adjustSize()

    def _choose_terrain(self) -> None:
        kinds = file_filter("Elevations", (".tif", ".tiff"))
        if path := QFileDialog.getOpenFileName(self, "Choose a terrain", self.terrain.text(), kinds)[0]:
            self.terrain.setText(path)

    def _save(self) -> None:
        settings = replace(
            self._flight.settings,
            name=self.name.text().strip() or self._flight.name,
            height_m=self.height_m.number,
            heading_deg=self.heading_deg.number,
            terrain=self.terrain.text().strip() or None,
            take_off_m=self.take_off_m.number,
            mend_tags=self.mend.isChecked(),
        )

        def save() -> None:
            check_terrain(Flight(settings, self._flight.images))
            edit_flight(self._session.project, self._flight, settings)

        self._apply(save)
