"""Writing the count as a map file or a report."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from skysift.core.progress import Progress
from skysift.formats.maps import MAP_FORMATS, write_count
from skysift_app.map.counter import Counter
from skysift_app.shell.files import ask_where, tell_written
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Task


class Exports:
    def __init__(self, session: Session, counter: Counter, parent: QWidget) -> None:
        self._session, self._counter, self._parent = session, counter, parent

    def choose_objects(self) -> None:
        self._choose("Export objects", [name for name in MAP_FORMATS if name != "report"])

    def choose_report(self) -> None:
        self._choose("Save the survey report", ["report"])

    def _choose(self, title: str, names: list[str]) -> None:
        project, kinds = self._session.project, {MAP_FORMATS[name].suffix: MAP_FORMATS[name].title for name in names}
        ask_where(self._parent, title, project.folder.with_name(project.name), kinds, self.write)

    def write(self, path: Path) -> Task:
        project, model, min_score = self._session.project, self._session.model, self._counter.min_score

        def job(progress: Progress) -> None:
            from skysift.geo.counting import count_objects  # slow to import

            count = count_objects(project, min_score, model=model, progress=progress)
            write_count(project, count, path, progress=progress)

        task = self._session.run("Exporting", job)
        task.finished.connect(lambda _: tell_written(self._session, path))
        return task
