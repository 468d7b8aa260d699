"""The Label page's side of the tools that save work."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from skysift.assist import sam_files
from skysift.core.errors import InputError
from skysift.models.card import Model
from skysift.store.review import search_scale
from skysift_app.label.assist_clicks import ClickClient
from skysift_app.label.assist_tool import ClickTool
from skysift_app.label.assist_tour import Tour
from skysift_app.label.edit_tool import Mode
from skysift_app.shell.assist_requests import CheckForMisses, FindSimilar
from skysift_app.shell.settings import settings
from skysift_app.shell.widgets import button, frame, row, text

if TYPE_CHECKING:
    from skysift_app.label.page import LabelPage

SWEPT_BELOW_ZOOM, SWEPT_AT_ZOOM = 0.35, 0.5
"""Of the size at which the model sees a photo. Below the first, misses cannot be seen, so the check sweeps it."""


class Assist(QObject):
    changed = Signal()

    def __init__(self, page: LabelPage) -> None:
        super().__init__(page)
        self._page, self._session = page, page.session
        self.client, self.tour, self.words = ClickClient(page.session), Tour(page.session), text(wrap=True)
        self.tool = ClickTool(page, self.client)
        self.strip = frame(row(self.words, button("Stop", self.stop), margin=5, grow=self.words), "banner")
        for command in page.commands.values():
            command.triggered.connect(self._yield_to_drawing)
        page.commands["box.escape"].triggered.connect(self.stop_clicking)
        page.editor.boxes_changed.connect(self.tool.refresh)
        page.editor.class_chosen.connect(self._class_chosen)
        self._session.image_changed.connect(self.tool.leave_photo)
        self._session.image_changed.connect(self._show)
        self._session.model_changed.connect(self.stop_clicking)
        self.client.failed.connect(self.stop_clicking)
        self.tour.changed.connect(self._show)
        self.tour.arrived.connect(self._arrive)
        self.tour.checked.connect(self.stop_clicking)
        page.sweep.changed.connect(self._show)
        self._show()

    @property
    def clicking(self) -> bool:
        return self._page.view.tool is self.tool

    @property
    def _with_sam(self) -> bool:
        return self.clicking and isinstance(self.client.network, Path)

    @property
    def advice(self) -> str:
        """For the line under the photo: a strip above it would move the object from under the pointer."""
        more = "SAM takes a few seconds on new ground." if self._with_sam else "Ctrl+click selects."
        return f"Click the middle of an object, or drag. {more}"

    def receive(self, request: object) -> None:
        if isinstance(request, CheckForMisses):
            self._start_clicking(self._session.model)
            self.tour.check(request.image_ids)

    def lead_on(self) -> bool:
        return self.tour.lead_on()

    def _arrive(self) -> None:
        session, view = self._session, self._page.view
        if self.tour.checking and (image := session.image) and not image.problem:
            scale = search_scale(session.project.database, image.id, session.model.card.id) or 1
            if view.viewport.fitted(image.bounds.xyxy).zoom < SWEPT_BELOW_ZOOM * scale:
                self._page.sweep.start(SWEPT_AT_ZOOM * scale)

    def stop(self) -> None:
        self.tour.stop()
        self.stop_clicking()

    def toggle_clicking(self) -> None:
        if self.clicking and not self._with_sam:
            self.stop_clicking()
        else:
            self._start_clicking(self._session.model)

    def _start_clicking(self, network: Model | Path) -> None:
        if self._page.editor.class_id is None:
            self._show()
            raise InputError("Add a class first, with the + button beside Classes.")
        self.client.use(network)
        self._page.tool.escape()
        self._page.view.tool = self.tool
        self._page.view.setFocus()
        self.tool.leave_photo()
        self._show()

    def stop_clicking(self) -> None:
        if self.clicking:
            self._page.view.tool, self.tool.guessing = self._page.tool, True
            if self._page.tool.mode is Mode.SELECT:
                self._page.view.unsetCursor()
            self._page.view.update()
        self._show()

    def _yield_to_drawing(self) -> None:
        if self._page.tool.mode is not Mode.SELECT:
            self.stop_clicking()

    def _class_chosen(self) -> None:
        self.tool.guessing = False
        self.tool.refresh()

    def toggle_sam(self) -> None:
        if self._with_sam:
            return self.stop_clicking()
        self._show()
        sam_files.check_installed()
        folders = Path(str(settings().value("sam", sam_files.download_folder()))), sam_files.download_folder()
        if folder := next(filter(sam_files.holds_sam, folders), None):
            self._start_clicking(folder)
        else:
            words = f"SAM 2.1 is not on this computer yet. It comes from Hugging Face ({sam_files.REPOSITORY})."
            self._session.tell(words, offer=(f"Download {sam_files.SIZE_MB} MB", self._download_sam))

    def _download_sam(self) -> None:
        self._session.spawn("Downloading SAM 2.1", "skysift.assist.sam_files:download").finished.connect(self.use_sam)

    def choose_sam_folder(self) -> None:
        sam_files.check_installed()
        if chosen := QFileDialog.getExistingDirectory(self._page, "Choose the folder that holds SAM 2.1"):
            self.use_sam(Path(chosen))

    def use_sam(self, folder: Path) -> None:
        if not sam_files.holds_sam(folder):
            raise InputError(f"{folder} does not hold SAM 2.1: it needs {' and '.join(sam_files.FILES)}.")
        settings().setValue("sam", str(folder))
        self._start_clicking(folder)

    def find_similar(self) -> None:
        """Several selected labels are the examples. Otherwise they are the newest of the selected or current class."""
        selected = self._page.editor.selected.objects
        class_id = int(selected.class_ids[0]) if len(selected) else self._page.editor.class_id
        label_ids = selected.ids[(selected.ids > 0) & (selected.class_ids == class_id)].tolist()
        if class_id is None:
            raise InputError("Add a class and draw a box round a few of its objects first.")
        self._session.page_wanted.emit("review", FindSimilar(class_id, label_ids if len(label_ids) > 1 else None))

    def _show(self) -> None:
        commands, parts = self._page.commands, [self.tour.words]
        for action_id, on in (("assist.click", self.clicking and not self._with_sam), ("assist.sam", self._with_sam)):
            commands[action_id].setCheckable(True)
            commands[action_id].setChecked(on)
        if self.tour.active:
            done, sweep = (commands[id_].shortcut().toString() for id_ in ("photo.done", "sweep.toggle"))
            swept = f"{done} marks this screen done, and {sweep} shows the photo whole."
            parts.append(swept if self._page.sweep.cells else f"{done} marks the photo done and goes on.")
        self.words.setText(" ".join(filter(None, parts)))
        self.strip.setVisible(self.tour.active)
        self.changed.emit()
