"""What the Compare page asks of a tab."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from skysift_app.shell.tasks import Latest

if TYPE_CHECKING:
    from skysift.evaluation.comparison import Comparison
    from skysift_app.compare.page import ComparePage


class Tab(QWidget):
    """Only the tab on screen follows the comparison."""

    needs_result = True
    comparison: Comparison

    def __init__(self, page: ComparePage) -> None:
        super().__init__()
        self.page, self.session = page, page.session
        self._followed: Comparison | None = None
        self._work = Latest()

    def lay_out(self) -> Iterator[None]:
        """The rest of a tab that is too large to build in one turn of the event loop."""
        yield

    @property
    def busy(self) -> bool:
        return self._work.running

    def follow(self, comparison: Comparison | None) -> None:
        if comparison and comparison is not self._followed:
            self._followed = self.comparison = comparison
            self.present()

    def present(self) -> None:
        """Show `comparison`, which is new."""

    def work_out[T](self, job: Callable[[], T], then: Callable[[T], object]) -> None:
        """Run a job off the main thread. Only the latest one's result is used."""
        self._work.take(self.session.run("", lambda _: job())).finished.connect(then)
