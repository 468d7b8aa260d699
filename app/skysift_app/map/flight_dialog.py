"""Editing a flight. It is imported once there is a count, when the engine's modules are already loaded."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtGui import QDoubleValidator
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from skysift.geo.flights import Flight, edit_flight, merge_flights, split_flight
from skysift.geo.poses import check_terrain
from skysift.store.survey import SurveyEdits
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, button, column, row, text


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
        self.first_photo, self.other = QComboBox(), QComboBox()
        self.first_photo.addItems([image.path.name for image in flight.images[1:]])
        self.other.addItems([other.name for other in others])
        self.split = button("Split", lambda: self._split(flight.image_ids[self.first_photo.currentIndex() + 1]))
        self.merge = button("Merge", lambda: self._merge(others[self.other.currentIndex()]))
        self.save = button("Save", self._save, primary=True)
        self.save.setDefault(True)
        numbers = self.height_m, self.heading_deg, self.take_off_m
        for number in numbers:
            number.textChanged.connect(lambda: self.save.setEnabled(all(each.usable for each in numbers)))
        form, photos = QFormLayout(), QFormLayout()
        form.addRow("Name", self.name)
        form.addRow("Height above ground, m", self.height_m)
        form.addRow("Heading, degrees from north", self.heading_deg)
        form.addRow("Terrain (GeoTIFF)", row(self.terrain, button("Choose…", self._choose_terrain)))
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
        self.setLayout(column(form, text("Its photos", "heading"), photos, advice, ends, margin=16, spacing=12))
        self.setMinimumWidth(520)

    def _apply(self, edit: Callable[[], None]) -> None:
        self._session.run("", lambda _: edit())
        self.accept()

    def _split(self, image_id: int) -> None:
        self._apply(lambda: split_flight(self._session.project, self._flight, image_id))

    def _merge(self, other: Flight) -> None:
        self._apply(lambda: merge_flights(self._session.project, [self._flight, other]))

    def _choose_terrain(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose a terrain", "", "Elevations (*.tif *.tiff)")[0]:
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
