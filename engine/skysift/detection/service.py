"""The detection worker's side: a warm model that answers requests."""

from typing import cast

from skysift.core.errors import UnreadableImageError
from skysift.core.progress import Progress
from skysift.detection.detector import Detector
from skysift.detection.events import BackendChosen, Detected, Unreadable
from skysift.imagery.reader import open_image
from skysift.imagery.source import Source
from skysift.models.card import Model


def serve(model: Model, min_score: float, *, progress: Progress) -> None:
    detector = Detector(model)
    progress.emit(BackendChosen(detector.backend.name))
    while True:
        image_id, source = cast(tuple[int, Source], progress.inbox.get())
        try:
            with open_image(source) as reader:
                progress.emit(Detected(image_id, detector.detect(reader, min_score), model.card.pixel_scale))
        except UnreadableImageError as error:
            progress.emit(Unreadable(image_id, str(error)))
