"""The main thread's longest stall at each step of a visit, on a small and on a large project.

Run it under `xvfb-run -s "-screen 0 1920x1080x24"`. Each case is a new process with a new home folder. The first
figure is the longest stall in ms. The second is the most processor time that the main thread itself used between two
turns of the event loop: the rest is spent waiting for Python's lock, the disk or a core.
"""

import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QDialog
from scale import main

from scale_measures import full_screen, stall

CASES = {name: ("visited", {}, f"stalls:{name}", "photos", (12, 2500)) for name in ("hasty", "looking", "working")}
LONGEST_S = 100
PAGES = ("review", "map", "train", "compare")


def step(name, action, done=lambda: True, linger_s=0.3):
    QTimer.singleShot(0, action)
    figures = zip(stall(lambda: False, 0.02), stall(done, LONGEST_S), stall(lambda: False, linger_s), strict=True)
    assert done(), f"{name} took more than {LONGEST_S} s"
    return name, *map(max, figures)


def is_idle(window):
    return window.workspace.session.tasks == [window.workspace.session.detection]


def opening(window, name, path, linger_s):
    def is_shown():
        return window.workspace and window.workspace.page and window.workspace.page.view.sharp

    return step(name, partial(window.open_path, path), is_shown, linger_s)


def showing(window, page_id, done=lambda: True, linger_s=0.5):
    def is_shown():
        return window.workspace.page is window.workspace.pages.get(page_id) and done()

    return step(f"{page_id.title()} page", window.commands[f"page.{page_id}"].trigger, is_shown, linger_s)


def dialog(window, name, action):
    def close_later():
        shown = [each for each in QApplication.topLevelWidgets() if isinstance(each, QDialog) and each.isVisible()]
        for each in shown:
            watch.stop()
            QTimer.singleShot(300, each, each.reject)

    watch = QTimer(interval=20, timeout=close_later)
    watch.start()
    return step(f"dialog: {name}", action, lambda: not watch.isActive(), 0.5)


def hasty(folder):
    """Every page in turn, with no pause in which their code could be loaded beforehand."""
    with full_screen() as window:
        yield opening(window, "open a project", folder / "project", 0)
        for page_id in PAGES:
            yield showing(window, page_id, linger_s=0.1)
        yield step("what they set going", lambda: None, linger_s=3)
        yield step("close, with jobs running", window.close_project)


def looking(folder):
    with full_screen() as window:
        yield step("welcome page", lambda: None)
        yield opening(window, "first open of a folder", folder / "photos", 4)
        yield step("close it", window.close_project, linger_s=1)
        yield opening(window, "open another project", folder / "project", 3)
        workspace, idle = window.workspace, partial(is_idle, window)
        workspace.session.detection.cancel()
        yield showing(window, "review", idle)
        for place, title in enumerate(("look-alikes", "labels", "doubtful labels"), 1):
            yield step(f"  {title}", partial(workspace.page.top.tabs.setCurrentIndex, place), idle)
        yield showing(window, "train", idle)
        yield showing(window, "map", lambda: workspace.page.scenes and idle())
        yield step("  count again", window.commands["map.count"].trigger, lambda: workspace.page.counter.is_current)
        yield step("  next object", window.commands["map.next"].trigger)
        for action_id in (
            "map.import",
            "map.flight",
            "file.report",
            "file.folder",
            "file.export",
            "file.restore",
            "help.keys",
        ):
            yield dialog(window, window.commands[action_id].text(), window.commands[action_id].trigger)
        for name in ("light", "dark"):
            yield step(f"{name} theme", window.commands["view.theme"].trigger)
        yield step("close the project", window.close_project, linger_s=1)


def working(folder):
    with full_screen() as window:
        yield opening(window, "open a project", folder / "project", 3)
        workspace, idle = window.workspace, partial(is_idle, window)
        workspace.session.detection.cancel()
        yield showing(window, "train", lambda: workspace.page.train.isEnabled())
        page = workspace.page
        page.form.times.button(0).click()
        page.form.minutes.setValue(0.1)
        yield step("start training", page.train.click, lambda: page.monitor.curves.points)
        yield step("finish training", lambda: None, lambda: page.monitor.outcome.isVisible() and idle())
        yield showing(window, "compare", lambda: workspace.page.comparer.result and idle())
        for title in ("Photos", "Objects", "Curves", "Data", "Models"):
            yield step(f"  {title}", partial(workspace.page.show_tab, title), lambda: workspace.page.tab and idle())
        yield step("theme, with those built", window.commands["view.theme"].trigger)
        yield showing(window, "label")
        for name, action in (
            ("import", partial(workspace.exchange.import_labels, [folder / "incoming/labels.json"])),
            ("export", workspace.exchange.export),
        ):
            workspace.exchange.dialog = None
            yield step(f"dialog: {name}", action, lambda: workspace.exchange.dialog and idle())
            yield step(f"{name} 50,000 boxes or more", workspace.exchange.dialog.go.click, idle)
        for name in ("undo", "redo"):
            yield step(f"{name} the import", window.commands[f"edit.{name}"].trigger, idle)
        yield step("close the project", window.close_project, linger_s=1)


if __name__ == "__main__":
    main(CASES, __doc__)
