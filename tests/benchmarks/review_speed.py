"""The Review page at the usual size, ten times it, and on large photos; and how soon a click is answered.

Run it under `xvfb-run -s "-screen 0 1920x1080x24"` for software rendering.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import psutil
from PySide6.QtTest import QTest

from driving import on_screen, open_page, press, wait_for_page
from labelling import suggest
from scale_fixtures import picture, scattered, survey, write_copies
from scale_measures import full_screen, p95, rest, timed, wait
from skysift.assist.usefulness import most_useful
from skysift.store.intake import add_imagery
from skysift.store.project import Project

LARGE_PHOTOS, LARGE_SIZE = 60, (5472, 3648)


def large_photos(folder):
    paths = write_copies(folder, picture(folder, *LARGE_SIZE), LARGE_PHOTOS)
    with Project(folder / "project", create=True) as project:
        for seed, image_id in enumerate(add_imagery(project, paths)):
            suggest(project, image_id, scattered(40, *LARGE_SIZE), np.random.default_rng(seed).uniform(0.3, 1, 40))


def lasting(condition):
    began = time.perf_counter()
    stall_ms = wait(condition)
    return f"{time.perf_counter() - began:.2f} s, longest stall {stall_ms:.0f} ms"


def review(window, folder):
    label = open_page(window, folder / "project")
    wait(lambda: label.filmstrip.index.complete)
    yield "opening the page", f"{timed(lambda: (press(window, 'Ctrl+2'), wait_for_page(window, 'review'))):.0f} ms"
    page = window.workspace.page
    grid = page.sheet.grid

    def ready():
        return not page.busy and not grid.loading

    yield "first screenful", lasting(ready)
    yield "crops, and on a screen", f"{grid.count:,}, {len(grid.screenful)}"
    for _ in range(2):
        rest(1)
        yield "Shift+Enter", f"{timed(press, window, 'Shift+Return'):.0f} ms"
        yield "  written, and the next shown", lasting(ready)
    bar = grid.verticalScrollBar()
    yield "scrolling a line, p95", f"{p95(bar.setValue, range(bar.value(), bar.value() + 40)):.0f} ms"
    yield "scrolling end to end, p95", f"{p95(bar.setValue, np.linspace(0, bar.maximum(), 40, dtype=int)):.0f} ms"
    yield "  the last screenful", lasting(ready)
    began = time.perf_counter()
    most_useful(page.session.project, page.session.model, 10)
    yield "choosing the next useful photos", f"{time.perf_counter() - began:.2f} s"
    yield "memory of the window", f"{psutil.Process().memory_info().rss >> 20} MB"


def clicks(window):
    press(window, "Ctrl+1", "C")
    page = window.workspace.page

    def point_at(point_px):
        began = time.perf_counter()
        QTest.mouseMove(page.view, on_screen(page.view, point_px))
        wait(lambda: not page.assist.client.busy)
        return 1000 * (time.perf_counter() - began)

    yield "first box, with the worker's start", f"{point_at((100, 100)):.0f} ms"
    times = np.array([[point_at((x + near, 1000)) for near in (0, 20)] for x in range(800, 5000, 384)])
    yield "box on new ground, and near it", "{:.0f} ms, {:.0f} ms".format(*np.median(times, axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="*", type=int, default=(640, 6400, 0), help="0 stands for the large photos")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the made data for later runs")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["SKYSIFT_HOME"] = temporary
        with full_screen() as window:
            for count in chosen.photos:
                if not (folder := Path(chosen.keep or temporary, str(count))).exists():
                    folder.mkdir(parents=True)
                    survey(folder, count) if count else large_photos(folder)
                print(f"{count:,} small photos" if count else f"{LARGE_PHOTOS} photos of 20 MP")
                for what, figure in (*review(window, folder), *(() if count else clicks(window))):
                    print(f"  {what:36}{figure}", flush=True)


if __name__ == "__main__":
    main()
