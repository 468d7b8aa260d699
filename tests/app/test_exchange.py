import av
import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QInputDialog

from driving import WAIT_MS, answer_file_dialog, open_page, press, push
from label_files import add_small_survey, found_in, labels_of, lay_out
from skysift.core.boxes import Boxes
from skysift.store.intake import add_imagery
from support import write_noise

TABLE = "image,xmin,ymin,xmax,ymax,label\na.jpg,10,5,30,25,<b>van</b>\na.jpg,90,5,120,25,cow\n"


@pytest.fixture
def session(window, project):
    add_small_survey(project, 1)
    project.close()
    return open_page(window, project.folder).session


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    window.dropEvent(
        QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    )


def ready_dialog(window, qtbot):
    exchange = window.workspace.exchange
    qtbot.waitUntil(lambda: bool(exchange.dialog and exchange.dialog.go.isEnabled()), timeout=WAIT_MS)
    return exchange.dialog


def wait_for_banner(window, qtbot, words):
    qtbot.waitUntil(lambda: any(words in message.text for message in window.banner.messages), timeout=WAIT_MS)


def test_a_dropped_label_file_is_previewed_mapped_imported_and_undone(window, session, qtbot, tmp_path):
    before = labels_of(session.project)
    drop(window, lay_out(tmp_path / "in", {"a.jpg": (100, 50), "x.csv": TABLE}) / "x.csv")
    dialog = ready_dialog(window, qtbot)
    assert dialog.headline.text() == "2 labels on 1 photo, in CSV"
    assert "Boxes clipped to their photo: 1" in dialog.notes.text()
    assert labels_of(session.project) == before
    target = dialog.table.indexWidget(dialog.table.model().index(0, 2))
    assert target.currentText() == "New class: <b>van</b>"
    QTest.keyClicks(target, "car")
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    wait_for_banner(window, qtbot, "Imported 2 labels")
    assert labels_of(session.project)["in/a.jpg"] == [("car", 10, 5, 30, 25), ("cow", 90, 5, 100, 25)]
    window.commands["edit.undo"].trigger()
    qtbot.waitUntil(lambda: labels_of(session.project) == before, timeout=WAIT_MS)


def test_a_dropped_folder_adds_its_photos_and_offers_its_labels(window, session, qtbot, tmp_path):
    drop(window, lay_out(tmp_path / "in", {"a.jpg": (100, 50), "x.csv": TABLE}))
    wait_for_banner(window, qtbot, "There are CSV labels")
    assert labels_of(session.project)["in/a.jpg"] == []
    push(window.banner.offer)
    push(ready_dialog(window, qtbot).go)
    wait_for_banner(window, qtbot, "Imported 2 labels")
    assert len(session.project.images.all()) == 2


def test_frames_are_taken_from_a_video_and_the_first_is_shown(window, session, qtbot, tmp_path):
    with av.open(tmp_path / "DJI_0007.MP4", "w") as video:
        stream = video.add_stream("mpeg4", 5, width=64, height=48)
        for level in range(0, 200, 10):  # four seconds
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), level, np.uint8), "rgb24")))
        video.mux(stream.encode())

    def ask_for_one_a_second():
        if isinstance(dialog := QApplication.activeModalWidget(), QInputDialog):
            dialog.setDoubleValue(1)
            dialog.accept()

    watch = QTimer(interval=20, timeout=ask_for_one_a_second)
    watch.start()
    answer_file_dialog(tmp_path / "DJI_0007.MP4")
    window.commands["file.video"].trigger()
    watch.stop()
    wait_for_banner(window, qtbot, "Took 4 frames from DJI_0007.MP4")
    assert session.image == session.project.images.all()[1] and session.image.bounds.width == 64


def test_a_bad_file_is_explained_in_the_dialog_and_cannot_be_imported(window, session, qtbot, tmp_path):
    drop(window, lay_out(tmp_path / "in", {"a.jpg": (100, 50), "x.csv": TABLE.replace("120", "wide")}) / "x.csv")
    exchange = window.workspace.exchange
    qtbot.waitUntil(lambda: bool(exchange.dialog and exchange.dialog.problem.text()), timeout=WAIT_MS)
    assert "line 3" in exchange.dialog.problem.text() and not exchange.dialog.go.isEnabled()


def test_an_export_is_previewed_and_tried_again_after_a_refusal(window, session, qtbot, tmp_path):
    press(window, "Ctrl+E")
    dialog = ready_dialog(window, qtbot)
    QTest.keyClicks(dialog.format, "YOLO")
    assert ready_dialog(window, qtbot).headline.text() == "1 box on 1 image"
    dialog.out.setText(str(tmp_path / "flight"))
    push(dialog.go)
    assert "never overwrites" in ready_dialog(window, qtbot).problem.text()
    dialog.out.setText(str(tmp_path / "out"))
    push(dialog.go)
    wait_for_banner(window, qtbot, "Exported 1 box")
    assert found_in(tmp_path / "out/data.yaml") == {"0.jpg": [("car", 10, 5, 30, 25)]}


def test_an_orthomosaic_is_sliced_for_yolo_so_that_part_of_it_validates(window, project, qtbot, tmp_path):
    write_noise(tmp_path / "field.tif", 1100, 1100)
    (mosaic,) = add_imagery(project, [tmp_path / "field.tif"])
    corners = np.mgrid[50:1100:140, 50:1100:140].reshape(2, -1).T
    project.labels.add(mosaic, Boxes.of(np.hstack((corners, corners + 20)), project.classes.add("tree")))
    project.ground.mark_done([mosaic])
    project.close()
    open_page(window, project.folder)
    press(window, "Ctrl+E")
    dialog = ready_dialog(window, qtbot)
    QTest.keyClicks(dialog.format, "YOLO")
    dialog.out.setText(str(tmp_path / "out"))
    push(ready_dialog(window, qtbot).go)
    wait_for_banner(window, qtbot, "Exported 64 boxes")
    assert {path.name for path in (tmp_path / "out/labels").iterdir()} == {"train", "val"}
