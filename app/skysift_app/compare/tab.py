"""What the Compare page asks of a tab, and the widgets that tabs share."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from PySide6.QtWidgets import QComboBox, QWidget

from skysift_app.shell.tasks import Task

if TYPE_CHECKING:
    from skysift.evaluation.comparison import Comparison
    from skysift_app.compare.page import ComparePage

T = TypeVar("T")


class Tab(QWidget):
    """Only the tab on screen follows the comparison."""

    needs_result = True
    comparison: "Comparison"

    def __init__(self, page: "ComparePage") -> None:
        super().__init__()
        self.page, self.session = page, page.session
        self._followed: Comparison | None = None
        self._task: Task | None = None

    @property
    def busy(self) -> bool:
        return bool(self._task and self._task.running)

    def follow(self, comparison: "Comparison | None") -> None:
        if comparison and comparison is not self._followed:
            self._followed = self.comparison = comparison
            self.present()

    def present(self) -> None:
        """Show `comparison`, which is new."""

    def work_out(self, job: Callable[[], T], then: Callable[[T], object]) -> None:
        """Run a job off the main thread. Only the latest one's result is used."""

        def finished(result: Any) -> None:
            if task is self._task:
                then(result)

        task = self._task = self.session.run("", lambda _: job())
        task.finished.connect(finished)


class Choices(QComboBox):
    """A combo box of values, which keeps its choice when they are replaced."""

    def __init__(self, name: str, on_choice: Callable[[], object], values: Mapping[str, object] | None = None) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._values: list[Any] = []
        self.offer(values or {})
        self.currentIndexChanged.connect(lambda: on_choice())

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()]

    def offer(self, values: Mapping[str, object]) -> None:
        chosen = self.currentText()
        self.blockSignals(True)
        self.clear()
        self.addItems(list(values))
        self._values = list(values.values())
        self.setCurrentIndex(max(self.findText(chosen), 0))
        self.blockSignals(False)
