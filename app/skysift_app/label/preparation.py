"""Keeping what is derived from an image's pixels up to date: its overviews and its suggestions."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject

from skysift.core.progress import Progress
from skysift.imagery.reader import open_image
from skysift.imagery.source import Source
from skysift.jobs.worker import Failed, Finished, Outcome
from skysift_app.canvas.image_view import ImageView
from skysift_app.shell.session import Session


def _build_overviews(source: Source, progress: Progress) -> None:
    with open_image(source) as reader:
        reader.build_overviews(progress)


class Preparation(QObject):
    def __init__(self, session: Session, view: ImageView) -> None:
        super().__init__(session)
        self._session, self._view, self._image, self._building = session, view, session.image, set[Source]()
        session.tiles.overviews_wanted.connect(self._build)
        session.image_changed.connect(self._follow_bands)

    def _build(self, source: Source) -> None:
        view = self._view
        if view.image and view.image.source == source and view.fitted:
            view.set_viewport(replace(view.viewport, zoom=1))  # full size needs no overview, so it can be shown now
        if source not in self._building:
            self._building.add(source)
            task = self._session.run("Preparing the overview", partial(_build_overviews, source))
            task.heard.connect(partial(self._hear, source, view.viewport.centre_px))

    def _hear(self, source: Source, centre_px: tuple[float, float], event: object) -> None:
        if not isinstance(event, Outcome):
            return
        self._building.discard(source)
        if isinstance(event, Finished):
            self._session.tiles.retry(source)
            view = self._view
            if (
                view.image
                and view.image.source == source
                and (view.viewport.centre_px, view.viewport.zoom) == (centre_px, 1)
            ):
                view.fit()
        elif not isinstance(event, Failed):
            offer = "Prepare it", partial(self._build, source)
            self._session.tell(f"{source.path.name} cannot be shown whole until it is prepared.", offer=offer)

    def _follow_bands(self) -> None:
        """Suggestions made from other bands are out of date, whether the choice was made or undone."""
        before, image = self._image, self._session.image
        self._image = image
        if before and image and before.id == image.id and before.source.bands != image.source.bands:
            self._session.project.suggestions.forget(image_ids=[image.id])
            self._session.detection.queue.show(image.id, again=True)
