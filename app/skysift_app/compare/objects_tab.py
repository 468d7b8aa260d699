"""Crops of the objects that the models differ on, and of their false alarms."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QStackedWidget, QTabBar

from skysift.core.boxes import Occlusion
from skysift.evaluation.comparison import Comparison
from skysift.evaluation.findings import Findings, false_alarms_of, found_only_by, missed_by
from skysift_app.canvas.crop_cell import CropLook
from skysift_app.canvas.crop_grid import CropGrid
from skysift_app.compare.chooser import LETTERS
from skysift_app.compare.tab import Tab
from skysift_app.shell.widgets import STRETCH, Choices, EmptyState, column, row, text

if TYPE_CHECKING:
    from skysift_app.compare.page import ComparePage

SIZES = {"all": "Any size", "small": "Small", "medium": "Medium", "large": "Large"}
OCCLUSIONS = {
    None: "Any occlusion",
    Occlusion.NONE: "Not occluded",
    Occlusion.PARTIAL: "Partly occluded",
    Occlusion.HEAVY: "Heavily occluded",
    Occlusion.UNKNOWN: "Occlusion not marked",
}
FALSE_ALARMS = "False alarms"


def _kinds(comparison: Comparison) -> dict[str, Callable[[], Findings]]:
    pair = comparison.evaluations[:2]
    if len(pair) == 1:
        return {"Missed": partial(missed_by, *pair), FALSE_ALARMS: partial(false_alarms_of, *pair)}
    return {
        "Found only by A": partial(found_only_by, *pair),
        "Found only by B": partial(found_only_by, *reversed(pair)),
        "Missed by both": partial(missed_by, *pair),
    } | {f"{FALSE_ALARMS} of {LETTERS[place]}": partial(false_alarms_of, each) for place, each in enumerate(pair)}


class ObjectsTab(Tab):
    def __init__(self, page: ComparePage) -> None:
        super().__init__(page)
        self.kinds, self.grid, self._stack = QTabBar(), CropGrid(self.session), QStackedWidget()
        self.kinds.setDrawBase(False)
        self.classes, self.sizes = Choices("Class"), Choices("Size", SIZES)
        self.occlusions = Choices("Occlusion", OCCLUSIONS)
        for box in (self.classes, self.sizes, self.occlusions):
            box.currentIndexChanged.connect(lambda: self._gather())
        self._found: dict[str, Findings] = {}
        self._stack.addWidget(self.grid)
        self._stack.addWidget(EmptyState("check-circle-outline", "None here", "Try another kind, or a wider filter."))
        hint = text("Click an object to edit it. The figures follow, without detecting again.", "muted")
        filters = row(self.kinds, STRETCH, self.classes, self.sizes, self.occlusions, margin=6)
        self.setLayout(column(filters, self._stack, row(hint, margin=6), spacing=0, grow=self._stack))
        self.kinds.currentChanged.connect(lambda: self._show(0))
        self.grid.clicked.connect(self._open)
        self.grid.activated.connect(self._open)

    def present(self) -> None:
        self.classes.offer({None: "All classes", **self.comparison.class_names})
        self._gather(self.grid.screenful.start)

    def _gather(self, top: int = 0) -> None:
        def gathered(found: dict[str, Findings]) -> None:
            with QSignalBlocker(self.kinds):
                while self.kinds.count() > len(found):
                    self.kinds.removeTab(0)
                while self.kinds.count() < len(found):
                    self.kinds.addTab("")
                for place, (title, findings) in enumerate(found.items()):
                    self.kinds.setTabText(place, f"{title}  {len(findings.boxes):,}")
            self._found, self._patches = found, patches
            self._show(top)

        wanted = self.classes.value, self.sizes.value, self.occlusions.value
        kinds, patches = _kinds(self.comparison), self.comparison.truth.patches
        self.work_out(lambda: {title: find().where(*wanted) for title, find in kinds.items()}, gathered)

    def _show(self, top: int) -> None:
        title, findings = list(self._found.items())[self.kinds.currentIndex()]
        boxes, patches, classes = findings.boxes, self._patches, {known.id: known for known in self.session.classes}

        def look(row: int) -> CropLook:
            known, score, (width, height) = (
                classes.get(boxes.class_ids[row]),
                boxes.scores[row],
                boxes[[row]].sizes_px[0],
            )
            return CropLook(
                known.name if known else "",
                known.colour if known else CropLook().colour,
                dashed=title.startswith(FALSE_ALARMS),
                note=f"{score:.2f}" if score > 0 else "",
                tip=f"{patches[findings.patch_of[row]].image.name}\n{width:.0f} x {height:.0f} px",
            )

        self._image_ids, self._xyxy = np.array([patch.image.id for patch in patches])[findings.patch_of], boxes.xyxy
        self.grid.show_crops(self._image_ids, boxes.xyxy, look, top)
        self._stack.setCurrentIndex(not len(boxes))

    def _open(self, row: int) -> None:
        self.session.edit_at(int(self._image_ids[row]), self._xyxy[row])
