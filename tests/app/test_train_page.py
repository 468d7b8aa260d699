import pytest
from PySide6.QtCore import Qt

from driving import answer_file_dialog, open_page, press, push, wait_for_page
from shapes import TINY, add_shapes
from skysift.store.project import Project
from skysift.training.recipe import PRESETS
from skysift.training.runs import list_runs

WAIT = {"timeout": 240_000}


@pytest.fixture
def page(window, tmp_path, qtbot, monkeypatch):
    monkeypatch.setitem(PRESETS, "standard", TINY)
    with Project(tmp_path / "shapes", create=True) as project:
        add_shapes(project, 6, validation=1)
    opened = open_page(window, project.folder, "train")
    opened.session.detection.cancel()
    qtbot.waitUntil(opened.train.isEnabled, **WAIT)
    return opened


def test_an_unfinished_project_says_what_stands_in_the_way(window, tmp_path, qtbot):
    Project(tmp_path / "empty.skysift", create=True).close()
    page = open_page(window, tmp_path / "empty.skysift", "train")
    qtbot.waitUntil(page.ground.obstacle.isVisible, **WAIT)
    assert "marked done" in page.ground.obstacle.text() and not page.train.isEnabled()


def test_training_is_watched_paused_killed_resumed_kept_and_used(window, page, qtbot, model):
    session, monitor = page.session, page.monitor
    assert "Only 5 boxes of 'green'" in page.ground.warnings.text() and model.card.terms in page.form.terms.text()
    push(page.form.times.button(2))
    press(window, "Ctrl+Return")
    qtbot.waitUntil(lambda: any("dfl" in point.values for point in monitor.curves.points), **WAIT)
    assert len(monitor.curves.lines["box"].getData()[0]) and monitor.chips.chips and page.close_reason()

    push(monitor.pause)
    qtbot.waitUntil(monitor.run.checkpoint_path.exists, **WAIT)
    assert monitor.pause.text() == "Continue"
    qtbot.waitUntil(lambda: window.jobs.words.text().endswith("paused"), **WAIT)
    first = next(point for point in monitor.curves.points if "box" in point.values)
    page.runner.task.worker.process.kill()
    qtbot.waitUntil(page.resume.isVisible, **WAIT)
    push(page.resume)
    qtbot.waitUntil(lambda: monitor.stop.isVisible() and monitor.stop.isEnabled(), **WAIT)
    assert first in monitor.curves.points

    push(monitor.stop)
    qtbot.waitUntil(monitor.outcome.isVisible, **WAIT)
    assert session.model.card.id == model.card.id and monitor.outcome.cells["mAP50"][2].text() == "0.0"
    push(monitor.outcome.use)
    assert session.project.default_model.card.name == "shapes-tuned" and not monitor.outcome.use.isEnabled()


def test_cancelling_at_once_leaves_nothing_behind(page, qtbot):
    push(page.train)
    qtbot.waitUntil(page.monitor.cancel.isVisible, **WAIT)
    push(page.monitor.cancel)
    qtbot.waitUntil(page.train.isEnabled, **WAIT)
    assert not list_runs(page.session.project) and len(page.session.project.models.all()) == 2


def test_a_stray_cancel_does_not_lose_what_was_learnt(window, page, qtbot):
    push(page.form.times.button(2))
    push(page.train)
    qtbot.waitUntil(lambda: page.monitor.pause.isVisible() and page.monitor.pause.isEnabled(), **WAIT)
    push(page.monitor.pause)
    qtbot.waitUntil(page.monitor.run.checkpoint_path.exists, **WAIT)
    push(window.jobs.cancel)
    qtbot.waitUntil(page.resume.isVisible, **WAIT)
    push(page.discard)
    assert not list_runs(page.session.project)


def test_own_weights_stay_chosen_when_an_own_architecture_is(page, qtbot, tmp_path):
    import torch
    from ultralytics.nn.tasks import DetectionModel

    torch.save({"model": DetectionModel("yolo11n.yaml", nc=2, verbose=False).half()}, tmp_path / "cows.pt")
    (tmp_path / "mine.yaml").write_text("base: yolo11n-saa\nstarts_from: yolo11n\nexpert: true\n")
    form = page.form
    answer_file_dialog(tmp_path / "cows.pt")
    push(form.model_file)
    qtbot.waitUntil(lambda: form.start.currentText() == "cows", **WAIT)
    push(form.expert.toggle)
    answer_file_dialog(tmp_path / "mine.yaml")
    push(form.architecture_file)
    qtbot.waitUntil(lambda: form.architecture.currentText() == "mine", **WAIT)
    (settings,) = form.settings()
    assert settings.start == page.session.project.models.find("cows").card.id
    assert settings.architecture == str(tmp_path / "mine.yaml") and "VisDrone" not in form.terms.text()


def test_try_several_gives_each_the_same_budget_and_opens_compare(window, page, qtbot):
    form, wanted = page.form, []
    qtbot.waitUntil(lambda: form.architecture.count() > 1, **WAIT)
    assert form.architecture.findText("yolov3-akt") < 0
    push(form.expert.toggle)
    form.articles.click()
    form.architecture.setCurrentText("yolov3-akt")
    assert "needs a GPU" in form.about.text() and form.settings()[0].start == "none"

    form.several.click()
    for name in ("yolo11n", "yolo11n-saa"):
        form.candidates.findItems(name, Qt.MatchFlag.MatchExactly)[0].setCheckState(Qt.CheckState.Checked)
    form.box_loss.setCurrentText("Focal-EIoU")
    form.suppression.setCurrentText("Soft-NMS")
    push(form.times.button(0))
    form.minutes.setValue(0.1)
    page.session.page_wanted.connect(lambda *request: wanted.append(request))
    push(page.train)
    qtbot.waitUntil(lambda: bool(wanted), **WAIT)

    project = page.session.project
    made = [project.models.find(id_).architecture for id_ in wanted[0][1]]
    assert wanted[0][0] == "compare" and wait_for_page(window, "compare") is not page
    assert [(a.name, a.box_loss.name, a.suppression.name) for a in made] == [
        (name, "focal-eiou", "soft-nms") for name in ("yolo11n", "yolo11n-saa")
    ]
    assert [run.record.settings.minutes for run in list_runs(project)] == [0.1, 0.1]
    qtbot.waitUntil(lambda: len(page.monitor.earlier_menu.actions()) == 1, **WAIT)
    page.monitor.earlier_menu.actions()[0].trigger()
    assert len(page.monitor.curves.plots["Box loss"].listDataItems()) == 2
