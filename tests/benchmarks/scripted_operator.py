"""An operator who knows the truth, labelling through the real window with real keys and clicks."""

import time
from collections import Counter

import numpy as np
from known_truth import aim, pairs
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import driving
from skysift.core.overlap import iou

REJECT, OWN = "Del", "Return"
WORKING_ZOOM = 6


def wait_until(condition, timeout_s=300):
    deadline = time.monotonic() + timeout_s
    QApplication.processEvents()
    while not condition():
        assert time.monotonic() < deadline, "the window did not answer"
        time.sleep(0.01)
        QApplication.processEvents()


def by_hand(truth):
    """W and a drag for each box, class by class with a key where the class changes, and Space for each photo."""
    counts, current = Counter(), None
    for boxes in truth.values():
        classes = set(boxes.class_ids.tolist())
        counts.update(keys=len(boxes) + len(classes - {current}) + 1, drags=len(boxes))
        current = max(classes - {current}, default=current)
    return counts


class Operator:
    """Judges each crop on its own, as a person must, so a second box on one object is accepted and later deleted."""

    def __init__(self, window, truth, min_iou):
        self.window, self.session, self.truth, self.min_iou = window, window.workspace.session, truth, min_iou
        self.counts, self.seen, self._random = Counter(), Counter(), np.random.default_rng(0)
        self._keys = {known.id: str(number % 10) for number, known in enumerate(self.session.classes[:10], 1)}

    def press(self, key):
        self.counts["keys"] += 1
        driving.press(self.window, key)

    def review(self):
        self.press("Ctrl+2")
        page = driving.wait_for_page(self.window, "review")
        sheet, grid = page.sheet, page.sheet.grid
        while True:
            wait_until(lambda: not page.busy and not (len(sheet.undecided) and grid.loading))
            if not len(sheet.undecided):
                self.seen["crops"] = len(sheet.rows)
                return
            wishes = {}
            for place in np.intersect1d(sheet.undecided, grid.screenful).tolist():
                wishes.setdefault(self._judge(sheet.tally.deck, sheet.rows[place]), []).append(place)
            rest = max((OWN, REJECT), key=lambda key: len(wishes.get(key, ())))
            if all(sheet.rows[place] in sheet.tally.deck.first_boxes for place in wishes.get(OWN, ())):
                rest = REJECT  # accepting the rest would leave second boxes out
            if key := next((key for key in wishes if key != rest), None):
                for place in wishes[key]:
                    self.counts["clicks"] += 1
                    QTest.mouseClick(grid.viewport(), driving.LEFT, driving.NO_MODIFIER, grid.place_of(place).center())
            self.press(key or f"Shift+{rest}")

    def _judge(self, deck, row):
        truth, class_id = self.truth[deck.image_ids[row]], deck.boxes.class_ids[row]
        overlap = iou(truth.xyxy, deck.boxes.xyxy[row])
        if (overlap[truth.class_ids == class_id] >= self.min_iou).any():
            return OWN
        return self._keys[truth.class_ids[overlap.argmax()]] if (overlap >= self.min_iou).any() else REJECT

    def check_for_misses(self):
        self.press("M")
        wait_until(lambda: hasattr(self.window.workspace.page, "assist"))
        page = self.window.workspace.page
        self.window.setUpdatesEnabled(False)  # drawing would take most of the run, and changes no count
        while page.assist.tour.active:
            if page.sweep.cells:
                self.press("S")
            self._delete_extras(page)
            truth = self.truth[self.session.image.id]
            missed = truth[
                np.setdiff1d(range(len(truth)), pairs(self._labels(page), truth, self.min_iou)[1]).astype(int)
            ]
            for row in np.lexsort((missed.class_ids, missed.class_ids != page.editor.class_id)):
                self._box(page, missed.xyxy[row], missed.class_ids[row])
            self.press("Space")

    def _labels(self, page):
        wait_until(lambda: not page.editor.loading)
        return page.editor.labels.objects

    def _look_at(self, page, xyxy):
        page.view.set_viewport(page.view.viewport.fitted(xyxy, 0.8, WORKING_ZOOM))

    def _delete_extras(self, page):
        labels = self._labels(page)
        extras = np.setdiff1d(range(len(labels)), pairs(labels, self.truth[self.session.image.id], self.min_iou)[0])
        for row in extras.astype(int):
            self._look_at(page, labels.xyxy[row])
            self._select(page, labels[[row]])
            self.press("Del")
            self.seen["labels deleted"] += 1
        self._reject_uncovered(page)

    def _select(self, page, label):
        """Clicking again in one place goes through the boxes there. Failing that, try another part of the box."""
        for attempt in range(40):
            if page.editor.selected.ids.tolist() == label.ids.tolist():
                return
            if attempt % 4 == 0:
                xyxy = label.xyxy[0]
                point_px = self._random.uniform(xyxy[:2], xyxy[2:]) if attempt else aim(xyxy, self._random)
            self.counts["clicks"] += 1
            driving.click(page.view, point_px, Qt.KeyboardModifier.ControlModifier)
        raise AssertionError("a label could not be selected")

    def _reject_uncovered(self, page):
        if len(page.editor.pending):
            self.press("Space")
        while len(page.editor.pending):
            self.press("Del")

    def _box(self, page, xyxy, class_id):
        """Point at the object once. Click if the box that is offered is right; otherwise draw it."""
        self._look_at(page, xyxy)
        point_px, tool = aim(xyxy, self._random), page.assist.tool
        if page.editor.class_id != class_id or tool.guessing:
            if len(page.editor.selected):
                QTest.mouseMove(page.view, QPoint(2, 2))  # which lets go of the last box
            if len(page.editor.selected):  # it reaches that corner
                self.press("Esc")
                self.press("C")
            self.press(self._keys[class_id])
        QTest.mouseMove(page.view, driving.on_screen(page.view, point_px))
        wait_until(lambda: not page.assist.client.busy)
        before = len(page.editor.labels)
        if iou(tool.preview.xyxy, xyxy).max(initial=0) >= self.min_iou:
            self.counts["clicks"] += 1
            self.seen["misses clicked"] += 1
            driving.click(page.view, point_px)
        if len(page.editor.labels) == before:
            self.counts["drags"] += 1
            self.seen["misses drawn"] += 1
            driving.drag(page.view, xyxy[:2], xyxy[2:])

    def outcome(self):
        """The IoU of each label that matches the truth, and how many labels and objects have no partner."""
        overlaps, unmatched = [], 0
        for image_id, truth in self.truth.items():
            labels = self.session.project.labels.on(image_id).objects
            mine, theirs = pairs(labels, truth, self.min_iou)
            overlaps += iou(labels.xyxy[mine], truth.xyxy[theirs]).tolist()
            unmatched += len(labels) + len(truth) - 2 * len(mine)
        return np.array(overlaps), unmatched
