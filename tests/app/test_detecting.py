"""Background detection, as the window shows it."""

from driving import WAIT_MS, open_page, push
from skysift.detection.backends.table import BACKENDS
from skysift.models.catalogue import Catalogue
from skysift_app.shell.status import JobStatus
from support import write_noise


def test_detection_is_cancelled_resumed_retried_and_handed_to_another_model(window, qtbot, tmp_path):
    for number in range(10):
        write_noise(tmp_path / "photos" / f"{number}.jpg", seed=number)
    session = open_page(window, tmp_path / "photos").session
    status, project, said = window.findChild(JobStatus), session.project, []
    session.told.connect(said.append)

    def searched():
        return len(project.suggestions.searches(session.model.card.id))

    qtbot.waitUntil(lambda: len(project.images.ids()) == 10 and len(session.tasks) == 1, timeout=WAIT_MS)
    qtbot.waitUntil(status.cancel.isVisible, timeout=WAIT_MS)
    push(status.cancel)
    qtbot.waitUntil(lambda: searched() and session.detection.progressed is None, timeout=WAIT_MS)
    assert searched() < 10
    assert status.backend.text().removeprefix("Detector: ") in {kind.title for kind in BACKENDS.values()}

    session.detection.queue.worker.process.kill()
    qtbot.waitUntil(lambda: any(message.offer for message in said), timeout=WAIT_MS)
    assert "stopped unexpectedly" in said[-1].text and said[-1].offer[0] == "Retry"
    push(status.resume)
    qtbot.waitUntil(lambda: searched() == 10, timeout=WAIT_MS)

    worker = session.detection.queue.worker
    session.use_model(Catalogue().find("yolo11n"))
    qtbot.waitUntil(lambda: searched() > 0 and worker.process.exitcode is not None, timeout=WAIT_MS)
