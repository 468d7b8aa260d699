"""The selected object, with every sighting of it."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QFrame, QWidget

from skysift.core.arrays import Ints
from skysift.core.wording import some
from skysift.geo import wording
from skysift_app.canvas.crop_cell import CropLook
from skysift_app.canvas.crop_grid import CropGrid
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, column, row, text

if TYPE_CHECKING:
    from skysift_app.map.scene import Scene

CROP_SIDE = 104


def _details(scene: Scene, index: int) -> str:
    objects = scene.counted.objects
    words = [scene.counted.sightings.located.basis[objects.best[index]].value]
    if np.isfinite(objects.error_m[index]):
        place, radius = wording.coordinates(objects.lonlat[index].tolist()), wording.radius(objects.error_m[index])
        words[0] = f"{place} {radius} from {words[0]}"
    if np.isfinite(objects.size_m[index, 0]):
        words.append("{:.1f} by {:.1f} m".format(*objects.size_m[index]))
    words.append("labelled" if objects.reviewed[index] else "unreviewed")
    if objects.may_have_moved[index]:
        words.append(f"may have moved: missing from {some(objects.missed_in[index], 'photo')} of its spot")
    if objects.less_sure[index]:
        words.append("less sure: its photos could not be registered")
    return "  ·  ".join(words)


class Inspector(QFrame):
    def __init__(self, session: Session, *buttons: QWidget) -> None:
        super().__init__()
        self._session, self.grid = session, CropGrid(session, CROP_SIDE)
        self.title, self.details = text("", "heading"), text("", "muted", wrap=True)
        self._scene: Scene | None = None
        self.rows: Ints = np.empty(0, int)
        """The sightings in the grid."""
        self.setProperty("role", "panel")
        self.grid.setFixedHeight(CROP_SIDE + 36)
        self.grid.activated.connect(lambda _: self.open_in_editor())
        words = column(row(self.title, STRETCH, *buttons, spacing=2), self.details, margin=8, spacing=0)
        self.setLayout(column(words, self.grid, spacing=0))
        self.hide()

    def show_objects(self, scene: Scene | None, indices: list[int]) -> None:
        self._scene = scene
        self.setVisible(bool(indices))
        if not (scene and indices):
            self.rows = np.empty(0, int)
            return
        counted, before = scene.counted, self.rows
        sightings, objects = counted.sightings, counted.objects
        self.rows = rows = np.concatenate([counted.rows_of(index) for index in indices])
        names = " and ".join(f"{scene.count.classes[objects.class_ids[i]].name} {i + 1}" for i in indices[:3])
        self.title.setText(f"{names}{' and others' * (len(indices) > 3)}, {some(len(rows), 'sighting')}")
        self.details.setText(
            _details(scene, indices[0]) if len(indices) == 1 else "If these are one object, join them."
        )

        def look(place: int) -> CropLook:
            at = rows[place]
            known, image = (
                scene.count.classes[sightings.boxes.class_ids[at]],
                counted.flight.images[sightings.places[at]],
            )
            score, is_label = f"{sightings.boxes.scores[at]:.2f}", bool(sightings.is_label[at])
            return CropLook(
                image.path.stem,
                known.colour,
                not is_label,
                "" if is_label else score,
                tip=f"{known.name} in {image.name}",
            )

        picked = self.grid.selected if np.array_equal(before, rows) else rows[:0]
        self.grid.show_crops(sightings.image_ids[rows], sightings.boxes.xyxy[rows], look)
        self.grid.select(picked)

    @property
    def picked(self) -> Ints:
        return self.rows[self.grid.selected] if len(self.rows) else self.rows

    def open_in_editor(self) -> None:
        """Open the picked sighting, or else the clearest."""
        if self._scene and len(self.rows):
            sightings = self._scene.counted.sightings
            at = self.picked[0] if len(self.picked) else self.rows[sightings.weights[self.rows].argmax()]
            self._session.edit_at(int(sightings.image_ids[at]), sightings.boxes.xyxy[at])
