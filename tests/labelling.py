"""Projects with known suggestions, for tests of the Label page."""

import numpy as np

from driving import WAIT_MS, open_page
from skysift.core.boxes import Detections
from skysift.store.suggestions import STORED_MIN_SCORE, Search


def suggest(project, image_id, xyxy=(), scores=0.9, model_class=3):
    """Store suggestions as the bundled model's, so that it does not search the image itself. Class 3 is car."""
    card, corners = project.default_model.card, np.reshape(xyxy, (-1, 4)).astype(float)
    project.classes.link(card, adopt=True)
    class_scores = np.zeros((len(corners), len(card.classes)), np.float32)
    class_scores[np.arange(len(corners)), model_class] = scores
    project.suggestions.store(image_id, card, Detections(corners, class_scores), Search(STORED_MIN_SCORE, 1.0))


def open_label_page(window, qtbot, project):
    project.close()
    page = open_page(window, project.folder)
    settle(page, qtbot)
    return page


def settle(page, qtbot):
    """Wait for the page's own background work."""
    qtbot.wait(1)
    qtbot.waitUntil(
        lambda: page.filmstrip.index.complete and not (page.editor.loading or page.sweep.seeking), timeout=WAIT_MS
    )
