"""The strip for brightness, contrast, gamma and a raster's bands."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QSlider

from skysift.imagery.reader import RASTER_SUFFIXES
from skysift.store.images import ImageRecord
from skysift_app.canvas.tone import Tone
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, Choices, button, column, frame, row, text

SLIDER_END = 20
BandChoice = tuple[dict[int, str], tuple[int, ...]]


def _read_bands(image: ImageRecord, _: object) -> BandChoice:
    from skysift.imagery.raster import band_choice  # GDAL is slow to import

    return band_choice(image.source)


class Display(QFrame):
    tone_changed = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self._session = session
        self.sliders = {name: QSlider(Qt.Orientation.Horizontal) for name in ("Brightness", "Contrast", "Gamma")}
        self.bands = {name: Choices(name) for name in ("Red", "Green", "Blue")}
        self.reset = button("Reset", self._reset)
        tone = row()
        for name, slider in self.sliders.items():
            slider.setRange(-SLIDER_END, SLIDER_END)
            slider.valueChanged.connect(self._tone)
            tone.addLayout(row(text(name), slider))
        tone.addWidget(self.reset)
        for name, control in (self.sliders | self.bands).items():
            control.setAccessibleName(name)
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for box in self.bands.values():
            box.activated.connect(self._choose_bands)
        pairs = (row(text(name), box) for name, box in self.bands.items())
        self._band_row = frame(row(*pairs, text("Detection and training use these too", "muted"), STRETCH))
        self.setLayout(column(tone, self._band_row, margin=8, spacing=6))
        session.image_changed.connect(self._ask_bands)
        self._band_row.hide()
        self.hide()

    def toggle(self) -> None:
        self.setVisible(self.isHidden())
        self._ask_bands()

    def _tone(self) -> None:
        self.tone_changed.emit(Tone(*(slider.value() / SLIDER_END for slider in self.sliders.values())))

    def _reset(self) -> None:
        for slider in self.sliders.values():
            slider.setValue(0)

    def _ask_bands(self) -> None:
        image = self._session.image
        if self.isHidden() or not image or image.problem or image.path.suffix.lower() not in RASTER_SUFFIXES:
            self._band_row.hide()
        else:
            self._session.run("", partial(_read_bands, image)).finished.connect(partial(self._show_bands, image))

    def _show_bands(self, image: ImageRecord, choice: BandChoice) -> None:
        if image == self._session.image:
            names, shown = choice
            for box, chosen in zip(self.bands.values(), shown, strict=True):
                box.offer({number: f"Band {number} {name}".strip() for number, name in names.items()}, chosen)
            self._band_row.setVisible(len(names) > 1)

    def _choose_bands(self) -> None:
        if image := self._session.image:
            self._session.project.images.set_bands(image.id, [box.value for box in self.bands.values()])
