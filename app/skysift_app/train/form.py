"""The operator's choices for a run."""

import html
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QWidget,
)

from skysift.models.architecture import BOX_LOSSES, SUPPRESSIONS, Architecture, bundled_architectures, load_architecture
from skysift.models.card import Model
from skysift.training.recipe import FROM_NOTHING, PRESETS, Settings
from skysift.training.runs import usual_start
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import Choices, button, column, row, text
from skysift_app.train.fold import Fold

TIMES = {"2 min": 2, "10 min": 10, "1 hour": 60, "Other": 0}
DEVICES = {"auto": "The fastest there is", "cpu": "CPU", "cuda": "NVIDIA GPU", "mps": "Apple GPU"}
RECIPES = {"standard": "Standard", "article": "The article's: SGD, up to 300 epochs"}
CANDIDATE_PX = 22
ITS_OWN = {"": "The architecture's own"}


def _describe(architecture: Architecture) -> str:
    size = f"{architecture.parameters_m} M parameters, {architecture.gflops} GFLOPs." * bool(architecture.gflops)
    return " ".join(filter(None, (architecture.purpose, architecture.cost, size)))


class RunForm(QWidget):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._models: dict[str, Model] = {}
        self._architectures: dict[str, Architecture] = {}
        self._start_is_chosen = False
        self.times, self.minutes = QButtonGroup(self), QDoubleSpinBox(minimum=0.1, maximum=10_000, decimals=1, value=30)
        self.minutes.setSuffix(" minutes")
        for title, minutes in TIMES.items():
            choice = button(title, self._refresh)
            choice.setCheckable(True)
            choice.setChecked(minutes == Settings().minutes)
            self.times.addButton(choice, minutes)
        self.start, self.architecture = Choices("Starting from", narrow=True), Choices("Architecture", narrow=True)
        self.several = QCheckBox("Try several, and compare them")
        self.candidates, self.terms, self.about = (
            QListWidget(),
            text("", "muted", wrap=True),
            text("", "muted", wrap=True),
        )
        self.candidates.setFixedHeight(8 * CANDIDATE_PX + 4)
        self.model_file = button("File…", self._choose_model)
        self.model_file.setToolTip("Start from a YOLO11 .pt file of your own")
        self.setLayout(
            column(
                text("For how long", "heading"),
                row(*self.times.buttons(), spacing=4),
                self.minutes,
                text("Starting from", "heading"),
                row(self.start, self.model_file, grow=self.start),
                self.terms,
                text("Architecture", "heading"),
                self.architecture,
                self.candidates,
                self.about,
                self.several,
                self._expert(),
            )
        )
        self.start.currentIndexChanged.connect(self._refresh)
        self.start.activated.connect(lambda: self._choose_start(self.start.value))
        self.architecture.currentIndexChanged.connect(self._follow_architecture)
        self.candidates.currentItemChanged.connect(self._refresh)
        self.candidates.itemChanged.connect(self._refresh)
        self.several.toggled.connect(self._refresh)
        self.minutes.valueChanged.connect(self._refresh)
        session.models_changed.connect(self._list_models)
        session.model_changed.connect(lambda: self._list_models(usual_start(session.project).card.id))
        self._list_models(usual_start(session.project).card.id)
        self._list_architectures({})
        loading = session.run("", lambda _: {name: load_architecture(name) for name in bundled_architectures()})
        loading.finished.connect(self._list_architectures)

    def _expert(self) -> Fold:
        self.name, self.seed = QLineEdit(placeholderText="Chosen for you"), QSpinBox(maximum=2**31 - 1)
        self.box_loss = Choices("Box loss", ITS_OWN | BOX_LOSSES, narrow=True)
        self.suppression = Choices("Suppression", ITS_OWN | SUPPRESSIONS, narrow=True)
        self.recipe, self.device = Choices("Recipe", RECIPES, narrow=True), Choices("Device", DEVICES, narrow=True)
        self.articles = QCheckBox("Offer the articles' own networks (need a GPU)")
        self.articles.toggled.connect(lambda: self._list_architectures({}))
        fields = QFormLayout()
        for title, field in {
            "Name": self.name,
            "Box loss": self.box_loss,
            "Suppression": self.suppression,
            "Recipe": self.recipe,
            "Device": self.device,
            "Seed": self.seed,
        }.items():
            fields.addRow(title, field)
        self.architecture_file = button("Use an architecture file…", self._choose_architecture)
        self.expert = Fold("Expert", column(self.articles, self.architecture_file, fields))
        return self.expert

    def settings(self) -> list[Settings]:
        """One for each run that is asked for."""
        common = Settings(
            minutes=self.times.checkedId() or self.minutes.value(),
            seed=self.seed.value(),
            box_loss=self.box_loss.value or None,
            suppression=self.suppression.value or None,
            device=self.device.value,
            recipe=PRESETS[self.recipe.value],
        )
        if self.several.isChecked():
            return [common.model_copy(update={"architecture": key}) for key in self._ticked()]
        own = {"name": self.name.text().strip() or None, "architecture": self.architecture.value or None}
        return [common.model_copy(update=own | {"start": self.start.value})]

    def _choose_model(self) -> None:
        def keep(model: Model) -> None:
            # Asking for its architecture refuses a model that cannot be trained.
            adding = self._session.run("", lambda _: model.architecture and self._session.project.models.add(model))
            adding.finished.connect(self._session.models_changed)
            adding.finished.connect(lambda added: self._choose_start(added.card.id))

        if path := QFileDialog.getOpenFileName(self, "Start from a model", filter="YOLO11 weights (*.pt)")[0]:
            reading = self._session.spawn("Reading the model", "skysift.models.intake:read_model", Path(path))
            reading.finished.connect(keep)

    def _choose_start(self, model_id: str) -> None:
        self._start_is_chosen = True
        self.start.choose(model_id)

    def _choose_architecture(self) -> None:
        def offer(architecture: Architecture) -> None:
            self._list_architectures({path: architecture.model_copy(update={"expert": False})})
            self.several.setChecked(False)
            self.architecture.choose(path)

        if path := QFileDialog.getOpenFileName(self, "Use an architecture", filter="YAML (*.yaml *.yml)")[0]:
            self._session.run("", lambda _: load_architecture(Path(path))).finished.connect(offer)

    def _ticked(self) -> list[str]:
        items = map(self.candidates.item, range(self.candidates.count()))
        return [item.data(Qt.ItemDataRole.UserRole) for item in items if item.checkState() == Qt.CheckState.Checked]

    def _list_models(self, chosen: str | None = None) -> None:
        self._models = {model.card.id: model for model in self._session.project.models.all() if model.trainable}
        names = {id_: model.card.name for id_, model in self._models.items()}
        self.start.offer(names | {FROM_NOTHING: "Nothing (needs thousands of photos)"}, chosen or self.start.value)
        self._refresh()

    def _list_architectures(self, more: dict[str, Architecture]) -> None:
        self._architectures |= more
        offered = {key: a.name for key, a in self._architectures.items() if not a.expert or self.articles.isChecked()}
        self.architecture.offer({"": "The same as the starting model"} | offered)
        ticked = self._ticked()
        self.candidates.clear()
        for key, name in offered.items():
            item = QListWidgetItem(name)
            item.setSizeHint(QSize(0, CANDIDATE_PX))
            item.setToolTip(html.escape(_describe(self._architectures[key])))
            item.setData(Qt.ItemDataRole.UserRole, key)
            item.setCheckState(Qt.CheckState.Checked if key in ticked else Qt.CheckState.Unchecked)
            self.candidates.addItem(item)
        self._refresh()

    def _follow_architecture(self) -> None:
        chosen = self._architectures.get(self.architecture.value)
        start = (chosen.starts_from or FROM_NOTHING) if chosen else usual_start(self._session.project).card.id
        if start == FROM_NOTHING or not self._start_is_chosen:
            self._start_is_chosen = False
            self.start.choose(start)
        self._refresh()

    def _refresh(self) -> None:
        several, current = self.several.isChecked(), self.candidates.currentItem()
        self.minutes.setVisible(not self.times.checkedId())
        self.candidates.setVisible(several)
        self.architecture.setVisible(not several)
        for field in (self.start, self.name):
            field.setEnabled(not several)
        starts = [self._architectures[key].starts_from for key in self._ticked()] if several else [self.start.value]
        terms = " ".join({self._models[start].card.terms for start in starts if start in self._models}).strip()
        lead = "Each starts from the bundled model that fits it. " * several
        self.terms.setText(
            lead + (f"The new model inherits these terms: {terms}" if terms else "It inherits no terms." * bool(starts))
        )
        key = current and current.data(Qt.ItemDataRole.UserRole) if several else self.architecture.value
        if not key and not several and (parent := self._models.get(self.start.value)):
            key = parent.card.architecture
        self.about.setText(_describe(self._architectures[key]) if key in self._architectures else "")
        self.about.setVisible(bool(self.about.text()))
        self.changed.emit()
