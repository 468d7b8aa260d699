"""Keeping what is derived from an image's pixels up to date: its overviews and its suggestions."""

from functools import partial

from PySide6.QtCore import QObject

from skysift.core.progress import Progress
from skysift.imagery.reader import open_image
from skysift.imagery.source import Source
from skysift_app.shell.session import Session


def _build_overviews(source: Source, progress: Progress) -> None:
    with open_image(source) as reader:
        reader.build_overviews(progress)


class Preparation(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._image, self._building = session, session.image, set[Source]()
        session.tiles.overviews_wanted.connect(self._build)
        session.image_changed.connect(self._follow_bands)

    def _build(self, source: Source) -> None:
        if source not in self._building:
            self._building.add(source)
            task = self._session.run("Preparing the overview", partial(_build_overviews, source))
            task.finished.connect(lambda _: self._session.tiles.retry(source))
            task.ended.connect(lambda: self._building.discard(source))

    def _follow_bands(self) -> None:
        """Suggestions made from other bands are out of date, whether the choice was made or undone."""
        before, image = self._image, self._session.image
        self._image = image
        if before and image and before.id == image.id and before.source.bands != image.source.bands:
            self._session.project.suggestions.forget(image_ids=[image.id])
            self._session.detection.queue.show(image.id, again=True)
