"""The project's models: where each came from, and looking after them."""

import shutil
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QTreeWidgetItem

from skysift.evaluation.predictions import predictions_folder
from skysift.models.bundle import SUFFIX
from skysift.models.card import Model
from skysift_app.compare.class_map import ClassMap
from skysift_app.compare.tab import Tab
from skysift_app.shell import theme
from skysift_app.shell.files import ask_where, offer_to_open
from skysift_app.shell.tasks import Latest
from skysift_app.shell.widgets import STRETCH, button, column, frame, row, table, text

if TYPE_CHECKING:
    from skysift_app.compare.page import ComparePage

EXPORTS = {SUFFIX: "Bundle for another Skysift project", ".onnx": "ONNX for other programs"}
ID = Qt.ItemDataRole.UserRole
DETAILS_WIDTH = 400


class ModelsTab(Tab):
    needs_result = False

    def __init__(self, page: ComparePage) -> None:
        super().__init__(page)
        self._catalogue, self.class_map = self.session.project.models, ClassMap(self.session)
        self._models: dict[str, Model] = {}
        self._quantising = Latest()
        self.tree = table("Model", "Architecture", "Classes", "Parameters", "Made")
        self.tree.setAccessibleName("Models")
        self.tree.setItemsExpandable(False)
        self.tree.setStyleSheet("QTreeView::item { padding: 5px 10px 5px 2px }")
        self.use = button("Use this model", lambda: self.session.use_model(self.selected), "star-outline")
        self.rename_button = button("Rename…", self._ask_name, "pencil-outline")
        self.export_button = button("Export the model…", self._choose_export, "export-variant")
        self.delete_button = button("Delete…", self._confirm_delete, "trash-can-outline")
        self.quantise = button("Make a faster copy", self._quantise, "speedometer")
        self.quantise.setToolTip("Kept only if it is faster on this computer and as accurate on your photos")
        buttons = row(
            button("Add a model…", self._choose_file, "plus", primary=True),
            STRETCH,
            self.use,
            self.rename_button,
            self.export_button,
            self.delete_button,
        )
        self._name, self.facts, self._terms = (
            text(role="title", wrap=True),
            text(wrap=True),
            text("", "warning", wrap=True),
        )
        listing = frame(column(buttons, self.tree, margin=12), "card")
        details = frame(column(self._name, self.facts, self._terms, self.class_map, self.quantise, margin=12), "card")
        details.setFixedWidth(DETAILS_WIDTH)
        self.setLayout(row(listing, details, margin=12, spacing=12))
        self.tree.itemSelectionChanged.connect(self._describe)
        self.session.models_changed.connect(self._list)
        self.session.model_changed.connect(self._list)
        self._list()

    @property
    def selected(self) -> Model:
        item = self.tree.currentItem()
        return self._models.get(item.data(0, ID) if item else "", self.session.model)

    def _list(self, chosen_id: str = "") -> None:
        chosen_id, default_id = chosen_id or self.selected.card.id, self.session.model.card.id
        self._models, items = {model.card.id: model for model in self._catalogue.all()}, dict[str, QTreeWidgetItem]()
        self.tree.clear()
        for id_, model in self._models.items():
            card = model.card
            made = (card.created_at or "")[:10] if self._catalogue.owns(model) else "Bundled"
            name = f"{card.name}  (in use)" if id_ == default_id else card.name
            words = [name, card.architecture, str(len(card.classes)), f"{card.parameters / 1e6:.2f} M", made]
            items[id_] = QTreeWidgetItem(items.get(card.parent or "", self.tree.invisibleRootItem()), words)
            items[id_].setData(0, ID, id_)
            items[id_].setIcon(
                0, theme.icon("star", "accent") if id_ == default_id else theme.icon("cube-outline", "muted")
            )
        self.tree.expandAll()
        self.tree.setCurrentItem(items.get(chosen_id) or items[self.session.project.default_model.card.id])

    def _describe(self) -> None:
        model, owned = self.selected, self._catalogue.owns(self.selected)
        origin = self._catalogue.origin(model)
        facts = (
            f"{origin[0].upper()}{origin[1:]}.",
            model.card.trained_on and f"Trained on: {model.card.trained_on}",
            "" if model.trainable else "It detects, but cannot be trained further.",
        )
        self._name.setText(model.card.name)
        self.facts.setText("\n".join(filter(None, facts)))
        self._terms.setText(model.card.terms)
        self.class_map.show_card(model.card)
        self.use.setEnabled(model.card.id != self.session.model.card.id)
        self.quantise.setEnabled(model.trainable and not self._quantising.running)
        self.rename_button.setEnabled(owned)
        self.delete_button.setEnabled(owned)

    def _choose_file(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self, "Add a model", "", f"Models (*.pt *.onnx *{SUFFIX} *.zip)")[0]:
            self.add(Path(chosen))

    def add(self, path: Path) -> None:
        def added(model: Model) -> None:
            words = "The project already has this model, as {}." if model.card.id in self._models else "Added {}."
            self.session.models_changed.emit()
            self._list(model.card.id)
            self.session.tell(words.format(model.card.name), "good")

        def keep(model: Model) -> None:
            self.session.run("", lambda _: self._catalogue.add(model)).finished.connect(added)

        self.session.spawn("Adding a model", "skysift.models.intake:read_model", path).finished.connect(keep)

    def _choose_export(self) -> None:
        suggested = self.session.project.folder.parent / self.selected.card.name.replace("/", "-")
        ask_where(self, "Export the model", suggested, EXPORTS, self.export)

    def export(self, path: Path) -> None:
        model, function = self.selected, "skysift.models.sharing:export_model"
        task = self.session.spawn("Exporting", function, model, path, self.session.project.threshold(model))
        task.finished.connect(
            lambda file: self.session.tell(f"Wrote {file}", "good", offer_to_open("Open the folder", file.parent))
        )

    def _quantise(self) -> None:
        def report(verdict: str) -> None:
            if not (added := [model for model in self._catalogue.all() if model.card.id not in known]):
                return self.session.tell(verdict)
            copy = added[-1]
            project.carry_choices(original, copy)
            self.session.models_changed.emit()
            self._list(copy.card.id)
            self.session.tell(verdict, "good", ("Use it", partial(self.session.use_model, copy)))

        project, original = self.session.project, self.selected
        function, known = "skysift.detection.quantising:quantise_and_tell", set(self._models)
        task = self.session.spawn("Making a faster copy", function, project.folder, original)
        self._quantising.take(task).finished.connect(report)
        task.ended.connect(self._describe)
        self._describe()

    def _ask_name(self) -> None:
        model = self.selected
        name, agreed = QInputDialog.getText(self, "Rename the model", "Name", text=model.card.name)
        if agreed:
            renamed = self._catalogue.rename(model, name)
            if model.card.id == self.session.model.card.id:
                self.session.use_model(renamed)
            self.session.models_changed.emit()

    def _confirm_delete(self) -> None:
        model, buttons = self.selected, QMessageBox.StandardButton
        question = f"Delete {model.card.name} and its undecided suggestions? Labels stay. This cannot be undone."
        box = QMessageBox(QMessageBox.Icon.Warning, "Delete the model", question, buttons.Yes | buttons.Cancel, self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDefaultButton(buttons.Cancel)
        if box.exec() == buttons.Yes:
            self._delete(model)

    def _delete(self, model: Model) -> None:
        def forget(_: object) -> None:
            project.suggestions.forget(model_id=model.card.id)
            shutil.rmtree(predictions_folder(project, model), ignore_errors=True)

        project = self.session.project
        if model.card.id == self.session.model.card.id:
            self.session.use_model([*self._catalogue.lineage(model), self._catalogue.all()[0]][0])
        self._catalogue.delete(model)
        self.session.models_changed.emit()
        self.session.run("", forget)
