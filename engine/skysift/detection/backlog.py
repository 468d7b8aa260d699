"""What a model has yet to search in a project, and keeping its answers. Nothing here imports a runtime."""

from skysift.core.progress import Progress
from skysift.detection.events import Answer, Detected, Request
from skysift.detection.scale import AutoScale
from skysift.models.card import Model
from skysift.store.classes import UNMAPPED
from skysift.store.images import ImageRecord
from skysift.store.project import Project
from skysift.store.suggestions import STORED_MIN_SCORE, Search


def auto_scale(project: Project, model: Model) -> AutoScale:
    """The rule for the classes that the project takes from this model."""
    return AutoScale.of(model.card, project.classes.map_for(model.card) != UNMAPPED)


class Backlog:
    """With no `scale`, an image is searched at the automatic one, and an earlier search at a larger one will do."""

    def __init__(
        self, project: Project, model: Model, min_score: float = STORED_MIN_SCORE, scale: float | None = None
    ) -> None:
        self._project, self._model, self._scale = project, model, scale
        self.min_score = min(min_score, STORED_MIN_SCORE)
        self._auto, self._scales = AutoScale.of(model.card), dict[int, float]()

    def unsearched(self, ids: list[int]) -> list[int]:
        if (auto := auto_scale(self._project, self._model)) != self._auto:
            self._auto, self._scales = auto, {}
        searches = self._project.suggestions.searches(self._model.card.id, ids)
        for image in self._project.images.each([id_ for id_ in ids if id_ in searches and id_ not in self._scales]):
            self.request(image)
        return [id_ for id_ in ids if id_ not in searches or not self._will_do(searches[id_], self._scales.get(id_, 0))]

    def _will_do(self, search: Search, scale: float) -> bool:
        return search.min_score <= self.min_score and (search.scale == scale if self._scale else search.scale >= scale)

    def request(self, image: ImageRecord) -> Request:
        self._scales[image.id] = self._scale or self._auto.for_image(image.camera, image.bounds)
        return Request(image.id, image.source, image.bounds, self._scales[image.id])

    def keep(self, answer: Answer, progress: Progress) -> None:
        image_id = answer.request.image_id
        if isinstance(answer, Detected):
            search = Search(self.min_score, answer.request.scale)
            self._project.suggestions.store(image_id, self._model.card, answer.found, search)
            if (image := self._project.images.get(image_id)) and image.problem and image.bounds.area:
                self._project.images.set_problem(image_id, None)
        else:
            self._project.images.set_problem(image_id, answer.problem)
            progress.notice(f"Skipped {answer.problem}")
