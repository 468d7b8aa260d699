"""An operator at the real window, as a program of its own, so that what its process imports can be checked."""

import json
import os
import sys
import time
from pathlib import Path


def forbid_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        with Path(os.environ["NETWORK_LOG"]).open("a") as log:
            print(event, arguments[-1], file=log)
        raise PermissionError(event)


sys.addaudithook(forbid_network)  # workers import this module too


def whole_loop(window, folder):
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication, QLabel

    from driving import click, drag, press, push, wait_for_page
    from skysift.core.boxes import Occlusion

    window.open_path(folder / "flight")
    until(lambda: window.workspace)
    workspace = window.workspace
    page, project = workspace.page, workspace.session.project
    until(lambda: len(page.editor.pending) >= 4 and len(page.filmstrip.ids) == 3)

    suggested = len(page.editor.pending)
    press(window, "Tab", "Del", "Q", "Shift+Return", "Ctrl+F", "W")
    drag(page.view, (20, 20), (60, 110))
    press(window, "4", "Esc", "G")
    drag(page.view, (100, 20), (130, 50))
    click(page.view, (40, 60))
    drag(page.view, (40, 60), (50, 60))
    press(window, "Ctrl+Z", "Ctrl+Shift+Z", "Space")
    labels = project.labels.on(1)
    assert (len(labels.objects), len(labels.ignore_regions)) == (suggested, 1)
    assert (labels.occlusion == Occlusion.PARTIAL).sum() == 1
    assert (abs(labels.xyxy - (30, 20, 70, 110)).max(1) < 3).sum() == 1
    for _ in range(2):
        until(lambda: len(page.editor.pending))
        press(window, "Shift+Return", "Space")
    assert project.ground.done_ids() == {1, 2, 3}

    def confirm(prepare=lambda dialog: None):
        until(lambda: workspace.exchange.dialog)
        dialog, workspace.exchange.dialog = workspace.exchange.dialog, None
        prepare(dialog)
        until(dialog.go.isEnabled)
        push(dialog.go)
        until(lambda: not QApplication.activeModalWidget())
        window.activateWindow()
        until(window.isActiveWindow)

    workspace.exchange.import_labels([folder / "labelled"])
    confirm()
    until(lambda: len(project.ground.done_ids()) == 5)

    press(window, "Ctrl+4")
    wait_for_page(window, "train")
    page = workspace.page
    push(page.form.times.button(0))
    page.form.minutes.selectAll()
    QTest.keyClicks(page.form.minutes, "0.2")
    until(page.train.isEnabled)
    push(page.train)
    until(lambda: page.runner.busy and any("box" in point.values for point in page.monitor.curves.points))
    until(page.monitor.outcome.compare.isVisible)
    assert project.models.all()[-1].card.parent == "yolo11n-saa-p2"

    push(page.monitor.outcome.compare)
    wait_for_page(window, "compare")
    page = workspace.page
    until(lambda: page.comparer.result and page.tab and page.tab.isVisible())
    for evaluation in page.comparer.result.evaluations:
        assert evaluation.figures()["AP_small"] > 0 and evaluation.figures()["occlusion_recall"] is not None
    until(lambda: any(page.comparer.result.verdict in label.text() for label in page.findChildren(QLabel)))

    for name in ("coco", "yolo"):

        def choose(dialog, name=name):
            dialog.format.choose(name)
            dialog.out.selectAll()
            QTest.keyClicks(dialog.out, str(folder / name))

        window.commands["file.export"].trigger()
        confirm(choose)
        until((folder / name).exists)

    press(window, "Ctrl+2")
    wait_for_page(window, "review")
    press(window, "Ctrl+3")
    page = wait_for_page(window, "map")
    until(lambda: page.scenes)
    print(json.dumps({"labels": sum(project.labels.count_by_class().values()), "modules": list(sys.modules)}))


def draw_forever(window, folder):
    from driving import drag, press

    window.open_path(folder)
    until(lambda: window.workspace)
    page = window.workspace.page
    until(lambda: not page.editor.loading)
    while True:
        press(window, "W")
        drag(page.view, (20, 20), (60, 110))
        print(len(page.editor.labels), flush=True)


def until(condition):
    from PySide6.QtWidgets import QApplication

    deadline_s = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline_s
        assert not (errors := [message for message in main_window.banner.messages if message.role == "bad"]), errors
        QApplication.processEvents()
        time.sleep(0.005)


def fail(*error):
    sys.__excepthook__(*error)
    os._exit(1)


if __name__ == "__main__":
    from skysift_app.shell.application import create_application
    from skysift_app.shell.main_window import MainWindow

    sys.excepthook = fail
    application, main_window = create_application(), MainWindow()
    main_window.show()
    main_window.activateWindow()
    until(main_window.isActiveWindow)
    globals()[sys.argv[1]](main_window, Path(sys.argv[2]))
    main_window.close()
